//go:build unix

package confine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"gangway/internal/workspace"
)

func TestRealPathsAgreeWithOneAtATime(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(os.MkdirAll(dir+"/a/b", 0o700), os.Symlink("a/b", dir+"/link"), os.Symlink("../../link", dir+"/a/b/again"), os.Symlink("absent/x", dir+"/dangling"))
	if err != nil {
		t.Fatal(err)
	}
	known := realPaths{}
	for _, name := range []string{"a/b", "link", "link/again/again", "link/absent/x", "link/../a", "dangling", "dangling/y", "a/b/"} {
		if got, want := known.of(dir+"/"+name), workspace.RealPath(dir+"/"+name); got != want {
			t.Errorf("%s is %s, not %s", name, got, want)
		}
		got, gotErr := known.existing(dir + "/" + name)
		if want, err := filepath.EvalSymlinks(dir + "/" + name); got != want || (gotErr == nil) != (err == nil) {
			t.Errorf("%s leads to %q (%v), not %q (%v)", name, got, gotErr, want, err)
		}
		if path := filepath.Join(dir, name); known.exists(path) != exists(path) {
			t.Errorf("%s exists: %v", name, known.exists(path))
		}
	}
	if _, err := known.existing(dir + "/dangling"); err == nil {
		t.Error("a link to nothing was resolved")
	}
}
