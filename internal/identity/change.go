package identity

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
)

// Add makes an account.
func (d *Directory) Add(ctx context.Context, name string, profile policy.Profile, password string) (Account, error) {
	name = FoldName(name)
	if err := checkName(name); err != nil {
		return Account{}, err
	}
	hash, err := d.hash(ctx, password)
	if err != nil {
		return Account{}, err
	}
	s, err := d.seats.Update(ctx, name, func(s *seat, _ bool) (never time.Time, err error) {
		if s.taken() {
			return never, fault.New(fault.Conflict, "account_exists", "There is an account called %s already.", name).
				WithHint("Choose another name, or change that one with `gangway account role` or `rotate-password`.")
		}
		s.Account = Account{ID: ident.New(name), Name: name, Profile: profile, Epoch: 1, CreatedAt: time.Now().UTC()}
		s.Password = hash
		return never, nil
	})
	return s.Account, err
}

// FirstOwner makes an owner unless there is one. The password is empty if it
// made none, and of several servers that start at once only one gets it.
func (d *Directory) FirstOwner(ctx context.Context) (owner Account, password string, err error) {
	for {
		accounts, err := d.Accounts(ctx)
		if err != nil {
			return Account{}, "", err
		}
		if i := slices.IndexFunc(accounts, Account.isActiveOwner); i >= 0 {
			return accounts[i], "", nil
		}
		name := "owner"
		for n := 2; slices.ContainsFunc(accounts, func(a Account) bool { return a.Name == name }); n++ {
			name = fmt.Sprint("owner", n)
		}
		password = NewPassword()
		if owner, err = d.Add(ctx, name, policy.Full, password); !fault.Is(err, fault.Conflict) {
			return owner, password, err
		}
	}
}

// SetRole gives an account the role that holds profile.
func (d *Directory) SetRole(ctx context.Context, name string, profile policy.Profile) (Account, error) {
	return d.change(ctx, name, func(s *seat) (changed bool) {
		changed, s.Account.Profile = s.Account.Profile != profile, profile
		return changed
	})
}

// SetDisabled disables an account, or enables it again.
func (d *Directory) SetDisabled(ctx context.Context, name string, disabled bool) (Account, error) {
	return d.change(ctx, name, func(s *seat) (changed bool) {
		changed, s.Account.Disabled = s.Account.Disabled != disabled, disabled
		return changed
	})
}

// SetPassword replaces an account's password.
func (d *Directory) SetPassword(ctx context.Context, name, password string) (Account, error) {
	hash, err := d.hash(ctx, password)
	if err != nil {
		return Account{}, err
	}
	return d.change(ctx, name, func(s *seat) bool {
		s.Password = hash
		return true
	})
}

// Remove frees a name. It returns the account as it ended.
func (d *Directory) Remove(ctx context.Context, name string) (removed Account, err error) {
	_, err = d.change(ctx, name, func(s *seat) bool {
		removed = s.Account
		removed.Disabled, removed.Epoch = true, removed.Epoch+1
		*s = seat{Removed: append(s.Removed, removed.Revocation())}
		return true
	})
	return removed, err
}

// change edits an account and starts its next epoch, unless edit says that it changed nothing.
func (d *Directory) change(ctx context.Context, name string, edit func(*seat) bool) (account Account, err error) {
	err = Retry(ctx, func() error {
		s, revision, err := d.seat(ctx, name)
		if err != nil {
			return err
		}
		if account = s.Account; !s.taken() {
			return noAccount(name)
		}
		if !edit(&s) {
			return nil
		}
		if account.isActiveOwner() && !s.Account.isActiveOwner() {
			if err := d.touchAnotherOwner(ctx, account); err != nil {
				return err
			}
		}
		if s.taken() {
			s.Account.Epoch++
		}
		_, err = d.seats.Put(ctx, account.Name, s, revision, time.Time{})
		account = s.Account
		return err
	})
	return account, err
}

// touchAnotherOwner rewrites one, unchanged, between the read and the write of
// an owner who leaves. Whoever is taking that other owner away then fails its
// compare-and-swap, or started later and must in turn touch one who stays. So
// the last owner stays with no lock, and a crash leaves nothing to clean up.
func (d *Directory) touchAnotherOwner(ctx context.Context, leaving Account) error {
	rows, err := d.seats.List(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if other := row.Value.Account; other.isActiveOwner() && other.Name != leaving.Name {
			_, err := d.seats.Put(ctx, row.ID, row.Value, row.Revision, time.Time{})
			return err
		}
	}
	return fault.New(fault.Conflict, "last_owner", "%s is the last enabled owner.", leaving.Name).
		WithHint("Make another first: gangway account add NAME --role owner")
}
