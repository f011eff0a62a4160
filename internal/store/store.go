// Package store is the ledger: one SQLite file that every Gangway process of
// a user shares. It is the only package that knows SQL.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/ncruces/go-sqlite3"

	"gangway/internal/fault"
)

// FileName is the ledger's name in the state directory.
const FileName = "ledger.sqlite"

// MarkName is an empty file beside the ledger, which says that the ledger has had content.
const MarkName = "ledger.made"

// ErrNotFound is returned for a row that is not there.
var ErrNotFound = errors.New("no such ledger entry")

// Ledger opens its file on first use, so that start-up does not wait for it.
type Ledger struct {
	dir    string
	lookup lookup

	mu sync.Mutex
	db *sql.DB
}

// New returns the ledger of a state directory.
func New(stateDir string) *Ledger { return &Ledger{dir: stateDir} }

// Close releases the file.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.db == nil {
		return nil
	}
	db := l.db
	l.db = nil
	return errors.Join(l.lookup.close(), db.Close())
}

// InUse reports whether another process has a ledger open that this one has just
// closed. The last to close it removes its log.
func InUse(stateDir string) bool {
	_, err := os.Lstat(filepath.Join(stateDir, FileName+"-wal"))
	return err == nil
}

func (l *Ledger) open(ctx context.Context) (*sql.DB, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.db != nil {
		return l.db, nil
	}
	if err := l.checkNotEmptied(); err != nil {
		return nil, err
	}
	if err := createPrivate(filepath.Join(l.dir, FileName)); err != nil {
		return nil, err
	}
	db, err := openReusing(l.address())
	if err != nil {
		return nil, err
	}
	// One connection queues this process's writers in Go, where waiting is
	// fair, instead of in SQLite's sleep-and-retry loop.
	db.SetMaxOpenConns(1)
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	_ = createPrivate(filepath.Join(l.dir, MarkName)) // The next process tries again.
	l.db = db
	return db, nil
}

// checkNotEmptied tells a ledger that lost its content from a new one, which SQLite cannot.
func (l *Ledger) checkNotEmptied() error {
	mark := filepath.Join(l.dir, MarkName)
	if _, err := os.Lstat(mark); err == nil {
		switch info, err := os.Stat(filepath.Join(l.dir, FileName)); {
		case errors.Is(err, os.ErrNotExist):
			_ = os.Remove(mark) // The ledger was moved aside. Whatever fails here stops the making of the next too.
		case err == nil && info.Size() == 0:
			return damaged(errors.New("ledger: the file is empty"))
		}
	}
	return nil
}

func (l *Ledger) address() string {
	file := filepath.Join(l.dir, FileName)
	name := url.URL{
		// The driver hands the path to the system as it is, so file:///C:/ would not do on Windows.
		Scheme: "file", Opaque: url.PathEscape(file),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(15000)&_pragma=foreign_keys(on)&_pragma=journal_size_limit(8388608)" +
			// Or others could read the write-ahead log. SQLite takes no + for a space.
			"&modeof=" + strings.ReplaceAll(url.QueryEscape(file), "+", "%20"),
	}
	return name.String()
}

// createPrivate makes the file before SQLite does, which would let others read it.
func createPrivate(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	created, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return created.Close()
}

// durability says what a committed write must survive.
type durability string

const (
	// survivesCrash outlives any process, and costs no flush.
	survivesCrash durability = "NORMAL"
	// survivesPowerLoss is flushed to the disk before it returns.
	survivesPowerLoss durability = "FULL"
)

// write runs fn in one transaction. It checks the ledger's version inside
// that transaction, because a newer binary may have migrated it at any time.
func (l *Ledger) write(ctx context.Context, level durability, fn func(*sql.Tx) error) error {
	return l.read(ctx, func(db *sql.DB) error {
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := conn.ExecContext(ctx, setSynchronous+string(level)); err != nil {
			return err
		}
		return transact(ctx, conn, func(tx *sql.Tx, version int) error {
			if version > Version() {
				return tooNew(version)
			}
			return fn(tx)
		})
	})
}

func transact(ctx context.Context, conn *sql.Conn, fn func(tx *sql.Tx, version int) error) error {
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Does nothing after a commit.
	var version int
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if err := fn(tx, version); err != nil {
		return err
	}
	return tx.Commit()
}

// read runs fn on the open ledger and codes its failure.
func (l *Ledger) read(ctx context.Context, fn func(*sql.DB) error) error {
	db, err := l.open(ctx)
	if err == nil {
		err = fn(db)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sql.ErrNoRows), errors.Is(err, ErrNotFound):
		return ErrNotFound
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return Explain(err)
}

// Check proves that the ledger can be written.
func (l *Ledger) Check(ctx context.Context) error {
	return l.write(ctx, survivesCrash, func(*sql.Tx) error { return nil })
}

// Verify reads every page, as damage shows only to a query that reaches it.
func (l *Ledger) Verify(ctx context.Context) error {
	return l.read(ctx, func(db *sql.DB) error {
		var verdict string
		if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return damaged(fmt.Errorf("ledger: %s", verdict))
	})
}

func tooNew(version int) error {
	return fault.New(fault.Unavailable, "ledger_too_new",
		"A newer Gangway has upgraded the ledger to version %d. This one knows version %d, so it will not write.", version, Version()).
		WithHint("Ask the owner to upgrade Gangway and restart this server. Reading files still works.").WithRetry(false)
}

func damaged(cause error) error {
	return fault.New(fault.IntegrityError, "ledger_damaged", "The ledger is damaged.").
		WithHint("Ask the owner to stop Gangway and restore %s in the state directory, or to move it aside with its -wal and -shm files.", FileName).WithCause(cause)
}

// Explain codes a failure to use the ledger or its directory.
func Explain(err error) error {
	if _, coded := errors.AsType[*fault.Error](err); coded {
		return err
	}
	cause := fmt.Errorf("ledger: %w", err)
	switch coded := fault.From(err); {
	case coded.Code == fault.LimitExceeded:
		return coded
	// SQLite drops the system's error when it cannot grow the index of its log.
	case errors.Is(err, sqlite3.FULL), errors.Is(err, sqlite3.IOERR_SHMSIZE):
		return fault.DiskFull(cause)
	case errors.Is(err, sqlite3.BUSY):
		return fault.New(fault.Unavailable, "ledger_busy", "Another process is holding the ledger.").
			WithHint("Send the call again.").WithCause(cause)
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB):
		return damaged(cause)
	}
	return fault.New(fault.Unavailable, "ledger_unavailable", "The ledger in Gangway's state directory cannot be used.").
		WithHint("Ask the owner to run `gangway doctor`; the directory may be read-only or full.").WithRetry(false).WithCause(cause)
}

// collect scans every row of a query.
func collect[T any](ctx context.Context, l *Ledger, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var found []T
	err := l.read(ctx, func(db *sql.DB) error {
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			row, err := scan(rows)
			if err != nil {
				return err
			}
			found = append(found, row)
		}
		return rows.Err()
	})
	return found, err
}
