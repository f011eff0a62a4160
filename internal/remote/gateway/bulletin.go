package gateway

import (
	"context"
	"errors"
	"time"

	"gangway/internal/identity"
	"gangway/internal/remote/link"
)

const (
	bulletinTable, bulletinID = "fleet", "bulletin"
	recentChanges             = 64
)

// bulletin is the one record that every call reads. While its revision stands,
// so does all that a gateway remembers of the fleet.
type bulletin struct {
	Keyring link.Keyring `json:"keyring"`
	// Changes counts enrolments, removals, grants and new catalogues. Recent
	// names the machines of the last few, oldest first.
	Changes uint64   `json:"changes"`
	Recent  []string `json:"recent,omitempty"`
}

func (r *Records) post(ctx context.Context, change func(*bulletin)) (bulletin, error) {
	r.posting.Lock()
	defer r.posting.Unlock()
	return r.bulletins.Update(ctx, bulletinID, func(b *bulletin, found bool) (never time.Time, err error) {
		if !found {
			b.Keyring = link.NewKeyring()
		}
		change(b)
		return never, nil
	})
}

// announce follows the write that it tells of. If a crash comes between the two,
// authority is still right, as each call reads its machine's record, and the
// next sweep mends the rest.
func (r *Records) announce(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storePatience)
	defer cancel()
	_, err := r.post(ctx, func(b *bulletin) {
		b.Changes++
		b.Recent = append(b.Recent[max(0, len(b.Recent)+1-recentChanges):], name)
	})
	return err
}

// Keyring is [link.Fleet.Keyring].
func (r *Records) Keyring(ctx context.Context) (link.Keyring, error) {
	b, _, err := r.bulletins.Get(ctx, bulletinID)
	if errors.Is(err, identity.ErrNotFound) {
		b, err = r.post(ctx, func(*bulletin) {})
	}
	return b.Keyring, err
}

// RotateKey replaces the key that signs calls, if there is one. Machines follow by themselves.
func (r *Records) RotateKey(ctx context.Context) error {
	if _, _, err := r.bulletins.Get(ctx, bulletinID); errors.Is(err, identity.ErrNotFound) {
		return nil
	}
	_, err := r.post(ctx, func(b *bulletin) {
		// A change that names no machine is taken to be about all.
		b.Keyring, b.Changes, b.Recent = b.Keyring.Rotate(), b.Changes+1, nil
	})
	return err
}
