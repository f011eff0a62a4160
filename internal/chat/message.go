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
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/proc"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/telemetry"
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

// busy reports whether a message is on its way to the agent's present tab. One that waits for its turn and will not be sent is not.
func (e *Engine) busy(ctx context.Context, a *Agent) bool {
	if a.MessageID == "" {
		return false
	}
	m, err := e.message(a.MessageID)
	if err != nil || m.Status.Final() || m.TabID != a.TabID {
		return false
	}
	return m.Status != Pending || !fault.Is(e.dir.checkWanted(ctx, e.Tasks.Ledger, m, a), fault.Cancelled)
}

func (e *Engine) checkIdle(ctx context.Context, a *Agent) error {
	if !e.busy(ctx, a) {
		return nil
	}
	return fault.New(fault.Conflict, "agent_busy", "%s has not answered its last message, so nothing was sent.", a.Name).
		WithHint("Wait with read_agent_reply, then send the call again.").WithRetry(true)
}

// Initialize tells an agent who it is, even if it was told before. A timeout of 0 is the configured one.
func (e *Engine) Initialize(ctx context.Context, by task.Actor, name string, timeoutSeconds int) (Message, error) {
	return e.post(ctx, by, name, "", timeoutSeconds)
}

// Send starts a message on its way, after the agent's initialisation if that is due.
func (e *Engine) Send(ctx context.Context, by task.Actor, name, text string, timeoutSeconds int) (Message, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return Message{}, fault.New(fault.InvalidRequest, "empty_message", "The message is empty.").WithHint("Send some text.")
	case len(text) > maxMessageBytes:
		return Message{}, fault.New(fault.LimitExceeded, "text_limit", "The message is longer than 64 KiB.").WithHint("Shorten it, or put the detail in a file and name that.")
	}
	return e.post(ctx, by, name, text, timeoutSeconds)
}

func (e *Engine) post(ctx context.Context, by task.Actor, name, text string, timeoutSeconds int) (m Message, err error) {
	err = e.dir.hold(ctx, func(r *roster) error {
		a, err := r.find(name)
		if err != nil {
			return err
		}
		if err := e.checkIdle(ctx, a); err != nil {
			return err
		}
		// The courier decides. This look spares a process, and leaves the last reply the latest.
		if h := r.Pace.hold(a, e.Tasks.Settings.Chat, time.Now()); h.Status != "" {
			m = Message{Agent: a.Name, Status: h.Status, Until: h.Until}
			return nil
		}
		m, err = e.launch(ctx, by, r, a, func(m *Message) error {
			m.Text, m.Settings.TimeoutSeconds = text, cmp.Or(timeoutSeconds, m.Settings.TimeoutSeconds)
			return nil
		})
		return err
	})
	return m, err
}

// launch hands a message to a courier. The caller holds the roster. From before
// compose runs, the message's id reads as pending, and after a crash as interrupted.
func (e *Engine) launch(ctx context.Context, by task.Actor, r *roster, a *Agent, compose func(*Message) error) (Message, error) {
	e.prune(ctx, r)
	m := Message{
		Version: formatVersion, ID: ident.New(messagePrefix), Agent: a.Name, Binding: a.Binding, TabID: a.TabID, Status: Pending,
		Settings: e.Tasks.Settings.Chat, Authority: policy.Authority{Account: by.Account, Profile: by.Profile},
		CallID: by.CallID, Span: telemetry.SpanFrom(ctx).Child(), CreatedAt: time.Now().UTC(),
	}
	binary, err := os.Executable()
	if err != nil {
		return m, err
	}
	lifeline, err := proc.NewLifeline(e.dir.file(m.ID, lifelineSuffix))
	if err != nil {
		return m, fault.FromOS(err, "the state directory")
	}
	defer lifeline.Close()
	if err := compose(&m); err != nil {
		_ = errors.Join(lifeline.Close(), os.Remove(lifeline.Name())) // What stays is pruned.
		return m, err
	}
	a.MessageID = m.ID
	if err := errors.Join(atomicfile.WriteJSON(e.dir.file(m.ID, recordSuffix), m), e.dir.save(r)); err != nil {
		return m, err
	}
	e.emitStart(m)
	courier, err := proc.Detach(binary, []string{CourierCommand, e.Tasks.Settings.StateDir, m.ID}, lifeline)
	if err != nil {
		return m, err
	}
	_ = courier.Input.Close() // It reads nothing.
	go func() {
		_ = courier.Wait()     // Its record says how it ended.
		_, _ = e.message(m.ID) // The trail hears of the end even if no caller looks.
	}()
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
