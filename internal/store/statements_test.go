package store

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
)

func TestAReusedStatementActsAsANewOne(t *testing.T) {
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(t.TempDir(), "db")
	db, err := openReusing(file)
	check(err)
	other, err := openReusing(file)
	check(err)
	expect := func(want int, query string, args ...any) {
		t.Helper()
		var got int
		if check(db.QueryRowContext(ctx, query, args...).Scan(&got)); got != want {
			t.Fatalf("%s gave %d, not %d", query, got, want)
		}
	}
	_, err = db.ExecContext(ctx, `CREATE TABLE t (n INTEGER PRIMARY KEY)`)
	check(err)
	for n := range 3 * maxIdleStatements {
		_, err = db.ExecContext(ctx, `INSERT INTO t (n) VALUES (?)`, n)
		check(err)
		if _, err = db.ExecContext(ctx, `INSERT INTO t (n) VALUES (?)`, n); err == nil {
			t.Fatal("a key was taken twice")
		}
		// This leaves rows unread, which must hold no lock against the other connection.
		expect(0, `SELECT n FROM t ORDER BY n`)
		expect(n+1, fmt.Sprintf(`SELECT count(*) FROM t WHERE n <= %d`, n))
		if n%50 == 0 {
			_, err = other.ExecContext(ctx, fmt.Sprintf(`ALTER TABLE t ADD COLUMN c%d; PRAGMA user_version = %[1]d`, n))
			check(err)
		}
		expect(n/50*50, `PRAGMA user_version`)
	}
	// SQLite refuses to close over a statement that was forgotten.
	check(db.Close())
	check(other.Close())
}

func TestEachWriteHasTheDurabilityThatItAsksFor(t *testing.T) {
	l := New(t.TempDir())
	defer l.Close()
	numbers := map[durability]int{survivesCrash: 1, survivesPowerLoss: 2}
	for _, level := range []durability{survivesCrash, survivesCrash, survivesPowerLoss, survivesPowerLoss, survivesCrash, survivesPowerLoss} {
		var set int
		err := l.write(t.Context(), level, func(tx *sql.Tx) error {
			return tx.QueryRowContext(t.Context(), "SELECT synchronous FROM pragma_synchronous").Scan(&set)
		})
		if err != nil || set != numbers[level] {
			t.Fatalf("%s gave %d: %v", level, set, err)
		}
	}
}
