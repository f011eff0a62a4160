package browser

import "testing"

func TestASiteNamesOnlyAPlainFile(t *testing.T) {
	for suggested, want := range map[string]string{"résumé 1.csv": "résumé 1.csv", "../a/b": "_a_b", ".envrc": "envrc", `C:\x` + "\n": "C__x_", "..": "download"} {
		if got := plainName(suggested); got != want {
			t.Errorf("plainName(%q) = %q, want %q", suggested, got, want)
		}
	}
}
