//go:build unix

package smallfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestRead(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(
		os.WriteFile(dir+"/fits", []byte("1234"), 0o600), os.WriteFile(dir+"/large", []byte("12345"), 0o600),
		os.Symlink("fits", dir+"/link"), syscall.Mkfifo(dir+"/pipe", 0o600),
	); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{
		"fits": nil, "link": nil, "large": ErrTooLarge, "pipe": ErrNotRegular, ".": ErrNotRegular, "absent": fs.ErrNotExist,
	} {
		if content, err := Read(filepath.Join(dir, name), 4); !errors.Is(err, want) || (string(content) == "1234") != (want == nil) {
			t.Errorf("%s: %q, %v", name, content, err)
		}
	}
}
