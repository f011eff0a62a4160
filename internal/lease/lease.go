// Package lease keeps writers apart across processes. The writer lock, the guard
// that outlasts a crash, a checkpoint's fence and a claim on paths are all rows of one table.
package lease

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/platform/proc"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/workspace"
)

// Leases is one process's way to the leases of a state directory.
type Leases struct {
	Recorder *telemetry.Recorder

	dir    string
	work   workspace.Work
	ledger *store.Ledger
	jobs   *job.Engine
	drain  func(ctx context.Context, dir string) error
	// admitted holds the tokens of the leases that this process may write under.
	admitted sync.Map
	// claimed says that this process has made a claim.
	claimed atomic.Bool
}

// New takes drain, which returns once the writes to a folder that are under way have ended.
func New(stateDir string, ledger *store.Ledger, jobs *job.Engine, drain func(ctx context.Context, dir string) error) *Leases {
	return &Leases{dir: filepath.Join(stateDir, "leases"), work: workspace.WorkOf(stateDir), ledger: ledger, jobs: jobs, drain: drain}
}

// Request asks to be the only writer of a folder.
type Request struct {
	// Dir need not exist yet.
	Dir string
	// Holder is the task that other writers are told of.
	Holder string
	// Job is the id of a job that is about to start. Without one, the lease ends with this process at the latest.
	Job       string
	CallID    string
	Authority policy.Authority
}

// Held is a lease that this process has taken.
type Held struct {
	Token    int64
	leases   *Leases
	lifeline *os.File
}

// Take fails with the error of [Leases.Check] if the folder is not free.
func (l *Leases) Take(ctx context.Context, r Request) (*Held, error) {
	if err := l.Check(ctx, r.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, fault.FromOS(err, "the state directory")
	}
	held := &Held{leases: l}
	err := l.edit(ctx, false, func(e *edit) (err error) {
		for _, other := range e.Present {
			if l.blocks(other, r.Dir) && !l.apart(r.Dir, other.Path) {
				return busy(other)
			}
		}
		if held.Token, err = e.add(store.Lease{Path: r.Dir, Holder: r.Holder, Job: r.Job, CallID: r.CallID, Authority: r.Authority}); err != nil {
			return err
		}
		// Before the commit, so that nobody takes the lease for abandoned. One that never committed may have left its file.
		_ = os.Remove(l.lifeline(held.Token))
		held.lifeline, err = proc.NewLifeline(l.lifeline(held.Token))
		return err
	})
	if err != nil {
		_ = held.lifeline.Close() // It may be nil.
		return nil, err
	}
	if err := l.drain(ctx, r.Dir); err != nil {
		held.Release(ctx)
		return nil, err
	}
	return held, nil
}

// Admit lets this process go on writing under the lease, for a worker whose tools it serves.
func (h *Held) Admit() { h.leases.admitted.Store(h.Token, true) }

// HandOver leaves the lease to its job, which has started. It ends once that is shown to have stopped.
func (h *Held) HandOver(ctx context.Context) {
	// Without the note, the job holds the lease all the same, for as long as it is on record.
	_ = h.leases.edit(context.WithoutCancel(ctx), false, func(e *edit) error { return e.HandOver(h.Token) })
	h.letGo()
}

// Release ends a lease that was not handed over.
func (h *Held) Release(ctx context.Context) {
	_ = h.leases.drop(context.WithoutCancel(ctx), h.Token, released) // Without its lifeline, the next writer drops it.
	h.letGo()
}

func (h *Held) letGo() {
	_ = h.lifeline.Close()
	_ = os.Remove(h.lifeline.Name()) // One that stays is not held.
}

func (l *Leases) lifeline(token int64) string {
	return filepath.Join(l.dir, strconv.FormatInt(token, 10))
}

func (l *Leases) drop(ctx context.Context, token int64, why string) error {
	err := l.edit(ctx, false, func(e *edit) error { return e.drop(token, why) })
	if err == nil {
		_ = os.Remove(l.lifeline(token)) // No token is used twice.
	}
	return err
}

