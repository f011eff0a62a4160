package ignore

import (
	"strings"
	"testing"
)

// tryEverySplit is the plain, exponential meaning of a list with wildcards.
func tryEverySplit[P, T any](pattern []P, text []T, wild func(P) bool, fits func(P, T) bool) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case wild(pattern[0]):
		return tryEverySplit(pattern[1:], text, wild, fits) || len(text) > 0 && tryEverySplit(pattern, text[1:], wild, fits)
	}
	return len(text) > 0 && fits(pattern[0], text[0]) && tryEverySplit(pattern[1:], text[1:], wild, fits)
}

func FuzzPatternsMatchAsABacktrackerWould(f *testing.F) {
	for _, seed := range [][2]string{{"*.o", "a/b.o"}, {"/a/**/b", "a/x/y/b"}, {"a/**", "a/b"}, {"![a-c[:digit:]]?/", "b1"}, {`\#x\ `, "#x "}, {"**/a*b*c", "x/abbc"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, line, path string) {
		p, ok := parsePattern(line)
		if !ok || len(path) > 24 || strings.Count(line, "*") > 6 || strings.Contains("/"+path+"/", "//") {
			return
		}
		names := strings.Split(path, "/")
		name := names[len(names)-1]
		fits := func(s segment, name string) bool {
			return tryEverySplit(s.tokens, []byte(name), func(t token) bool { return t.star }, token.accepts)
		}
		want := fits(p.segments[0], name)
		if p.anchored {
			want = tryEverySplit(p.segments, names, func(s segment) bool { return s.anyDepth }, fits)
		}
		if got := p.matches(path, name, true); got != want {
			t.Fatalf("%q on %q is %v", line, path, got)
		}
	})
}
