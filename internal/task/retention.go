package task

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/lease"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/store"
	"gangway/internal/workspace"
	"gangway/internal/worktree"
)

const (
	pruneEvery = time.Hour
	// pruneBudget bounds the share of a call that goes to pruning. The next call goes on.
	pruneBudget = 2 * time.Second
)

// pruneIfDue drops the finished tasks that have expired, unless they hold unmerged work.
func (e *Engine) pruneIfDue(ctx context.Context) {
	retention := time.Duration(e.Settings.Agents.RetentionSeconds) * time.Second
	every, stamp := min(pruneEvery, retention), e.dir("pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < every {
		return
	}
	// A caller who leaves, as one who closes a page does, must not put pruning off for another hour.
	ctx = context.WithoutCancel(ctx)
	all, err := e.stored(ctx)
	awaited, residents := map[string]bool{}, map[string]int{}
	for _, t := range all {
		residents[t.HomeOf]++
		for _, id := range t.DependsOn {
			awaited[id] = awaited[id] || t.open() || t.Status == Failed
		}
	}
	began := time.Now()
	for _, t := range all {
		finished := slices.Contains([]Status{Completed, Failed, Cancelled, Closed}, t.Status)
		if !finished || awaited[t.ID] || time.Since(t.UpdatedAt) < retention || time.Since(t.KeptAt) < every {
			continue
		}
		if time.Since(began) > pruneBudget {
			return
		}
		err = errors.Join(err, e.expire(ctx, t, residents))
	}
	if err != nil {
		e.Log.Warn("old tasks were not dropped", "error", err)
	}
	_ = os.WriteFile(stamp, nil, 0o600) // Before the first task there is no folder, and nothing to prune.
}

// expire takes residents, which counts the tasks that share each private home, and keeps it true.
func (e *Engine) expire(ctx context.Context, seen Task, residents map[string]int) error {
	_, err := e.hold(ctx, seen.ID, func(t *Task) error {
		if t.Revision != seen.Revision || t.Merge.UnderWay() || t.checkpointPending() {
			return nil
		}
		// Noted first, as a ledger that is too new refuses it, and then no file is touched.
		t.KeptAt = now()
		if err := e.amend(ctx, t); err != nil {
			return err
		}
		if e.dispose(ctx, t, false); t.Kept != "" {
			return e.amend(ctx, t)
		}
		residents[t.HomeOf]--
		return e.forget(ctx, *t, residents[t.HomeOf] == 0)
	})
	// Windows removes no lock that is held.
	if _, gone := e.Ledger.Task(ctx, seen.ID); errors.Is(gone, store.ErrNotFound) {
		return atomicfile.RemovePath(e.dir(seen.ID))
	}
	return err
}

// dispose removes the task's worktree unless work would be lost, and notes which it was.
func (e *Engine) dispose(ctx context.Context, t *Task, rescue bool) {
	if t.Worktree() == "" {
		return
	}
	disposal := worktree.Disposal{Rescue: rescue}
	if t.MergedCommit != "" {
		disposal.Merged = t.VerifiedCommit
	}
	// The verified commit is work too, whatever has become of the files.
	if t.AwaitsMerge() && !rescue {
		t.Kept = "Its verified change was not merged."
		return
	}
	held, err := e.Leases.Take(ctx, lease.Request{Dir: t.Site.Top(), Holder: t.ID, Authority: t.Authority})
	var removal worktree.Removal
	if err == nil {
		defer held.Release(ctx)
		removal, err = t.Site.Remove(ctx, disposal)
	}
	switch {
	case err != nil:
		t.Kept = fault.From(err).Message
	case removal.Kept != "":
		t.Kept = removal.Why
	default:
		t.Kept, t.Removed = "", true
	}
	t.RescuedTo = cmp.Or(removal.Rescued, t.RescuedTo)
}

// forget removes the row last, so that a crash leaves nothing without an owner but an empty lock.
func (e *Engine) forget(ctx context.Context, t Task, withHome bool) error {
	runs, err := e.runsOf(ctx, t)
	if err != nil {
		return err
	}
	work := workspace.WorkOf(e.Settings.StateDir)
	var folders []string
	for _, r := range runs {
		folders = append(folders, work.Run(r.ID))
	}
	if withHome {
		folders = append(folders, work.Home(t.HomeOf), e.dir(t.HomeOf+conversationSuffix))
	}
	if t.Site != nil {
		_ = t.Site.Forget(ctx) // The repository may be gone.
	}
	entries, _ := os.ReadDir(e.dir(t.ID)) // What this misses goes with the lock.
	for _, entry := range entries {
		if entry.Name() != lockName {
			folders = append(folders, filepath.Join(e.dir(t.ID), entry.Name()))
		}
	}
	for _, dir := range folders {
		if err := atomicfile.RemovePath(dir); err != nil {
			return err
		}
	}
	return e.Ledger.DropTask(ctx, t.ID)
}
