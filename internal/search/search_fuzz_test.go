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
		if got := m.index(line) >= 0; got != plain.Match(line) {
			t.Fatalf("%q on %q is %v", pattern, line, got)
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
