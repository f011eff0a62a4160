package chat

import (
	"cmp"
	"os"
	"time"

	"gangway/internal/lease"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

// dispatchData holds neither the message nor the reply. The first is in its call's event, and results are never recorded.
type dispatchData struct {
	Title      string `json:"title"`
	MessageID  string `json:"message_id"`
	Reason     string `json:"reason,omitempty"`
	ReplyBytes int    `json:"reply_bytes,omitempty"`
}

func (m Message) event(kind, status string) (telemetry.Event, dispatchData) {
	return telemetry.Event{Type: kind, Status: status, Span: m.Span, Authority: m.Authority, TaskID: m.TaskID, AgentID: lease.ChatHolder(m.Agent)},
		dispatchData{Title: "Message to " + m.Agent, MessageID: m.ID, Reason: m.Failure(), ReplyBytes: len(m.Reply)}
}

func (e *Engine) emitStart(m Message) {
	event, data := m.event("dispatch.started", string(store.CallRunning))
	event.Time = m.CreatedAt
	e.Tasks.Recorder.Emit(event, data)
}

// message reads one as it stands now. The first server to see that it has ended records that, which a courier cannot.
func (e *Engine) message(id string) (Message, error) {
	m, err := e.dir.message(id)
	if err != nil || !m.Status.Final() {
		return m, err
	}
	if mark, err := os.OpenFile(e.dir.file(id, heardSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = mark.Close() // It is empty.
		status := store.CallFailed
		switch m.Failure() {
		case "":
			status = store.CallSucceeded
		case reasonInterrupted:
			status = store.CallInterrupted
		case reasonWithdrawn:
			status = store.CallCancelled
		}
		event, data := m.event("dispatch.finished", string(status))
		e.Tasks.Recorder.Emit(telemetry.Ended(event, m.CreatedAt, cmp.Or(m.EndedAt, time.Now())), data)
	}
	return m, nil
}
