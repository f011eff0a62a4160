package search

import (
	"bytes"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

func FuzzEveryMatchHoldsANeedle(f *testing.F) {
	for _, seed := range [][2]string{{`func \w+Handler`, "func aHandler"}, {`(?i)kelvin|ask`, "\u212aELVIN"}, {`(ab){2,}c?|xyz+`, "abab"}, {"a\ufffdb", "a\xe9b"}, {`(?i)été`, "ÉTÉ"}} {
		f.Add(seed[0], []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, pattern string, line []byte) {
		tree, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil || len(pattern) > 200 {
			return
		}
		probes := probesFor(requiredNeedles(tree))
		if compiled, err := regexp.Compile(pattern); err != nil || probes == nil || !compiled.Match(line) {
			return
		}
		if !slices.ContainsFunc(probes, func(p probe) bool { return p.index(line, 0) < len(line) }) {
			t.Fatalf("%q matches %q, which the needles would skip", pattern, line)
		}
	})
}

func FuzzFiltersLoseNoMatch(f *testing.F) {
	for _, seed := range [][2]string{{`func \w+Handler`, "func aHandler"}, {`(?i)kelvin|ask`, "\u212aELVIN"}, {`(abc){0,2}d(efg|h)+`, "dh"}, {"a\ufffdb", "a\xe9b"}, {`ab[^\D1-9]cd`, "ab٣cd"}} {
		f.Add(seed[0], []byte(seed[1]), true)
	}
	maker := new(filterMaker)
	f.Fuzz(func(t *testing.T, text string, line []byte, regex bool) {
		if len(text) > 100 || len(line) > 200 {
			return
		}
		m, err := newMatcher(Query{Text: text, Regex: regex, CaseSensitive: true})
		if err != nil {
			return
		}
		// The line break keeps the line from starting with a byte order mark, and the size gives the filter room.
		made, err := maker.filterOf(t.Context(), bytes.NewReader(append([]byte("\n"), line...)), 1<<20)
		if at, _ := m.index(t.Context(), line); err == nil && at >= 0 && !made.meets(m.demand) {
			t.Fatalf("%q matches %q, which its filter rules out", text, line)
		}
	})
}

// Only outside ASCII do \w, \b and the like mean more than they do in Go.
func FuzzMatcherAgreesWithGoOnASCII(f *testing.F) {
	for _, seed := range [][2]string{{`\bfoo\w*$`, "a food"}, {`^[^\s\d]+\Q.\E`, "ab."}, {`[[:alpha:]\W]{2}`, "1a-"}, {`(?s)\A.b\z`, "ab"}} {
		f.Add(seed[0], []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, pattern string, line []byte) {
		if len(pattern) > 100 || len(line) > 200 || bytes.ContainsFunc(line, func(r rune) bool { return r == '\n' || r >= utf8.RuneSelf }) {
			return
		}
		plain, err := regexp.Compile(pattern)
		if err != nil {
			return
		}
		m, err := newMatcher(Query{Text: pattern, Regex: true, CaseSensitive: true})
		if err != nil {
			if pattern != "" && !strings.Contains(err.Error(), "line break") {
				t.Fatalf("%q is refused: %v", pattern, err)
			}
			return
		}
		if at, err := m.index(t.Context(), line); err != nil || at >= 0 != plain.Match(line) {
			t.Fatalf("%q on %q is at %d: %v", pattern, line, at, err)
		}
	})
}

func FuzzGlobShortcutsLoseNoMatch(f *testing.F) {
	for _, seed := range [][2]string{{"*.go", "a/b.go"}, {"src/**/*.{js,ts}", "src/a/b.ts"}, {"a/**", "a/b"}, {`a/\[x]`, "a/[x]"}, {"./a/?/c/", "a/b/c"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, written, rel string) {
		if len(written) > 40 || len(rel) > 40 || !utf8.ValidString(written+" "+rel) || rel != path.Clean("/" + rel)[1:] || rel == "" {
			return
		}
		g, err := newGlob(written, "", "/workspace/")
		if err != nil {
			return
		}
		subject := rel
		if !g.anchored {
			subject = path.Base(rel)
		}
		want := doublestar.MatchUnvalidated(g.pattern, subject)
		if got := g.matches(rel, true); got != want {
			t.Fatalf("%q on %q is %v", written, rel, got)
		}
		for folder := path.Dir(rel); want && folder != "."; folder = path.Dir(folder) {
			if !g.reaches(folder) {
				t.Fatalf("%q matches %q, and the walk would skip %q", written, rel, folder)
			}
		}
	})
}
