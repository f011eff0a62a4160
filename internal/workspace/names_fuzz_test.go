package workspace

import (
	"strings"
	"testing"
)

func FuzzNamesComeBack(f *testing.F) {
	for _, seed := range []string{"a/é b", "a\nb", `"a"`, "\xe9%2F?#"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if shown := QuoteName(name); strings.ContainsAny(shown, "\r\n") || UnquoteName(shown) != name {
			t.Fatalf("%q is shown as %q", name, shown)
		}
		if alias, got, ok := ParseURI(URI("w", name)); !ok || alias != "w" || got != name {
			t.Fatalf("%q comes back from its URI as %q", name, got)
		}
	})
}
