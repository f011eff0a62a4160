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
	if RemoveTree(dir, ".") == nil {
		t.Error("the root itself was removed")
	}
	info, err := dir.Stat("kept")
	must(t, err)
	if info.Mode().Perm() != 0o755 {
		t.Errorf("its mode is now %v", info.Mode())
	}
}
