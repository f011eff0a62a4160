package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"gangway/internal/charset"
)

// These keep an event or a request under 64 KiB.
const (
	maxTextBytes  = 16 << 10
	maxLabelBytes = 512
	maxListed     = 32
)

const outside = "<outside-workdir>"

// clip cuts text to at most limit bytes, between characters, and notes in cut that it did.
func clip(text string, limit int, cut *bool) string {
	if len(text) <= limit {
		return text
	}
	*cut = true
	return strings.Clone(charset.Head(text, limit))
}

func clipList[T any](list []T, cut *bool) []T {
	*cut = *cut || len(list) > maxListed
	return list[:min(len(list), maxListed)]
}

// placeNames replaces the folders of this machine, the innermost first.
func placeNames(b Brief) *strings.Replacer {
	var pairs []string
	for _, place := range [][2]string{{b.Dir, "<workdir>"}, {b.RunDir, "<run-dir>"}, {b.Home, "<agent-home>"}, {b.Profile.Program, "<program>"}, {b.UserHome, "~"}} {
		if len(place[0]) > 1 {
			pairs = append(pairs, place[:]...)
		}
	}
	return strings.NewReplacer(pairs...)
}

func (s *session) show(text string, limit int, cut *bool) string {
	return clip(s.places.Replace(text), limit, cut)
}

// quote ends a sentence with the CLI's own words, if it had any.
func (s *session) quote(said string) string {
	for _, entry := range s.Env {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= 8 && mentions(name, "key", "token", "secret") {
			said = strings.ReplaceAll(said, value, "<"+name+">")
		}
	}
	said = strings.Join(strings.Fields(s.show(said, maxLabelBytes, new(bool))), " ")
	if said == "" {
		return "."
	}
	return ": " + said
}

// relative names a path from the agent's folder.
func (s *session) relative(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Dir, path)
	}
	name, err := filepath.Rel(s.Dir, path)
	if err != nil || !filepath.IsLocal(name) {
		return outside
	}
	return filepath.ToSlash(name)
}

func (s *session) anyOutside(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return s.relative(path) == outside })
}

// diffOf leaves the comparison out for long texts, where it is slow.
func diffOf(old, changed string) string {
	if len(old)+len(changed) > 16*maxTextBytes {
		return changed
	}
	return udiff.Unified("before", "after", old, changed)
}

func (s *session) emit(event Event) {
	cut := &event.Truncated
	event.Text = s.show(event.Text, maxTextBytes, cut)
	event.Command = s.show(event.Command, maxTextBytes, cut)
	event.Tool = s.show(event.Tool, maxLabelBytes, cut)
	var paths []string
	for _, path := range clipList(event.Paths, cut) {
		paths = append(paths, clip(s.relative(path), maxLabelBytes, cut))
	}
	event.Paths = paths
	s.host.Emit(event)
}

// completed is the event that ends a started one.
func (e Event) completed(status string) Event {
	e.Type, e.Status = strings.TrimSuffix(e.Type, "started")+"completed", status
	return e
}

// displayed is a request as its approver sees it.
func (s *session) displayed(r Request) Request {
	cut := &r.Truncated
	r.Title, r.Tool = s.show(r.Title, maxLabelBytes, cut), s.show(r.Tool, maxLabelBytes, cut)
	r.Reason = s.show(r.Reason, 4*maxLabelBytes, cut)
	r.Command, r.ToolInput = s.show(r.Command, maxTextBytes, cut), s.show(r.ToolInput, maxTextBytes, cut)
	if r.Cwd != "" {
		r.Cwd = clip(s.relative(r.Cwd), maxLabelBytes, cut)
	}
	changes, permissions := clipList(r.FileChanges, cut), r.Permissions
	r.FileChanges, r.Permissions = nil, nil
	for _, change := range changes {
		// Whoever approves a write elsewhere must see where.
		path := s.relative(change.Path)
		if path == outside {
			path += " " + change.Path
		}
		r.FileChanges = append(r.FileChanges, FileChange{s.show(path, maxLabelBytes, cut), s.show(change.Diff, maxTextBytes/len(changes), cut)})
	}
	for _, permission := range permissions {
		permission.Details = s.show(permission.Details, 4*maxLabelBytes, cut)
		r.Permissions = append(r.Permissions, permission)
	}
	return r
}
