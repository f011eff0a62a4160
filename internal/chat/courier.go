package chat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/store"
	"gangway/internal/task"
)

// CourierCommand is the hidden command that runs [Carry].
const CourierCommand = "chat-courier"

// lookEvery is how soon a wait notices what another process has done.
const lookEvery = 200 * time.Millisecond

// courier is a process that carries one message. A reply takes longer than a
// host waits for a call, and a rate limit must be noted even if the server has gone.
type courier struct {
	Message
	dir    folder
	ledger *store.Ledger
	// patient says that a cooldown is waited out, and not reported.
	patient bool
}

// Carry delivers a message, at most once. It writes no ledger.
func Carry(ctx context.Context, stateDir, id string) error {
	if !ident.Valid(messagePrefix, id) {
		return fmt.Errorf("%q is no message's id", id)
	}
	c := &courier{dir: folderOf(stateDir), ledger: store.New(stateDir)}
	defer c.ledger.Close()
	if err := readJSON(c.dir.file(id, recordSuffix), &c.Message); err != nil || c.Status != Pending {
		return err
	}
	c.patient = c.TaskID != ""
	var err error
	for err == nil && !c.Status.Final() {
		err = c.step(ctx)
	}
	if err != nil {
		c.Status, c.Error = Failed, fault.From(err)
	}
	c.EndedAt = time.Now().UTC()
	return errors.Join(err, c.record())
}

func (c *courier) record() error {
	return atomicfile.WriteJSON(c.dir.file(c.ID, recordSuffix), c.Message)
}

// step sends the introduction or the text, or waits a little for its turn.
func (c *courier) step(ctx context.Context) error {
	a, hold, err := c.takeTurn(ctx)
	switch {
	case err != nil:
		return err
	case hold.Status == Cooldown && c.patient:
		return clock.Sleep(ctx, min(time.Until(hold.Until), lookEvery))
	case hold.Status != "":
		c.Status, c.Until = hold.Status, hold.Until
		return nil
	}
	text := c.Text
	if c.Status == Initializing {
		text = introduction(a)
	}
	got, err := c.send(ctx, text)
	if err != nil {
		return err
	}
	// The reply is kept even if the roster cannot be written.
	c.Reply, c.ConversationURL = got.text, got.conversationURL
	return c.dir.edit(context.WithoutCancel(ctx), func(r *roster) error {
		c.takeIn(r, a.SentAt, got)
		return nil
	})
}

// takeTurn starts both cooldowns, unless it returns a hold. It fails if the message is no longer wanted.
func (c *courier) takeTurn(ctx context.Context) (agent Agent, hold Hold, err error) {
	err = c.dir.hold(ctx, func(r *roster) error {
		a := c.addressee(r)
		if err := c.dir.checkWanted(ctx, c.ledger, c.Message, a); err != nil {
			return err
		}
		now := time.Now().UTC()
		if hold = r.Pace.hold(a, c.Settings, now); hold.Status != "" {
			return nil
		}
		r.Pace.SentAt, a.SentAt = now, now
		agent = *a
		if c.Status = Dispatching; c.Text == "" || !a.Initialized {
			c.Status = Initializing
		}
		// Under the lock, so that whoever reads pending there knows that nothing is being sent.
		return errors.Join(c.dir.save(r), c.record())
	})
	return agent, hold, err
}

// addressee is nil if the agent was unregistered or rebound.
func (c *courier) addressee(r *roster) *Agent {
	if a, err := r.find(c.Agent); err == nil && a.Binding == c.Binding {
		return a
	}
	return nil
}

func (f folder) checkWanted(ctx context.Context, ledger *store.Ledger, m Message, a *Agent) error {
	withdrawn := func(why string) error {
		return fault.New(fault.Cancelled, reasonWithdrawn, "The message was not sent, because %s.", why).WithHint("Send it again if it is still wanted.")
	}
	if a == nil || a.Binding != m.Binding {
		return withdrawn("its agent was rebound or unregistered")
	}
	if _, err := os.Lstat(f.file(m.ID, withdrawnSuffix)); err == nil {
		return withdrawn("its call was cancelled")
	}
	if m.TaskID == "" {
		return nil
	}
	t, err := task.Peek(ctx, ledger, m.TaskID)
	if err == nil && (!t.Assigned() || t.Assignment.MessageID != m.ID) {
		return withdrawn("its task has ended")
	}
	return err
}

func (c *courier) takeIn(r *roster, sentAt time.Time, got answer) {
	if got.limited {
		r.Pace.limited(sentAt, time.Now().UTC(), got.wait)
		c.Status, c.Until = RateLimited, r.Pace.HaltedUntil
		return
	}
	r.Pace.succeeded(sentAt)
	if c.Status == Dispatching {
		c.Status = OK
		return
	}
	ready := saysReady(got.text)
	if a := c.addressee(r); a != nil {
		a.Initialized = ready
	}
	switch {
	case !ready:
		c.Status = InitializationFailed
	case c.Text == "":
		c.Status = OK
	default:
		// The text was accepted, and this cooldown is of the courier's own making.
		c.patient, c.Reply = true, ""
	}
}
