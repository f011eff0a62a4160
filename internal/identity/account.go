package identity

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

const maxNameBytes = 64

// Account is somebody who may connect from elsewhere.
type Account struct {
	// ID is the name and a random suffix, so a later account of the same name
	// inherits nothing, and a machine's records still read well.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Profile is the one that the account's role holds.
	Profile  policy.Profile `json:"profile"`
	Disabled bool           `json:"disabled,omitempty"`
	// Epoch starts at 1, and rises with each change of role, password or
	// state. That ends every token and all work of earlier epochs.
	Epoch     uint64    `json:"epoch"`
	CreatedAt time.Time `json:"created_at"`
}

// Caller is the account as the maker of a call.
func (a Account) Caller() policy.Caller {
	return policy.Caller{Account: a.ID, Profile: a.Profile, Remote: true, Epoch: a.Epoch}
}

// Revocation ends all that the account did before its present epoch.
func (a Account) Revocation() policy.Revocation {
	return policy.Revocation{Account: a.ID, Epoch: a.Epoch}
}

func (a Account) isActiveOwner() bool { return a.Profile == policy.Full && !a.Disabled }

// NameOf returns the name within an account's id.
func NameOf(id string) string {
	if end := strings.LastIndexByte(id, '_'); end >= 0 {
		return id[:end]
	}
	return id
}

// seat is all that is stored under one name. It outlives its accounts, so that
// removing one and remembering to stop its work are a single write.
type seat struct {
	// Account is zero while the name is free.
	Account  Account             `json:"account,omitzero"`
	Password passwordHash        `json:"password,omitzero"`
	Removed  []policy.Revocation `json:"removed,omitempty"`
}

func (s seat) taken() bool { return s.Account.ID != "" }

// Directory is the accounts, static tokens and shared keys in a Store. It
// caches nothing, so a change by any process holds for the very next request.
type Directory struct {
	Store Store

	seats       Table[seat]
	tokens      Table[Token]
	seatReader  *Reader[seat]
	tokenReader *Reader[Token]
	// hashing bounds the memory and processor time that logins can take.
	hashing chan struct{}
}

// NewDirectory returns the directory in a store, without touching it.
func NewDirectory(store Store) *Directory {
	seats, tokens := NewTable[seat](store, "account"), NewTable[Token](store, "token")
	return &Directory{
		Store: store, seats: seats, tokens: tokens, seatReader: seats.Reader(), tokenReader: tokens.Reader(),
		hashing: make(chan struct{}, maxHashing),
	}
}

// FoldName is a name as it is stored, whatever case and spaces it was typed with.
func FoldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyz0123456789"
	switch {
	case name == "" || len(name) > maxNameBytes || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"._@-") != "":
		return fault.New(fault.InvalidRequest, "invalid_account_name", "%.70q cannot name an account.", name).
			WithHint("Use up to %d of a-z, 0-9 and . _ @ -, starting with a letter or digit.", maxNameBytes)
	case name == policy.LocalAccount:
		return fault.New(fault.InvalidRequest, "invalid_account_name", "The name %q stands for the person at a machine.", name).
			WithHint("Choose another.")
	}
	return nil
}

// seat returns an empty one, at revision Absent, for a name that was never used.
func (d *Directory) seat(ctx context.Context, name string) (seat, uint64, error) {
	s, revision, err := d.seats.Get(ctx, FoldName(name))
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return s, revision, err
}

func noAccount(name string) error {
	return fault.New(fault.NotFound, "account_not_found", "There is no account called %.70q.", name).
		WithHint("`gangway account list` shows them, and `gangway account add NAME --role ROLE` adds one.")
}

// Named returns an account, enabled or not, by its name.
func (d *Directory) Named(ctx context.Context, name string) (Account, error) {
	s, _, err := d.seat(ctx, name)
	if err == nil && !s.taken() {
		err = noAccount(name)
	}
	return s.Account, err
}

// Account returns an account, enabled or not, by its id.
func (d *Directory) Account(ctx context.Context, id string) (Account, error) {
	account, err := d.Named(ctx, NameOf(id))
	if err == nil && account.ID != id {
		return Account{}, noAccount(id)
	}
	return account, err
}

// Current returns the account that a token of that epoch stands for. The error
// is authentication_failed once the account has changed, or is gone.
func (d *Directory) Current(ctx context.Context, id string, epoch uint64) (Account, error) {
	s, err := d.seatReader.Get(ctx, FoldName(NameOf(id)))
	if errors.Is(err, ErrNotFound) || err == nil && (!s.taken() || s.Account.ID != id || s.Account.Epoch != epoch || s.Account.Disabled) {
		return Account{}, badToken()
	}
	return s.Account, err
}

// Accounts lists all of them, by name.
func (d *Directory) Accounts(ctx context.Context) ([]Account, error) {
	rows, err := d.seats.List(ctx)
	accounts := []Account{}
	for _, row := range rows {
		if row.Value.taken() {
			accounts = append(accounts, row.Value.Account)
		}
	}
	slices.SortFunc(accounts, func(a, b Account) int { return strings.Compare(a.Name, b.Name) })
	return accounts, err
}

// Revocations lists the latest one of every account that ever changed, removed
// ones included. It is all that a machine has to learn when it reconnects.
func (d *Directory) Revocations(ctx context.Context) ([]policy.Revocation, error) {
	rows, err := d.seats.List(ctx)
	var all []policy.Revocation
	for _, row := range rows {
		all = append(all, row.Value.Removed...)
		if row.Value.Account.Epoch > 1 {
			all = append(all, row.Value.Account.Revocation())
		}
	}
	return all, err
}

// Revoked reports whether the caller's account is one of this directory, and
// has changed since the caller logged in. Another directory's accounts have not.
func (d *Directory) Revoked(ctx context.Context, caller policy.Caller) (bool, error) {
	s, _, err := d.seat(ctx, NameOf(caller.Account))
	return slices.ContainsFunc(append(s.Removed, s.Account.Revocation()), func(r policy.Revocation) bool {
		return r.Account == caller.Account && r.Epoch > caller.Epoch
	}), err
}
