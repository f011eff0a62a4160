package store

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func TestManyRowsKeepTheirOwnValues(t *testing.T) {
	db, err := openReusing(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.ExecContext(t.Context(), `CREATE TABLE t (n INTEGER PRIMARY KEY, v ANY) STRICT`); err != nil {
		t.Fatal(err)
	}
	insert := func(first int64, values ...cell) error {
		var rows [][]cell
		for i, value := range values {
			rows = append(rows, []cell{{kind: numberCell, number: first + int64(i)}, value})
		}
		_, err := db.ExecContext(t.Context(), `INSERT INTO t VALUES (?, ?)`, manyRows(slices.Values(rows)))
		return err
	}
	empty, text := cell{kind: textCell}, cell{kind: textCell, bytes: "é"}
	if err := insert(0, empty, text, text, cell{kind: blobCell, bytes: "é"}, cell{kind: numberCell}, empty); err != nil {
		t.Fatal(err)
	}
	if err := insert(5, text, text); !errors.Is(err, sqlite3.CONSTRAINT) {
		t.Fatalf("a key that is taken gave %v", err)
	}
	// The statement is reused after that failure, with the value that it had last.
	if err := insert(6, text); err != nil {
		t.Fatal(err)
	}
	var got string
	err = db.QueryRowContext(t.Context(), `SELECT group_concat(n || '=' || quote(v), ' ' ORDER BY n) FROM t`).Scan(&got)
	if want := `0='' 1='é' 2='é' 3=X'C3A9' 4=0 5='' 6='é'`; err != nil || got != want {
		t.Fatalf("got %s, %v", got, err)
	}
}
