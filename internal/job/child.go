package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
	"gangway/internal/platform/stack"
	"gangway/internal/store"
)

// child is a job whose supervisor this process started.
type child struct {
	// gone is closed once the supervisor is done or gone, and its job has been looked at.
	gone chan struct{}
	// recorded is closed later, once this process has no more to do with the job's row and spool.
	recorded chan struct{}
	// finally keeps the inputs that a fresh supervisor would need.
	finally []Step

	// outcome is set for a command whose reply goes ahead of the ledger, which
	// any process can bring up to date from the spool. It and what follows need the engine's lock.
	outcome   *Outcome
	silent    bool
	delivered bool
}

func (e *Engine) detach(s spool, lifeline *os.File, more ...*os.File) (*proc.Detached, error) {
	return proc.Detach(e.executable, []string{SupervisorCommand, string(s)}, lifeline, more...)
}

func (e *Engine) launch(m manifest, lifeline *os.File) error {
	supervisor, err := e.detach(e.spool(m.ID), lifeline)
	if errors.Is(err, os.ErrNotExist) || err != nil && e.executable == "" {
		return fault.New(fault.Unavailable, "restart_needed", "The Gangway program was moved or removed after this server started.").
			WithHint("Ask the owner to restart this server.").WithRetry(false).WithCause(err)
	}
	if err != nil {
		return fault.New(fault.Unavailable, "supervisor_not_started", "The job's supervisor could not be started: %v.", pathless(err)).
			WithHint("Let other jobs finish and send the call again, or call diagnose_runtime.").WithCause(err)
	}
	// From here the supervisor alone must hold the lifeline, or its death would go unseen.
	_ = lifeline.Close()
	e.handOver(m, supervisor)
	return nil
}

func (e *Engine) handOver(m manifest, supervisor *proc.Detached) {
	// A supervisor that gets less than all of this runs nothing, and is reconciled.
	_ = json.NewEncoder(supervisor.Input).Encode(m.inputs(func(step Step) []string { return step.Env }))
	_ = supervisor.Input.Close()

	if id := m.ID; m.input() == "" {
		e.lastPlain.Store(&id)
	}
	c := &child{gone: make(chan struct{}), recorded: make(chan struct{}), finally: m.Finally}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.children[m.ID] = c
	if !m.isCommand() {
		go e.outlive(supervisor, m.row(), c, false)
		return
	}
	row, policy := m.row(), m.Policy
	go func() {
		hurried := e.spares.hurried()
		if hurried {
			go e.expect(policy)
		}
		e.outlive(supervisor, row, c, true)
		e.spares.renewLookout(policy, hurried)
		e.expect(policy)
	}()
}

// outlive takes in a job's outcome, or ends what a dead supervisor left,
// without waiting for anyone to ask.
func (e *Engine) outlive(supervisor *proc.Detached, row store.Job, c *child, command bool) {
	stack.Reserve()
	defer close(c.recorded)
	replied := false
	words := make([]byte, maxFarewellBytes)
	if said, _ := supervisor.Output.Read(words); said > 0 {
		e.recording.RLock()
		defer e.recording.RUnlock()
		replied = command && e.replyFirst(row.ID, c, words[:said])
		// The outcome is in the spool, so how the supervisor ends no longer matters.
		go func() { _ = supervisor.Wait() }()
	} else if err := supervisor.Wait(); err != nil {
		lastWords, _ := e.spool(row.ID).readRecord(lifelineName) // There may be none.
		e.log.Warn("a supervisor died", "job", row.ID, "error", err, "said", fmt.Sprintf("%.2000s", lastWords))
	}
	j, err := e.observe(context.Background(), row)
	if err != nil {
		e.log.Warn("a job's outcome cannot be read", "job", row.ID, "error", err)
	}
	e.mu.Lock()
	// A fresh supervisor may have taken its place.
	if e.children[row.ID] == c {
		delete(e.children, row.ID)
	}
	delivered := c.delivered
	e.mu.Unlock()
	if !replied {
		close(c.gone)
	} else if delivered {
		e.MarkDelivered(context.Background(), j)
	}
}

// replyFirst gives a command's outcome to those who wait for it, and them the time to reply.
func (e *Engine) replyFirst(id string, c *child, words []byte) bool {
	last, err := e.spool(id).farewell(words)
	if err != nil {
		return false
	}
	e.mu.Lock()
	c.outcome, c.silent = &last.Outcome, last.Silent
	e.mu.Unlock()
	e.spares.noteEnd()
	close(c.gone)
	select {
	case <-time.After(replyHeadStart):
	case <-e.closing:
	}
	return true
}

// awaitRecord waits for the ledger to catch up with a job that has ended.
func (e *Engine) awaitRecord(ctx context.Context, id string) {
	e.mu.Lock()
	c := e.children[id]
	e.mu.Unlock()
	if c != nil {
		select {
		case <-c.recorded:
		case <-ctx.Done():
		}
	}
}

// streams is [spool.streams], which a command that has just ended in silence does not need.
func (e *Engine) streams(id string) (stdout, stderr storedStream, err error) {
	e.mu.Lock()
	c := e.children[id]
	silent := c != nil && c.silent
	e.mu.Unlock()
	if s := e.spool(id); silent {
		return storedStream{spool: s, name: stdoutName}, storedStream{spool: s, name: stderrName}, nil
	}
	return e.spool(id).streams()
}

// unrecorded returns the outcome of a job that is not in the ledger yet, or nil.
// With delivered, the ledger will note that too.
func (e *Engine) unrecorded(id string, delivered bool) *Outcome {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.children[id]
	if c == nil || c.outcome == nil {
		return nil
	}
	c.delivered = c.delivered || delivered
	return c.outcome
}
