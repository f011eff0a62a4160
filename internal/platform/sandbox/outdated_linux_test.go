package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"gangway/internal/platform/proc"
)

func TestAFailedStartIsOutdatedOnlyIfAMountedPathHasGoneOrChanged(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(path string) error
		failure   error
		want      bool
	}{
		"untouched":               {func(string) error { return nil }, proc.ErrWrapperFailed, false},
		"removed":                 {os.Remove, proc.ErrWrapperFailed, true},
		"replaced":                {func(path string) error { return os.Rename(path+".lock", path) }, proc.ErrWrapperFailed, true},
		"removed, and made again": {func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) }, proc.ErrWrapperFailed, true},
		"the program's own fault": {os.Remove, syscall.ENOEXEC, false},
	} {
		path := filepath.Join(t.TempDir(), "config")
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.WriteFile(path+".lock", nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * longestTick)
		began := time.Now()
		if err := c.meanwhile(path); err != nil {
			t.Fatal(err)
		}
		for _, l := range []Layout{{Read: []string{path}}, {HiddenFiles: []string{path}}, {HiddenFolders: []string{path}}, {Anchored: []string{path}}} {
			if got := Outdated(l, began, c.failure); got != c.want {
				t.Errorf("%s: %v for %+v", name, got, l)
			}
		}
	}
}
