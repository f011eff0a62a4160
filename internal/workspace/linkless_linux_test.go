package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheQuickRealPathAgreesWithTheWalk(t *testing.T) {
	root := t.TempDir()
	err := errors.Join(os.MkdirAll(root+"/dir/dir", 0o700), os.WriteFile(root+"/file", nil, 0o600), os.Symlink("dir", root+"/link"),
		os.Symlink("../file", root+"/dir/link"), os.Symlink("absent/deep", root+"/dangling"), os.Symlink("loop", root+"/loop"))
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"", "dir", "file", "link", "dangling", "loop", "absent"}
	for _, first := range names {
		for _, second := range names {
			for _, third := range names {
				path, hops := filepath.Join(root, first, second, third), maxLinkHops
				if quick, walked := RealPath(path), realPath(path, &hops); quick != walked {
					t.Errorf("%s gives %s, not %s", path, quick, walked)
				}
			}
		}
	}
}
