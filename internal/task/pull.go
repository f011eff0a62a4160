package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gangway/internal/clock"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/lease"
	"gangway/internal/platform/proc"
	"gangway/internal/run"
)

// Claim says which outside worker took a task. Resuming the task clears it.
//
// A claim is two runs with no agent: one prepares the tree, and one verifies
// it after the report. Between them the task is running, and no process is Gangway's.
type Claim struct {
	// ID names the lifeline, and is known as its own only to the process that claimed.
	ID      string    `json:"id"`
	Role    string    `json:"role"`
	Account string    `json:"account"`
	At      time.Time `json:"at"`
	// Outcome is what the worker says came of it, and is empty until it has reported.
	Outcome string          `json:"outcome,omitempty"`
	Report  json.RawMessage `json:"report,omitempty"`
	Blocker *run.Blocker    `json:"blocker,omitempty"`
}

// Claimed reports whether the task is with a worker that has yet to report.
func (t Task) Claimed() bool { return t.Status == Running && t.Claim != nil && t.Claim.Outcome == "" }

// Abandoned reports whether the process that claimed the task has ended without a report.
func (e *Engine) Abandoned(t Task) bool {
	if !t.Claimed() {
		return false
	}
	held, _ := proc.LifelineHeld(e.claimLifeline(t.ID, t.Claim.ID)) // One that is gone is not held.
	return !held
}

func (e *Engine) claimLifeline(taskID, claimID string) string {
	return filepath.Join(e.dir(taskID), "claim-"+claimID)
}

// Claimer is the pull side of one process, in one role.
type Claimer struct {
	*Engine
	Role string

	mu   sync.Mutex
	hold map[string]*holding
}

// holding is what a process keeps for a claim. The task's lock guards it.
type holding struct {
	lifeline *os.File
	lease    *lease.Held
}

// Claimer returns the pull side for the junior or the principal role.
func (e *Engine) Claimer(role string) *Claimer {
	return &Claimer{Engine: e, Role: role, hold: map[string]*holding{}}
}

func (c *Claimer) claims() Type {
	if c.Role == config.RolePrincipal {
		return Diagnosis
	}
	return Implementation
}

// holding is nil unless the task's latest claim is this caller's, in this process.
func (c *Claimer) holding(by Actor, t Task) *holding {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.Claim == nil || t.Claim.Account != by.Account {
		return nil
	}
	return c.hold[t.Claim.ID]
}

// Inspect returns a task that could be claimed now, with the Site that it would get.
func (c *Claimer) Inspect(ctx context.Context, by Actor, id string) (Task, error) {
	t, err := c.Get(ctx, by, id)
	if err != nil {
		return Task{}, err
	}
	m, err := c.admit(ctx, t)
	if err == nil && m.Site.Base == "" {
		head, headErr := m.Site.Repo.Head(ctx)
		m.Site.Base, m.Site.Branch, err = head.Commit, head.Branch, headErr
	}
	t.Site = &m.Site
	return t, err
}

// admit is the manifest of the run that prepares the task's tree.
func (c *Claimer) admit(ctx context.Context, t Task) (run.Manifest, error) {
	const another = "Take another with claim_next_task."
	switch {
	case t.Type != c.claims():
		return run.Manifest{}, fault.New(fault.Conflict, "wrong_task_type", "%s is of the type %s, which a %s does not claim.", t.ID, t.Type, c.Role).WithHint(another)
	case t.Status != Ready:
		return run.Manifest{}, fault.New(fault.Conflict, "illegal_transition", "%s is %s, and only a ready task can be claimed.", t.ID, t.Status).WithHint(another)
	}
	for _, id := range t.DependsOn {
		if other, err := c.reload(ctx, id); err != nil || other.Status != Completed && !other.delivered() {
			return run.Manifest{}, cmp.Or[error](err, fault.New(fault.Conflict, "dependency_pending", "%s waits for %s.", t.ID, id).WithHint(another).WithRetry(true))
		}
	}
	m, err := c.plan(ctx, t, t.Type == Implementation)
	m.PrepareOnly = true
	return m, err
}

// Claim takes a ready task, and starts to prepare its tree. Of several that try, one succeeds.
func (c *Claimer) Claim(ctx context.Context, by Actor, ref Ref) (Task, error) {
	return c.locked(ctx, by, Ref{ID: ref.ID}, func(t *Task) error {
		// Before the revision is checked, which the first call has outdated.
		if t.Claimed() && c.holding(by, *t) != nil {
			return nil
		}
		return c.take(ctx, by, ref, t)
	})
}

