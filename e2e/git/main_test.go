// Package git_test drives the git tools through the built binary, on real git.
package git_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type (
	args = harness.Args
	list = []string
)

// repository is a machine whose workspace has one commit of these files, given as name and content in turn.
func repository(t *testing.T, files ...string) *harness.Machine {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Git("init", "-q")
	if len(files) > 0 {
		commit(m, "first", files...)
	}
	return m
}

func commit(m *harness.Machine, message string, files ...string) string {
	m.T.Helper()
	for pair := range slices.Chunk(files, 2) {
		m.Write(pair[0], pair[1])
	}
	m.Git("add", "-A")
	m.Git("commit", "-q", "--allow-empty", "-m", message)
	return head(m)
}

func head(m *harness.Machine) string { return strings.TrimSpace(m.Git("rev-parse", "HEAD")) }

func remove(m *harness.Machine, name string) { harness.Check(m.T, os.RemoveAll(m.Path(name))) }

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

// changed is git_status's files, each as "path<old_path index/worktree".
func changed(s *harness.Server, arguments args) string {
	s.Machine.T.Helper()
	var status struct {
		Files []struct {
			Path, Index, Worktree string
			OldPath               string `json:"old_path"`
		}
	}
	s.OK("git_status", arguments).Decode(&status)
	var lines []string
	for _, f := range status.Files {
		lines = append(lines, strings.TrimSuffix(f.Path+"<"+f.OldPath, "<")+" "+f.Index+"/"+f.Worktree)
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// pages follows next to the end.
func pages(s *harness.Server, tool string, arguments args) (replies []*harness.Reply) {
	s.Machine.T.Helper()
	for arguments = maps.Clone(arguments); ; {
		reply := s.OK(tool, arguments)
		if replies = append(replies, reply); reply.Fields["truncated"] == false {
			return replies
		}
		maps.Copy(arguments, reply.Fields["next"].(map[string]any))
	}
}

func joined(replies []*harness.Reply) string {
	var text strings.Builder
	for _, reply := range replies {
		text.WriteString(reply.Text)
	}
	return text.String()
}
