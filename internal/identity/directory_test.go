package identity_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/store"
)

const password = "long enough"

// slow widens the gap between a read and the write that rests on it.
type slow struct{ identity.Store }

func (s slow) Put(ctx context.Context, key string, value []byte, ifRevision uint64, expires time.Time) (uint64, error) {
	time.Sleep(rand.N(2 * time.Millisecond))
	return s.Store.Put(ctx, key, value, ifRevision, expires)
}

func newDirectory(t *testing.T) *identity.Directory {
	ledger := store.New(t.TempDir())
	t.Cleanup(func() { _ = ledger.Close() })
	return identity.NewDirectory(slow{ledger.Identity()})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheLastOwnerSurvivesRaces(t *testing.T) {
	d, ctx, names := newDirectory(t), t.Context(), []string{"a", "b", "c", "d"}
	for _, name := range names {
		must(d.Add(ctx, name, policy.Full, password))
	}
	for range 20 {
		var group sync.WaitGroup
		for i, name := range names {
			group.Go(func() {
				var err error
				if i%2 == 0 {
					_, err = d.SetRole(ctx, name, policy.Edit)
				} else {
					_, err = d.SetDisabled(ctx, name, true)
				}
				if err != nil && fault.From(err).Details.Reason != "last_owner" {
					t.Error(err)
				}
			})
		}
		group.Wait()
		owners := slices.DeleteFunc(must(d.Accounts(ctx)), func(a identity.Account) bool { return a.Disabled || a.Profile != policy.Full })
		if len(owners) != 1 {
			t.Fatalf("%d owners are left", len(owners))
		}
		for _, name := range names {
			must(d.SetRole(ctx, name, policy.Full))
			must(d.SetDisabled(ctx, name, false))
		}
	}
}

func TestOneOfSeveralStartersMakesTheOwner(t *testing.T) {
	d := newDirectory(t)
	must(d.Add(t.Context(), "owner", policy.Review, password))
	var made atomic.Int32
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			owner, shown, err := d.FirstOwner(t.Context())
			if err != nil || owner.Name != "owner2" {
				t.Errorf("got %+v, %v", owner, err)
			} else if shown != "" {
				must(d.Login(t.Context(), "Owner2 ", shown))
				made.Add(1)
			}
		})
	}
	if group.Wait(); made.Load() != 1 {
		t.Errorf("%d passwords were shown", made.Load())
	}
}

func TestAnOldNameInheritsNothing(t *testing.T) {
	d, ctx := newDirectory(t), t.Context()
	refused := func(_ identity.Account, err error) {
		t.Helper()
		if !fault.Is(err, fault.AuthenticationFailed) {
			t.Errorf("got %v", err)
		}
	}
	old := must(d.Add(ctx, "a_b", policy.Edit, password))
	secret, _, _ := d.CreateToken(ctx, "a_b", "", 0)
	must(d.CheckToken(ctx, secret))
	must(d.SetDisabled(ctx, "a_b", true))
	refused(d.Login(ctx, "a_b", password))
	removed := must(d.Remove(ctx, "a_b"))
	refused(d.Login(ctx, "a_b", ""))
	heir := must(d.Add(ctx, "a_b", policy.Edit, "another password"))
	refused(d.Login(ctx, "a_b", password))
	refused(d.CheckToken(ctx, secret))
	if got := must(d.Revocations(ctx)); !slices.Equal(got, []policy.Revocation{removed.Revocation()}) || !must(d.Revoked(ctx, old.Caller())) || must(d.Revoked(ctx, heir.Caller())) {
		t.Errorf("revocations: %v", got)
	}
}

func TestAKeyLastsUntilRotation(t *testing.T) {
	d, ctx := newDirectory(t), t.Context()
	key := must(d.Key(ctx, "k"))
	stable := slices.Equal(key, must(d.Key(ctx, "k")))
	must(d.RotateSecrets(ctx))
	if !stable || slices.Equal(key, must(d.Key(ctx, "k"))) {
		t.Error("the key changed too early, or not at all")
	}
}
