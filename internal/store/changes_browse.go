package store

import "context"

// ChangesBefore returns the finished changes older than the one with that id, newest first. With no id it starts at the newest.
func (l *Ledger) ChangesBefore(ctx context.Context, id string, limit int) ([]Change, error) {
	if id == "" {
		return l.RecentChanges(ctx, limit)
	}
	return l.changesWhere(ctx, `+status IN (?, ?) AND seq < (SELECT seq FROM changes WHERE id = ?) ORDER BY seq DESC LIMIT ?`, ChangeApplied, ChangeUndone, id, limit)
}

// ChangesNaming returns the changes after the one with that id whose steps hold some text, oldest first.
func (l *Ledger) ChangesNaming(ctx context.Context, afterID, text string, limit int) ([]Change, error) {
	return l.changesWhere(ctx, `seq > (SELECT seq FROM changes WHERE id = ?)
		AND (SELECT instr(steps, ?) FROM change_bodies WHERE change_bodies.id = changes.id) ORDER BY seq LIMIT ?`, afterID, []byte(text), limit)
}