// Check refuses a write at or above a leased folder: with workspace_busy while its holder runs, and with
// recovery_required while that is in doubt. It ends the leases on the way whose holders have stopped.
func (l *Leases) Check(ctx context.Context, abs string) error { return l.checker(ctx)(abs) }

// Checker is Check for the many paths of one operation. It reads the ledger once.
func (l *Leases) Checker() func(abs string) error { return l.checker(context.Background()) }

func (l *Leases) checker(ctx context.Context) func(abs string) error {
	all := sync.OnceValues(func() ([]store.Lease, error) {
		// Take makes the folder first, so whoever has never delegated is spared the query.
		if _, err := os.Lstat(l.dir); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return l.ledger.Leases(ctx, false)
	})
	verdicts := map[int64]error{}
	return func(abs string) error {
		leases, err := all()
		for _, lease := range leases {
			if _, own := l.admitted.Load(lease.Token); own || !l.blocks(lease, abs) {
				continue
			}
			if _, known := verdicts[lease.Token]; !known {
				verdicts[lease.Token] = l.settle(ctx, lease)
			}
			if verdict := verdicts[lease.Token]; verdict != nil {
				return verdict
			}
		}
		return err
	}
}

// Settle ends a holder's leases if it has stopped, and otherwise fails as Check does.
func (l *Leases) Settle(ctx context.Context, holder string) error {
	leases, err := l.ledger.Leases(ctx, false)
	for _, lease := range leases {
		if err == nil && lease.Holder == holder {
			err = l.settle(ctx, lease)
		}
	}
	return err
}

// Revoke ends a holder's leases that no job stands behind, even while their process lives.
func (l *Leases) Revoke(ctx context.Context, holder string) error {
	leases, err := l.ledger.Leases(ctx, false)
	for _, lease := range leases {
		if err == nil && lease.Holder == holder && lease.Job == "" {
			err = l.drop(ctx, lease.Token, revoked)
		}
	}
	return err
}

func (l *Leases) settle(ctx context.Context, lease store.Lease) error {
	switch presence, why := l.presence(ctx, lease); presence {
	case job.Present:
		return busy(lease)
	case job.InDoubt:
		return fault.New(fault.Conflict, "recovery_required", "The agent of %s may still be changing these files: %s.", lease.Holder, why).
			WithHint("Call update_task with recover. If that changes nothing, ask the owner to end the agent and run `gangway lease clear %s`.", lease.Holder)
	default:
		return l.drop(ctx, lease.Token, telemetry.Stale)
	}
}

func (l *Leases) presence(ctx context.Context, lease store.Lease) (_ job.Presence, why string) {
	switch taking, err := proc.LifelineHeld(l.lifeline(lease.Token)); {
	case taking:
		return job.Present, ""
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return job.InDoubt, "its lock cannot be read"
	case lease.Job == "":
		return job.Gone, ""
	}
	presence, why := l.jobs.Presence(ctx, lease.Job)
	if presence == job.Unknown && lease.HandedOver {
		return job.InDoubt, why
	}
	return presence, why
}

func busy(lease store.Lease) error {
	return fault.New(fault.Conflict, "workspace_busy", "%s is at work on these files, so nothing else may change them. Reading works.", lease.Holder).
		WithHint("Wait for it with get_task, or cancel it with update_task.").WithRetry(true)
}

func (l *Leases) blocks(lease store.Lease, abs string) bool {
	return overlap(lease.Path, abs) && !l.apart(lease.Path, abs)
}

// apart is true of a worktree and a folder around the work folder, such as
// a home directory that is a workspace. No write there reaches the worktree.
func (l *Leases) apart(tree, abs string) bool {
	return holds(string(l.work), tree) && !holds(string(l.work), abs)
}

func overlap(a, b string) bool { return holds(a, b) || holds(b, a) }

// holds ignores case, as some file systems do.
func holds(dir, abs string) bool {
	_, inside := workspace.Within(policy.Fold(dir), policy.Fold(abs))
	return inside
}
