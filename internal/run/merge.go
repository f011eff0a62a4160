package run

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/worktree"
)

// MergeKind names [MergeWork] among a supervisor's functions.
const MergeKind = "merge"

// MergeOrder is all that a merge is to do. It holds no secret.
type MergeOrder struct {
	TaskID    string           `json:"task_id"`
	JobID     string           `json:"job_id"`
	CallID    string           `json:"call_id"`
	Authority policy.Authority `json:"authority"`
	// The change is that from the site's base to Commit.
	Site    worktree.Site `json:"site"`
	Commit  string        `json:"commit"`
	Message string        `json:"message"`
	Setup   *Command      `json:"setup,omitempty"`
	Checks  []Command     `json:"checks,omitempty"`
	// Forbidden is the task's forbidden scope.
	Forbidden []string `json:"forbidden,omitempty"`
}

// MergeStatus is how far a merge got.
type MergeStatus string

// The statuses of a merge. The last three are final.
const (
	MergeQueued      MergeStatus = "queued"
	MergeChecking    MergeStatus = "checking"
	MergeLanding     MergeStatus = "landing"
	MergeDone        MergeStatus = "merged"
	MergeFailed      MergeStatus = "failed"
	MergeInterrupted MergeStatus = "interrupted"
)

// The reasons of a failed merge that only more work on the task can remove.
const (
	mergeConflict    = "merge_conflict"
	mergeCheckFailed = "merge_check_failed"
	mergeOutOfScope  = "scope_violation"
)

// Merge is one attempt to bring a task's change onto the user's branch.
type Merge struct {
	JobID  string      `json:"job_id"`
	Status MergeStatus `json:"status"`
	Branch string      `json:"branch,omitempty"`
	// Commit is recorded before it lands, so that the branch can show whether it did.
	Commit string `json:"commit,omitempty"`
	// Checks are those that ran on the combined result.
	Checks []CheckResult `json:"checks,omitempty"`
	Error  *fault.Error  `json:"error,omitempty"`
}

// UnderWay is false for a nil merge.
func (m *Merge) UnderWay() bool {
	return m != nil && m.Status != MergeDone && m.Status != MergeFailed && m.Status != MergeInterrupted
}

// NeedsWork reports whether the change does not fit the branch as that stood.
func (m *Merge) NeedsWork() bool {
	return m != nil && m.Error != nil && slices.Contains([]string{mergeConflict, mergeCheckFailed, mergeOutOfScope}, m.Error.Details.Reason)
}

func mergePath(stateDir, taskID string) string {
	return filepath.Join(TaskDir(stateDir, taskID), "merge.json")
}

// StartMerge hands a merge to a supervisor. sandbox is that of the site's [worktree.Site.Trial].
func (e *Engine) StartMerge(ctx context.Context, o MergeOrder, sandbox *confine.Policy) error {
	work := &job.Work{Kind: MergeKind, Policies: []*confine.Policy{sandbox}, Secrets: joinEnv(Environment(e.Jobs.Confiner))}
	work.Payload, _ = json.Marshal(o) // It holds only text and numbers.
	_, _, err := e.Jobs.Start(ctx, job.Request{ID: o.JobID, CallID: o.CallID, TaskID: o.TaskID, Authority: o.Authority, Label: "merge of " + o.TaskID, Work: work})
	return err
}

// MergeState returns a merge as it stands now, and is final only once its job has ended.
// It concludes one whose supervisor has died. The caller keeps others from doing so, and from starting one.
func (e *Engine) MergeState(ctx context.Context, taskID, jobID string, site worktree.Site) (Merge, error) {
	j, err := e.Jobs.Get(ctx, jobID)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return Merge{}, err
	}
	ended := err != nil || j.Status.Final()
	m, err := readRecord[Merge](mergePath(e.StateDir, taskID))
	if fault.Is(err, fault.Unavailable) {
		return Merge{}, err
	}
	if err != nil || m.JobID != jobID {
		m = Merge{JobID: jobID, Status: MergeQueued}
	}
	switch {
	case !ended && !m.UnderWay():
		return Merge{JobID: jobID, Status: MergeLanding}, nil
	case !ended || !m.UnderWay():
		return m, nil
	}
	return e.concludeMerge(context.WithoutCancel(ctx), m, site), nil
}

func (e *Engine) concludeMerge(ctx context.Context, m Merge, site worktree.Site) Merge {
	_ = site.Trial().Discard(ctx) // The next merge tries again.
	target, err := site.Repo.Target(ctx, e.StateDir)
	if err == nil {
		err = target.Settle(ctx)
	}
	landed := false
	if err == nil && m.Commit != "" {
		landed, err = target.Holds(ctx, m.Branch, m.Commit)
	}
	switch {
	case landed:
		m.Status = MergeDone
		return m
	case err == nil:
		err = mergeInterrupted()
	case m.Commit != "" && !fault.From(err).SideEffectsStarted:
		err = fault.New(fault.Conflict, "merge_unsettled", "The merge was cut short, and it is not known yet whether it was made: %s", fault.From(err).Message).
			WithHint("Remove the cause, then call merge_task again.").AfterSideEffects()
	}
	return Merge{JobID: m.JobID, Status: MergeInterrupted, Error: fault.From(err)}
}

func mergeInterrupted() *fault.Error {
	return fault.New(fault.Unavailable, "merge_interrupted", "The merge was stopped before it was made, and nothing of it is left.").
		WithHint("Call merge_task again.")
}
