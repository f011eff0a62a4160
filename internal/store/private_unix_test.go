//go:build unix

package store_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"gangway/internal/identity"
	"gangway/internal/store"
)

// A state directory that the user made may be open to others.
func TestOthersCannotReadTheLedgerOrItsLog(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "é a+b&c=d%20?#")
	ledger := store.New(dir)
	defer ledger.Close()
	if _, err := ledger.Identity().Put(t.Context(), "key.a", []byte("secret"), identity.Absent, time.Time{}); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{store.FileName, store.FileName + "-wal"} {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}
