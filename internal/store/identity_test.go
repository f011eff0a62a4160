package store_test

import (
	"errors"
	"testing"
	"time"

	"gangway/internal/identity"
	"gangway/internal/identity/identitytest"
	"gangway/internal/store"
)

func TestIdentityContract(t *testing.T) {
	ledger := store.New(t.TempDir())
	defer ledger.Close()
	identitytest.Suite(t, ledger.Identity())
}

func TestIdentityReadsSeeAnotherProcessAtOnce(t *testing.T) {
	dir := t.TempDir()
	server, command := store.New(dir), store.New(dir)
	defer server.Close()
	defer command.Close()
	for round := range 3 {
		if _, _, err := server.Identity().Get(t.Context(), "token.a"); !errors.Is(err, identity.ErrNotFound) {
			t.Fatalf("round %d, absent: %v", round, err)
		}
		written, err := command.Identity().Put(t.Context(), "token.a", []byte("a"), identity.Absent, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		if round == 1 {
			// A ledger opens again on its next use.
			if err := server.Close(); err != nil {
				t.Fatal(err)
			}
		}
		if value, revision, err := server.Identity().Get(t.Context(), "token.a"); err != nil || string(value) != "a" || revision != written {
			t.Fatalf("round %d: %q at %d, not %d: %v", round, value, revision, written, err)
		}
		if err := command.Identity().Delete(t.Context(), "token.a", written); err != nil {
			t.Fatal(err)
		}
	}
}
