package task

import (
	"strings"
	"testing"

	"gangway/internal/worktree"
)

func TestScopesMeet(t *testing.T) {
	scope := func(text string) worktree.Scope {
		allowed, forbidden, _ := strings.Cut(text, " !")
		if allowed == "all" {
			return worktree.Scope{Forbidden: strings.Fields(forbidden)}
		}
		return worktree.Scope{Allowed: strings.Fields(allowed), Forbidden: strings.Fields(forbidden)}
	}
	for _, c := range []struct{ a, b, want string }{
		{"all", "all", "."},
		{"all", "src", "src"},
		{"all", "", ""},
		{"src", "src2", ""},
		{"src/", "./src/a.go", "./src/a.go"},
		{"all !src", "src/a.go docs", "docs"},
		{"src/*.go", "src/a.go", "src/a.go"},
		{"src/*.go", "src/a.md", ""},
		{"src/**/*.go", "src/deep", "src/deep"},
		{"src/*.go", "docs/*.md", ""},
		{"src", "src/*.go", "src/*.go"},
	} {
		for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			if got := strings.Join(meet(scope(pair[0]), scope(pair[1])), " "); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("%q and %q meet in %q, want %q", pair[0], pair[1], got, c.want)
			}
		}
	}
}
