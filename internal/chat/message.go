package chat

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"gangway/internal/clock"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/proc"
	"gangway/internal/policy"
)

const (
	messagesName    = "messages"
	messagePrefix   = "msg"
	maxMessageBytes = 64 << 10
	// The failures that are no fault of A3_2's.
	reasonInterrupted, reasonWithdrawn = "interrupted", "message_withdrawn"
	// The files of a message. Only its courier writes the record, once it has started.
	recordSuffix, lifelineSuffix, withdrawnSuffix, heardSuffix = ".json", ".log", ".withdrawn", ".heard"
)

// Status is how far a message got.
type Status string

// The statuses. All but the first three are final.
const (
	Pending              Status = "pending"
	Initializing         Status = "initializing"
	Dispatching          Status = "dispatching"
	OK                   Status = "ok"
	Cooldown             Status = "cooldown"
	RateLimited          Status = "rate_limited"
	InitializationFailed Status = "initialization_failed"
	Failed               Status = "failed"
)

// Final reports whether nothing more will happen.
func (s Status) Final() bool { return s != Pending && s != Initializing && s != Dispatching }

// Message is a courier's order, and what came of it.
type Message struct {
	Version int    `json:"version"`
	ID      string `json:"message_id"`
	Agent   string `json:"agent"`
	Binding string `json:"binding"`
	TabID   string `json:"tab_id"`
	// Text is empty if the agent is only to be initialised.
	Text string `json:"text,omitempty"`
	// TaskID is set if the text is that task's brief.
	TaskID    string           `json:"task_id,omitempty"`
	Settings  config.Chat      `json:"settings"`
	Authority policy.Authority `json:"authority"`
	CallID    string           `json:"call_id"`
	Span      ident.Span       `json:"span,omitzero"`
	CreatedAt time.Time        `json:"created_at"`

	Status  Status    `json:"status"`
	EndedAt time.Time `json:"ended_at,omitzero"`
	// Until is when a Cooldown or RateLimited ends, and Error why it Failed.
	Until           time.Time    `json:"until,omitzero"`
	Error           *fault.Error `json:"error,omitempty"`
	Reply           string       `json:"reply,omitempty"`
	ConversationURL string       `json:"conversation_url,omitempty"`
}

// Failure is the reason why a message has ended without the reply that it asked for, or else empty.
func (m Message) Failure() string {
	switch {
	case m.Error != nil:
		return m.Error.Details.Reason
	case m.Status == OK, !m.Status.Final():
		return ""
	}
	return string(m.Status)
}

func (f folder) file(id, suffix string) string { return f.path(messagesName, id+suffix) }

// message reads one as it stands now. The error is fs.ErrNotExist if there is none.
func (f folder) message(id string) (Message, error) {
	// Before the record is read, which a courier completes before it lets go.
	carried, _ := proc.LifelineHeld(f.file(id, lifelineSuffix)) // One that is gone is not held.
	m := Message{ID: id, Status: Pending}
	if err := readJSON(f.file(id, recordSuffix), &m); err != nil && (!carried || !errors.Is(err, fs.ErrNotExist)) {
		return m, err
	}
	if !carried && !m.Status.Final() {
		lost := fault.New(fault.ExecutionFailed, reasonInterrupted, "The process that carried the message ended while it was %s.", m.Status).WithHint(lookFirst)
		if m.Status == Dispatching {
			lost = lost.AfterSideEffects()
		}
		m.Status, m.Error = Failed, lost
	}
	return m, nil
}

// prune drops messages as old as expired tasks, but for each agent's latest and the briefs of open tasks.
func (e *Engine) prune(ctx context.Context, r *roster) {
	assigned, err := e.Tasks.Assigned(ctx)
	if err != nil {
		return
	}
	var kept []string
	for _, a := range r.Agents {
		kept = append(kept, a.MessageID)
	}
	for _, t := range assigned {
		kept = append(kept, t.Assignment.MessageID)
	}
	retention := time.Duration(e.Tasks.Settings.Agents.RetentionSeconds) * time.Second
	entries, _ := os.ReadDir(e.dir.path(messagesName)) // What is missed goes next time.
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), ".")
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < retention || slices.Contains(kept, id) {
			continue
		}
		if carried, _ := proc.LifelineHeld(e.dir.file(id, lifelineSuffix)); !carried {
			_ = os.Remove(e.dir.path(messagesName, entry.Name()))
		}
	}
}

// Find returns a message to an agent: the one with that id, or else the latest.
func (e *Engine) Find(name, id string) (Message, error) {
	r, err := e.dir.roster()
	if err != nil {
		return Message{}, err
	}
	a, err := r.find(name)
	if err != nil {
		return Message{}, err
	}
	m, err := Message{}, fs.ErrNotExist
	if id = cmp.Or(id, a.MessageID); ident.Valid(messagePrefix, id) {
		m, err = e.message(id)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && !SameName(m.Agent, a.Name) {
		return Message{}, fault.New(fault.NotFound, "message_not_found", "%s has no such message.", a.Name).
			WithHint("Send one with send_to_agent. Older messages are kept for a limited time.")
	}
	return m, err
}

// Await returns a message once it is final, or as it stands after patience or the end of ctx.
func (e *Engine) Await(ctx context.Context, m Message, patience time.Duration) (_ Message, err error) {
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	for rest := 5 * time.Millisecond; err == nil && !m.Status.Final() && waiting.Err() == nil; rest = min(2*rest, lookEvery) {
		_ = clock.Sleep(waiting, rest)
		m, err = e.message(m.ID)
	}
	return m, err
}

// Withdraw keeps a message from being sent, unless it has been.
func (e *Engine) Withdraw(m Message) error {
	if m.Status.Final() {
		return nil
	}
	return os.WriteFile(e.dir.file(m.ID, withdrawnSuffix), nil, 0o600)
}

// StopWork withdraws the messages of the chosen accounts or calls.
func (e *Engine) StopWork(chosen func(account, callID string) bool) (failures error) {
	r, err := e.dir.roster()
	if err != nil {
		return nil //nolint:nilerr // No courier sends while the roster cannot be read.
	}
	for _, a := range r.Agents {
		if m, err := e.message(a.MessageID); err == nil && chosen(m.Authority.Account, m.CallID) {
			failures = errors.Join(failures, e.Withdraw(m))
		}
	}
	return failures
}
