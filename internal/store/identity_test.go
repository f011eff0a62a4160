package store_test

import (
	"testing"

	"gangway/internal/identity/identitytest"
	"gangway/internal/store"
)

func TestIdentityContract(t *testing.T) {
	ledger := store.New(t.TempDir())
	defer ledger.Close()
	identitytest.Suite(t, ledger.Identity())
}
