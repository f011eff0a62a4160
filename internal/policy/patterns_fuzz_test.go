package policy

import (
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

func FuzzRuleShortcutsLoseNoMatch(f *testing.F) {
	for _, seed := range [][2]string{{"*.pem", "a/KEY.PEM"}, {".env", "a/.ENV"}, {"**/.git/hooks/**", "x/.git/hooks/a"}, {"id_{rsa,dsa}*", "id_rsa"}, {"/é/", "e\u0301"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, written, name string) {
		folded := Fold(name)
		if len(written) > 40 || len(name) > 40 || !utf8.ValidString(written+" "+name) || folded != path.Clean("/" + folded)[1:] || folded == "" {
			return
		}
		if again := Fold(folded); again != folded {
			t.Fatalf("%+q folds to %+q, and then to %+q", name, folded, again)
		}
		rules, err := CompilePatterns([]string{written})
		if err != nil {
			return
		}
		pattern, subject := strings.TrimSuffix(Fold(written), "/"), folded
		if !strings.Contains(pattern, "/") {
			subject = path.Base(folded)
		}
		if doublestar.MatchUnvalidated(strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/"), subject) && !rules.Match(folded) {
			t.Fatalf("%q gets past the rule %q", name, written)
		}
	})
}