func (c *Claimer) take(ctx context.Context, by Actor, ref Ref, t *Task) error {
	if err := ref.check(*t); err != nil {
		return err
	}
	m, err := c.admit(ctx, *t)
	if err != nil {
		return err
	}
	claim := &Claim{ID: rand.Text(), Role: c.Role, Account: by.Account, At: now()}
	lifeline, err := proc.NewLifeline(c.claimLifeline(t.ID, claim.ID))
	if err != nil {
		return fault.FromOS(err, "the state directory")
	}
	err = c.launch(ctx, by, t, m, step{action: "claim", from: []Status{Ready}, to: Running, apply: func(t *Task) error {
		t.Claim = claim
		return nil
	}})
	if err != nil {
		_ = lifeline.Close()
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hold[claim.ID] = &holding{lifeline: lifeline}
	return nil
}

// ClaimNext takes the oldest task that can be claimed. If none can, it says what kept the oldest from it.
func (c *Claimer) ClaimNext(ctx context.Context, by Actor) (Task, error) {
	ready, _, err := c.List(ctx, Query{Statuses: []Status{Ready}, Visible: func(t Task) bool {
		return t.Type == c.claims() && c.Workspaces.Covers(by.Caller, t.Authority)
	}})
	if err != nil {
		return Task{}, err
	}
	for _, candidate := range slices.Backward(ready) {
		t, refusal := c.locked(ctx, by, Ref{ID: candidate.ID}, func(t *Task) error { return c.take(ctx, by, Ref{}, t) })
		if refusal == nil || ctx.Err() != nil {
			return t, refusal
		}
		if !slices.Contains([]string{"illegal_transition", "dependency_pending", "workspace_not_served"}, fault.From(refusal).Details.Reason) {
			err = cmp.Or(err, refusal)
		}
	}
	return Task{}, cmp.Or[error](err, fault.New(fault.NotFound, "no_pending_task", "No %s task is ready.", c.claims()).
		WithHint("Try again once the owner has created one.").WithRetry(true))
}

// Await returns one of the caller's own tasks, once Gangway has prepared or verified its tree, or after patience.
func (c *Claimer) Await(ctx context.Context, by Actor, id string, patience time.Duration) (Task, error) {
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	ctx = context.WithoutCancel(ctx)
	t, err := c.Get(ctx, by, id)
	if err == nil && c.holding(by, t) == nil {
		return Task{}, notAssigned(t)
	}
	for err == nil && t.hasLiveRun() && waiting.Err() == nil {
		if _, err := c.Runner.Wait(waiting, t.ref()); err != nil {
			_ = clock.Sleep(waiting, lookEvery) // Looking again meets the error, if it lasts.
		}
		t, err = c.reload(ctx, id)
	}
	if err != nil || t.Isolation != InPlace {
		return t, err
	}
	return c.locked(ctx, by, Ref{ID: id}, func(t *Task) error { return c.fence(ctx, by, *t) })
}

// fence keeps other writers out of a workspace while the caller works there in place.
func (c *Claimer) fence(ctx context.Context, by Actor, t Task) (err error) {
	h := c.holding(by, t)
	if h == nil || h.lease != nil || !t.Claimed() || t.hasLiveRun() || t.Isolation != InPlace {
		return nil
	}
	if h.lease, err = c.Leases.Take(ctx, lease.Request{Dir: t.Site.Top(), Holder: t.ID, CallID: by.CallID, Authority: t.Authority}); err == nil {
		h.lease.Admit()
	}
	return err
}

func notAssigned(t Task) error {
	return fault.New(fault.AuthorizationDenied, "not_assigned", "%s is not claimed by this server.", t.ID).
		WithHint("Claim a task first. If you claimed it before a restart, ask the owner to recover and resume it.")
}

// finishClaimed takes in the outcome of one of a claim's runs. The caller holds the task's lock.
func (e *Engine) finishClaimed(ctx context.Context, t *Task) error {
	if t.Claimed() && t.Run.Status == run.Completed {
		// The tree is ready, which is no result of the task's.
		t.Evidence, t.VerifiedCommit = nil, ""
		rows, err := t.rows()
		if err == nil {
			err = e.Ledger.AmendTaskRun(context.WithoutCancel(ctx), rows.RunID, rows.Run)
		}
		return cmp.Or(err, e.amend(ctx, t))
	}
	return e.advance(ctx, Actor{}, t, step{action: "finish", from: []Status{Running}, to: Status(t.Run.Status.OfTask()), apply: func(t *Task) error {
		// Unless Gangway found something of its own, the worker's account of why it stopped stands.
		if t.Run.Outcome.ErrorCode == "worker_blocked" && t.Claim.Blocker != nil {
			t.Blocker, t.Status = t.Claim.Blocker, Status(t.Claim.Outcome)
		}
		return nil
	}})
}
