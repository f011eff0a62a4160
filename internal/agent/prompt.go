package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	blockedMark     = "BLOCKED:"
	maxSummaryBytes = 2 << 10
)

// Prompt is the goal, unaltered, with the terms of the task around it. It
// never starts with the goal, which a CLI might take for a slash command.
func (b Brief) Prompt() string {
	var text strings.Builder
	list := func(heading string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&text, "\n%s:\n- %s\n", heading, strings.Join(items, "\n- "))
		}
	}
	if b.Conversation != "" {
		text.WriteString("You continue in the current directory, which may differ from the earlier one. These terms replace the earlier ones.\n\n")
	}
	fmt.Fprintf(&text, "Your task:\n\n%s\n", b.Goal)
	if b.Feedback != "" {
		fmt.Fprintf(&text, "\nAn earlier attempt was not accepted. Its changes are still in place. The feedback:\n\n%s\n", b.Feedback)
	}
	if b.Profile.ReadOnly || b.AllowedScope != nil && len(b.AllowedScope) == 0 {
		text.WriteString("\nChange no file: only read and report.\n")
	} else {
		list("Change only these paths, and what lies below them", b.AllowedScope)
		list("Never change", b.ForbiddenScope)
	}
	if b.MaxChangedLines > 0 {
		fmt.Fprintf(&text, "\nChange at most %d lines, added and removed together.\n", b.MaxChangedLines)
	}
	list("Constraints", b.Constraints)
	list("Acceptance criteria", b.AcceptanceCriteria)
	list("Validate by", b.ValidationRequirements)
	list("These commands will be run on your result, and must pass", b.Checks)
	list("Read first", slices.Concat(b.instructionFiles(), b.ContextFiles))
	list("References", b.KnowledgeRefs)
	list("Background", b.Notes)
	text.WriteString("\nWork in the current directory and leave your changes there. Do not commit, stage, stash, reset or switch branches. " +
		"Remove any scratch files, since every changed file is inspected. End with a short report of what you did and what you checked. " +
		"If you cannot finish within these terms, begin that report with " + blockedMark + " and say what you need.\n")
	return text.String()
}

// instructionFiles are named in the prompt, since a CLI may not load them from a repository whose settings are off.
func (b Brief) instructionFiles() []string {
	return slices.DeleteFunc([]string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(b.Dir, name))
		return err != nil
	})
}

// resultOf takes an agent's last message as its claim.
func (s *session) resultOf(text string) (Result, error) {
	if len(text) > MaxResultBytes {
		return Result{}, oversized()
	}
	claims := Claims{Outcome: OutcomeCompleted, Summary: s.show(strings.TrimSpace(text), maxSummaryBytes, new(bool))}
	if reason, blocked := strings.CutPrefix(strings.TrimLeft(claims.Summary, "*# "), blockedMark); blocked {
		claims.Outcome, claims.BlockedReason = OutcomeBlocked, strings.TrimLeft(reason, "* \r\n")
	}
	return Result{Text: text, Claims: claims}, nil
}
