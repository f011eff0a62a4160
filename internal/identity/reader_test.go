package identity_test

import (
	"errors"
	"testing"
	"time"

	"gangway/internal/identity"
	"gangway/internal/store"
)

func TestAReaderNeverGivesAnOldRecord(t *testing.T) {
	t.Parallel()
	ledger := store.New(t.TempDir())
	defer ledger.Close()
	table := identity.NewTable[int](ledger.Identity(), "count")
	reader := table.Reader()
	// There are more revisions than the reader has places.
	for want := range 300 {
		if _, err := table.Put(t.Context(), "a", want, identity.Any, time.Time{}); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if got, err := reader.Get(t.Context(), "a"); got != want || err != nil {
				t.Fatalf("%d, not %d: %v", got, want, err)
			}
		}
	}
	if err := table.Delete(t.Context(), "a", identity.Any); err != nil {
		t.Fatal(err)
	}
	if _, err := reader.Get(t.Context(), "a"); !errors.Is(err, identity.ErrNotFound) {
		t.Fatalf("after its deletion: %v", err)
	}
}
