package atomicfile

import (
	"os"
	"testing"
)

func TestARefusedRemovalChangesNoMode(t *testing.T) {
	dir, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer dir.Close()
	must(t, dir.Mkdir("kept", 0o755))
	must(t, dir.Chmod("kept", 0o755))
	t.Chdir(dir.Name())
	for _, name := range []string{"", ".", "kept/.."} {
		if RemoveTree(dir, name) == nil || RemovePath(name) == nil {
			t.Errorf("%q was not refused", name)
		}
	}
	if RemovePath("kept") == nil {
		t.Error("a relative path was not refused")
	}
	info, err := dir.Stat("kept")
	must(t, err)
	if info.Mode().Perm() != 0o755 {
		t.Errorf("its mode is now %v", info.Mode())
	}
}
