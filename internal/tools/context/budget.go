package context

import (
	"slices"
	"sort"
	"strings"

	"gangway/internal/plainjson"
	"gangway/internal/project"
)

// Each part of a reply has a budget, in bytes of JSON. No reply's parts come
// to more than tool.DefaultReplyBytes.
const (
	instructionsBudget = 32 << 10
	skillsBudget       = 12 << 10
	commandsBudget     = 8 << 10
	problemsBudget     = 2 << 10
	namesBudget        = 8 << 10
)

// omissions counts, by list, the entries that a reply leaves out.
type omissions map[string]int

// fit returns the first items that fit a budget, and counts the rest.
func fit[T any](omitted omissions, list string, items []T, budget int) []T {
	for i, item := range items {
		if budget -= plainjson.Size(item) + 1; budget < 0 {
			omitted[list] += len(items) - i
			return items[:i]
		}
	}
	return items
}

// clip returns the start of text that fits a budget, to the end of a line if it has one.
func clip(text string, budget int) (kept string, cut bool) {
	if plainjson.Size(text) <= budget {
		return text, false
	}
	start := func(length int) string { return strings.ToValidUTF8(text[:length], "") }
	kept = start(sort.Search(max(min(len(text), budget), 0), func(length int) bool { return plainjson.Size(start(length+1)) > budget }))
	if end := strings.LastIndexByte(kept, '\n'); end > len(kept)/2 {
		kept = kept[:end+1]
	}
	return kept, true
}

// fitInstructions shares the budget evenly, so that one long file crowds out no other.
func fitInstructions(omitted omissions, all []project.Instruction) []project.Instruction {
	const leastShare = 512
	frame := func(i project.Instruction) int {
		return plainjson.Size(project.Instruction{Path: i.Path, Content: " ", Truncated: true})
	}
	kept, budget := slices.Clone(all), instructionsBudget
	for i, instruction := range slices.Backward(all) {
		if budget-frame(instruction) < leastShare*(len(all)-i) {
			omitted["instructions"], kept = i+1, kept[i+1:]
			break
		}
		budget -= frame(instruction)
	}
	shortestFirst := make([]*project.Instruction, len(kept))
	for i := range kept {
		shortestFirst[i] = &kept[i]
	}
	slices.SortStableFunc(shortestFirst, func(a, b *project.Instruction) int { return len(a.Content) - len(b.Content) })
	for i, instruction := range shortestFirst {
		text, cut := clip(instruction.Content, budget/(len(kept)-i))
		instruction.Content, instruction.Truncated = text, instruction.Truncated || cut
		budget -= plainjson.Size(text)
	}
	return kept
}

// fitSkills shortens descriptions before it leaves any skill out.
func fitSkills(omitted omissions, skills []project.Skill, budget int) []project.Skill {
	skills = slices.Clone(skills)
	for room := 512; room >= 128 && plainjson.Size(skills) > budget; room /= 2 {
		for i, skill := range skills {
			if text, cut := clip(skill.Description, room); cut {
				skills[i].Description = text + "…"
			}
		}
	}
	return fit(omitted, "skills", skills, budget)
}
