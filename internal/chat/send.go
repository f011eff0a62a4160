package chat

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/proc"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/telemetry"
)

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
