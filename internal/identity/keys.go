package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"gangway/internal/fault"
)

const keyTable = "key"

// Key returns 32 random bytes that all servers on the store share under that
// name. RotateSecrets replaces them, so ask each time.
func (d *Directory) Key(ctx context.Context, name string) (key []byte, err error) {
	keys := NewTable[[]byte](d.Store, keyTable)
	err = Retry(ctx, func() error {
		if key, _, err = keys.Get(ctx, name); errors.Is(err, ErrNotFound) {
			key = make([]byte, 32)
			_, _ = rand.Read(key) // It never fails.
			_, err = keys.Put(ctx, name, key, Absent, time.Time{})
		}
		return err
	})
	return key, err
}

// RotateSecrets replaces every Key, and starts a new epoch for every account.
// It returns the accounts that it got to, also with an error.
func (d *Directory) RotateSecrets(ctx context.Context) (rotated []Account, err error) {
	keys, err := d.Store.List(ctx, keyTable+".")
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if err := d.Store.Delete(ctx, key.Key, Any); err != nil {
			return nil, err
		}
	}
	accounts, err := d.Accounts(ctx)
	for _, account := range accounts {
		switch account, err := d.change(ctx, account.Name, func(*seat) bool { return true }); {
		case err == nil:
			rotated = append(rotated, account)
		case !fault.Is(err, fault.NotFound):
			return rotated, err
		}
	}
	return rotated, err
}
