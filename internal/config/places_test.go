package config

import (
	"os"
	"slices"
	"testing"
)

func TestEnvironmentsAreNotLookedForInTheCurrentFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.Mkdir("gangway-dev", 0o700); err != nil {
		t.Fatal(err)
	}
	for base, want := range map[string][]string{"": nil, dir: {"dev"}} {
		t.Setenv("HOME", "")
		t.Setenv("XDG_STATE_HOME", base)
		t.Setenv("LocalAppData", base)
		if got := Environments(); !slices.Equal(got, want) {
			t.Errorf("with state in %q there are %q", base, got)
		}
	}
}
