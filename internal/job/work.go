package job

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gangway/internal/confine"
	"gangway/internal/ident"
)

// Work takes the place of a job's steps: a function of this binary that runs in the supervisor.
type Work struct {
	// Kind names the function among those that [Supervise] is given.
	Kind    string          `json:"kind"`
	Payload json.RawMessage `json:"payload,omitempty"`
	// Secrets reach the supervisor through a pipe, and are never stored.
	Secrets []byte `json:"-"`
	// Policies are the sandboxes that the work may start programs in. The
	// first gives the job its sandbox's name. A nil one confines nothing.
	Policies []*confine.Policy `json:"policies,omitempty"`
	// Slots is how many jobs of this kind may be past [Shop.AwaitSlot] at once. With none there is no limit.
	Slots int `json:"-"`
	// Waits says that the work has something else to wait for first. So it takes
	// its place in the line when it asks for a slot, and not as it is accepted.
	Waits bool `json:"-"`
}

// WorkFunc does a job's work, and keeps its own results. It returns a final
// status, and a reason for any but success. When ctx ends, [Stopped] says why.
type WorkFunc func(ctx context.Context, shop *Shop) (Status, Reason)

// UnknownWork is the reason of a job whose kind this binary lacks.
const UnknownWork Reason = "unknown_work"

// NewID is for a caller who must record a job's id before it starts the job.
func NewID() string { return ident.New(idPrefix) }

// Stopped is how a job ends whose context has ended: cancelled, or interrupted by a signal.
func Stopped(ctx context.Context) (Status, Reason) {
	outcome := stopped(ctx)
	return outcome.Status, outcome.Reason
}

// Shop is what a supervisor offers its [WorkFunc].
type Shop struct {
	s *supervisor
	// handler is set when serving is closed.
	handler Handler
	serving chan struct{}

	// mu is held while a process starts or ends.
	mu     sync.Mutex
	guards map[int]*confine.Guard
	// guard is that of the latest process, until it has swept.
	guard     *confine.Guard
	running   *Process
	findings  confine.Findings
	survivors int
}

func newShop(s *supervisor) *Shop {
	return &Shop{s: s, serving: make(chan struct{}), guards: map[int]*confine.Guard{}}
}

// JobID names the job.
func (w *Shop) JobID() string { return w.s.manifest.ID }

// StateDir is the state directory that the job belongs to.
func (w *Shop) StateDir() string { return filepath.Dir(w.s.spool.jobsDir()) }

// Work is what the job was started with, secrets included.
func (w *Shop) Work() Work { return *w.s.manifest.Work }

// AwaitSlot returns once the job may run. It fails if ctx ends, or the queue cannot be used.
func (w *Shop) AwaitSlot(ctx context.Context) error {
	failure, admitted := w.s.awaitSlot(ctx)
	switch {
	case admitted:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return errors.New(failure.Cause)
}

// LeaveSlot lets another job run until the next [Shop.AwaitSlot].
func (w *Shop) LeaveSlot() {
	w.s.queue().leave(w.JobID())
	w.s.progress.Status, w.s.progress.Reason = Queued, DependencyWait
	w.s.publish()
}

func (w *Shop) run(ctx context.Context, kinds map[string]WorkFunc) Outcome {
	work, known := kinds[w.Work().Kind]
	if !known {
		return Outcome{Status: Failed, Reason: UnknownWork}
	}
	status, reason := work(ctx, w)
	w.s.progress.Survivors = w.Clear().Survivors
	for _, guard := range w.guards {
		guard.Close()
	}
	return Outcome{Status: status, Reason: reason}
}

func (w *Work) complete() bool {
	return w.Kind != "" && strings.Trim(w.Kind, "abcdefghijklmnopqrstuvwxyz_") == ""
}

func (w *Work) sandbox() string {
	if len(w.Policies) == 0 {
		return NoSandbox
	}
	return w.Policies[0].Name()
}

// guardDir is where the guard of one of a work's policies leaves what its successor needs.
func (s spool) guardDir(policy int) string { return s.path("guard." + strconv.Itoa(policy)) }

// sweepAfter does for a dead supervisor what it would have done when its processes ended.
func (s spool) sweepAfter(m manifest) confine.Findings {
	if m.Work == nil {
		return m.Policy.Guard(string(s)).Finish()
	}
	var all confine.Findings
	for i, policy := range m.Work.Policies {
		guard := policy.Guard(s.guardDir(i))
		all = joined(all, guard.Finish())
		guard.Close()
	}
	return all
}

func joined(a, b confine.Findings) confine.Findings {
	a.SetAside = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.SetAside, b.SetAside))))
	a.Unchecked = a.Unchecked || b.Unchecked
	return a
}
