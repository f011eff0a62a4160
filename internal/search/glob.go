package search

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"gangway/internal/fault"
)

const (
	maxGlobBytes        = 1024
	maxGlobAlternatives = 1024
	globSyntax          = `*?[]{}\`
)

// glob is a caller's pattern. One without a slash matches a name at any depth,
// and one with a slash the path from where the walk starts. Accents match
// whether they are composed or not.
type glob struct {
	pattern               string
	anchored, foldersOnly bool
	// base and tail are the literal folders that start every match, and the text that ends it.
	base, tail string
}

// newGlob also takes a pattern that is spelled from the top of the workspace,
// as results are, or of the disk. start and absolute are the walk's folder in
// those spellings.
func newGlob(written, start, absolute string) (glob, error) {
	if below, ok := strings.CutPrefix(written, absolute); ok {
		written = "/" + below
	}
	if err := checkGlob(written); err != nil {
		return glob{}, err
	}
	pattern, foldersOnly := strings.CutSuffix(norm.NFC.String(written), "/")
	g := glob{foldersOnly: foldersOnly, anchored: strings.Contains(pattern, "/")}
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), norm.NFC.String(start))
	g.pattern = strings.TrimPrefix(pattern, "/")
	literalEnd := strings.IndexAny(g.pattern+"*", globSyntax)
	g.base = g.pattern[:strings.LastIndexByte(g.pattern[:literalEnd], '/')+1]
	g.tail = g.pattern[strings.LastIndexAny(g.pattern, globSyntax+"/")+1:]
	return g, nil
}

func checkGlob(written string) error {
	alternatives := 1
	for group := range strings.SplitSeq(written, "{") {
		alternatives = min(alternatives*(strings.Count(group, ",")+1), maxGlobAlternatives+1)
	}
	switch {
	case len(written) > maxGlobBytes || alternatives > maxGlobAlternatives:
		return fault.New(fault.LimitExceeded, "glob_limit", "A glob has at most %d bytes and %d alternatives.", maxGlobBytes, maxGlobAlternatives).
			WithHint("Use a simpler one.")
	case !doublestar.ValidatePattern(written):
		return fault.New(fault.InvalidRequest, "invalid_glob", "A glob has an unclosed bracket or brace, or ends in a backslash.").
			WithHint(`Write it like *.go or src/**/*.{js,ts}, with \ before a literal [ or {.`)
	case slices.Contains(strings.Split(filepath.ToSlash(written), "/"), ".."):
		return fault.New(fault.InvalidRequest, "invalid_glob", "A glob cannot lead upwards.").
			WithHint("Name the folder in path, and the pattern below it in the glob.")
	}
	return nil
}

func (g *glob) matches(rel string, isDir bool) bool {
	if !g.anchored {
		rel = rel[strings.LastIndexByte(rel, '/')+1:]
	}
	return (isDir || !g.foldersOnly) && strings.HasSuffix(rel, g.tail) && doublestar.MatchUnvalidated(g.pattern, rel)
}

// reaches reports whether anything inside the folder at rel could match.
func (g *glob) reaches(rel string) bool {
	return g.base == "" || strings.HasPrefix(rel+"/", g.base) || strings.HasPrefix(g.base, rel+"/")
}

// selection is what a caller's globs ask for.
type selection struct {
	include *glob
	exclude []glob
}

func newSelection(scope Scope, start, absolute string) (s selection, err error) {
	include, exclude := scope.Glob, scope.Exclude
	// A leading ! is how ripgrep's users spell an exclusion.
	if strings.HasPrefix(include, "!") {
		include, exclude = "", append([]string{include}, exclude...)
	}
	if include != "" {
		s.include = new(glob)
		if *s.include, err = newGlob(include, start, absolute); err != nil {
			return s, err
		}
	}
	for _, written := range exclude {
		g, err := newGlob(strings.TrimPrefix(written, "!"), start, absolute)
		if err != nil {
			return s, err
		}
		s.exclude = append(s.exclude, g)
	}
	return s, nil
}

// lacksTail turns most files away by their name alone, before a path is made for them.
func (s *selection) lacksTail(name string) bool {
	return s.include != nil && !strings.HasSuffix(name, s.include.tail) && isASCII(name)
}

// judge says whether an entry is wanted, and whether what it holds may be.
func (s *selection) judge(rel string, isDir bool) (wanted, enter bool) {
	if s.include == nil && s.exclude == nil {
		return true, isDir
	}
	rel = norm.NFC.String(rel)
	for i := range s.exclude {
		if s.exclude[i].matches(rel, isDir) {
			return false, false
		}
	}
	if s.include == nil {
		return true, isDir
	}
	return s.include.matches(rel, isDir), isDir && s.include.reaches(rel)
}
