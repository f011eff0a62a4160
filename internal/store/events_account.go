package store

import (
	"context"
	"database/sql"
)

// EventAccount is the id under which an account of that name, present or removed, last had an event. Any other text is returned as it is.
func (l *Ledger) EventAccount(ctx context.Context, name string) (id string, err error) {
	err = l.read(ctx, func(db *sql.DB) error {
		// An id is the name, an underscore and a suffix that has none. Each step leaps to the next id in the index.
		return db.QueryRowContext(ctx, `WITH RECURSIVE ids(id) AS (SELECT ?1 || '_' UNION ALL
				SELECT (SELECT min(account) FROM events WHERE account != 'local' AND account > ids.id AND account < ?1 || char(96)) FROM ids WHERE ids.id IS NOT NULL)
			SELECT coalesce((SELECT id FROM ids WHERE id != ?1 || '_' AND NOT instr(substr(id, length(?1) + 2), '_')
				ORDER BY (SELECT max(seq) FROM events WHERE account != 'local' AND account = ids.id) DESC LIMIT 1), ?1)`, name).Scan(&id)
	})
	return id, err
}
