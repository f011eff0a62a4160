package change

import (
	"time"

	"gangway/internal/store"
	"gangway/internal/telemetry"
)

// emit records a change that has been concluded, whether by its own call or after a crash.
func (j *Journal) emit(c *change) {
	status := "rolled_back"
	if c.Status.Finished() {
		status = string(store.ChangeApplied)
	}
	e := telemetry.Event{Type: "change." + status, Status: status, Span: c.Span, Authority: c.Authority}
	j.Recorder.Emit(telemetry.Ended(e, c.CreatedAt, time.Now()), struct {
		ChangeID string `json:"change_id"`
		Summary  string `json:"summary"`
		Undoes   string `json:"undoes,omitempty"`
		Undoable bool   `json:"undoable"`
	}{c.ID, c.Summary, c.Undoes, c.Undoable})
}
