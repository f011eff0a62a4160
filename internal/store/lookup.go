package store

import (
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// lookup reads single identity records, as every remote request does several
// times. It has its own connection, so that it waits for no write, and keeps its
// statement parsed. It remembers no record: each read sees every commit.
type lookup struct {
	mu    sync.Mutex
	conn  *sqlite3.Conn
	query *sqlite3.Stmt
}

// get needs a ledger that has been migrated.
func (k *lookup) get(l *Ledger, key string) (value []byte, revision uint64, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.conn == nil {
		if err := k.open(l.address()); err != nil {
			return nil, 0, err
		}
	}
	if err := errors.Join(k.query.BindText(1, key), k.query.BindInt64(2, time.Now().UnixMilli())); err != nil {
		return nil, 0, err
	}
	found := k.query.Step()
	if found {
		value, revision = k.query.ColumnBlob(0, []byte{}), uint64(k.query.ColumnInt64(1))
	}
	// This ends the transaction, and reports a step that failed.
	if err = errors.Join(k.query.Err(), k.query.Reset()); err == nil && !found {
		err = sql.ErrNoRows
	}
	return value, revision, err
}

func (k *lookup) open(address string) error {
	conn, err := sqlite3.OpenFlags(address, sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
	if err != nil {
		return err
	}
	query, _, err := conn.PrepareFlags(`SELECT value, revision FROM identity WHERE key = ? AND expires_at > ?`, sqlite3.PREPARE_PERSISTENT)
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	k.conn, k.query = conn, query
	return nil
}

func (k *lookup) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.conn == nil {
		return nil
	}
	err := errors.Join(k.query.Close(), k.conn.Close())
	k.conn, k.query = nil, nil
	return err
}
