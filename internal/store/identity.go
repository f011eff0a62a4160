package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"time"

	"gangway/internal/identity"
)

// Identity returns the ledger as the store of accounts and tokens.
func (l *Ledger) Identity() identity.Store { return identityStore{l} }

type identityStore struct{ ledger *Ledger }

func (s identityStore) Get(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	err = s.ledger.read(ctx, func(*sql.DB) (err error) {
		if err = ctx.Err(); err == nil {
			value, revision, err = s.ledger.lookup.get(s.ledger, key)
		}
		return err
	})
	if errors.Is(err, ErrNotFound) {
		err = identity.ErrNotFound
	}
	return value, revision, err
}

func (s identityStore) Put(ctx context.Context, key string, value []byte, ifRevision uint64, expires time.Time) (revision uint64, err error) {
	expiresAt := int64(math.MaxInt64)
	if !expires.IsZero() {
		expiresAt = expires.UnixMilli()
	}
	err = s.swap(ctx, key, ifRevision, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `REPLACE INTO identity (key, value, expires_at) VALUES (?, coalesce(?, x''), ?) RETURNING revision`,
			key, value, expiresAt).Scan(&revision)
	})
	return revision, err
}

func (s identityStore) Delete(ctx context.Context, key string, ifRevision uint64) error {
	if ifRevision == identity.Absent {
		return identity.ErrConflict
	}
	return s.swap(ctx, key, ifRevision, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM identity WHERE key = ?`, key)
		return err
	})
}

// swap runs write if the key is at that revision. It is flushed, since a
// power cut must not bring a revoked token back.
func (s identityStore) swap(ctx context.Context, key string, ifRevision uint64, write func(*sql.Tx) error) error {
	conflict := false
	err := s.ledger.write(ctx, survivesPowerLoss, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM identity WHERE expires_at <= ?`, time.Now().UnixMilli()); err != nil {
			return err
		}
		var current uint64
		if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(revision), 0) FROM identity WHERE key = ?`, key).Scan(&current); err != nil {
			return err
		}
		if conflict = ifRevision != identity.Any && ifRevision != current; conflict {
			return nil
		}
		return write(tx)
	})
	if conflict {
		return identity.ErrConflict
	}
	return err
}

func (s identityStore) List(ctx context.Context, prefix string) ([]identity.Entry, error) {
	// No key holds a byte as high as "~".
	return collect(ctx, s.ledger, func(rows *sql.Rows) (e identity.Entry, err error) {
		err = rows.Scan(&e.Key, &e.Value, &e.Revision)
		return e, err
	}, `SELECT key, value, revision FROM identity WHERE key >= ? AND key < ? AND +expires_at > ? ORDER BY key`, prefix, prefix+"~", time.Now().UnixMilli())
}
