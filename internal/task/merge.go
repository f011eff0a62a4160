package task

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/run"
)

const maxSubjectRunes = 72

// Asker is who began a step, for the receipt that another call may write.
type Asker struct {
	Account string `json:"account,omitempty"`
	CallID  string `json:"call_id"`
}

func (a Asker) actor() Actor {
	return Actor{Caller: policy.Caller{Account: a.Account}, CallID: a.CallID}
}

// Merge brings a task's verified change onto the user's branch. It returns the task
// once that is done, or after patience with the merge under way. It may be repeated.
func (e *Engine) Merge(ctx context.Context, by Actor, ref Ref, patience time.Duration) (Task, error) {
	t, err := e.locked(ctx, by, Ref{ID: ref.ID}, func(t *Task) error {
		// Before the revision is checked, which the first call has outdated.
		if t.MergedCommit != "" {
			return e.clearAfterMerge(ctx, t)
		}
		if err := ref.check(*t); err != nil || t.Merge.UnderWay() {
			return err
		}
		return e.startMerge(ctx, by, t)
	})
	if err == nil {
		t, err = e.awaitMerge(ctx, t, patience)
	}
	if err == nil && t.Merge != nil && t.Merge.Error != nil {
		return Task{}, t.Merge.Error
	}
	return t, err
}

func (e *Engine) awaitMerge(ctx context.Context, t Task, patience time.Duration) (Task, error) {
	if !t.Merge.UnderWay() {
		return t, nil
	}
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	if j, err := e.Jobs.Get(waiting, t.Merge.JobID); err == nil {
		_, _ = e.Jobs.Wait(waiting, j) // Looking again meets the error, if it lasts.
	}
	return e.reload(context.WithoutCancel(ctx), t.ID)
}

func (e *Engine) startMerge(ctx context.Context, by Actor, t *Task) error {
	order, err := e.planMerge(ctx, by, *t)
	if err != nil {
		return err
	}
	sandbox, err := e.Confiner.FreezeWorker(ctx, t.Authority, checksSandbox(order.Site.Trial()))
	if err != nil {
		return err
	}
	held, err := e.Leases.Take(ctx, lease.Request{Dir: order.Site.Dir, Holder: t.ID, Job: order.JobID, CallID: by.CallID, Authority: t.Authority})
	if err != nil {
		return err
	}
	ctx, earlier := context.WithoutCancel(ctx), t.Merge
	t.Merge, t.MergeAsker = &run.Merge{JobID: order.JobID, Status: run.MergeQueued}, Asker{by.Account, by.CallID}
	// The record comes before the look at the leases, and an in-place run takes its lease before it looks at the records.
	if err = e.amend(ctx, t); err == nil {
		err = e.Leases.Check(ctx, t.Authority.Workspace)
	}
	if err == nil {
		err = e.Runner.StartMerge(ctx, order, sandbox)
	}
	if err != nil {
		held.Release(ctx)
		t.Merge = earlier
		_ = e.amend(ctx, t) // A record without a job counts as interrupted.
		return err
	}
	held.HandOver(ctx)
	return nil
}

// planMerge refuses a merge that could not start now, and changes nothing.
func (e *Engine) planMerge(ctx context.Context, by Actor, t Task) (run.MergeOrder, error) {
	if err := cmp.Or(t.allows("merge", Completed), t.checkMergeable(), e.checkIncluded(ctx, t)); err != nil {
		return run.MergeOrder{}, err
	}
	view, err := e.view(t)
	if err != nil {
		return run.MergeOrder{}, err
	}
	if err := cmp.Or(e.checkRegistered(t.Payload.Checks), checkWritable(view, t, true)); err != nil {
		return run.MergeOrder{}, err
	}
	site, err := e.site(ctx, view, t)
	site.Base = t.Site.Base
	return run.MergeOrder{
		TaskID: t.ID, JobID: job.NewID(), CallID: by.CallID, Authority: t.Authority,
		Site: site, Commit: t.VerifiedCommit, Message: t.commitMessage(""), Setup: e.setup(t), Checks: e.checks(t), Forbidden: t.Payload.ForbiddenScope,
	}, err
}

func (t Task) checkMergeable() error {
	switch {
	case t.AwaitsMerge():
		return nil
	case t.Assignment != nil:
		return t.unobserved()
	case t.Isolation == InPlace:
		return fault.New(fault.Conflict, "nothing_to_merge", "%s worked in place, so its changes are in the workspace already.", t.ID).
			WithHint(`Commit them with git_commit, or with update_task "checkpoint".`)
	}
	return fault.New(fault.Conflict, "nothing_to_merge", "%s changed nothing that git records.", t.ID).
		WithHint(`Read its result with read_task_output, and call update_task "close".`)
}

// checkIncluded refuses a change that was made on top of one which the branch lacks.
func (e *Engine) checkIncluded(ctx context.Context, t Task) error {
	for _, id := range t.Includes {
		other, err := e.reload(ctx, id)
		refusal := fault.New(fault.Conflict, "dependency_not_merged", "%s builds on %s, which is not merged.", t.ID, id)
		switch {
		case fault.Is(err, fault.NotFound), err == nil && other.delivered():
		case err != nil:
			return err
		case other.givenUp():
			return refusal.WithHint("That task is %s. Create a task that does without it.", other.Status)
		default:
			return refusal.WithHint("Merge that task first.")
		}
	}
	return nil
}

// commitMessage has the goal's first line for its subject. Little else of a prompt suits a history.
func (t Task) commitMessage(prefix string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(t.Payload.Goal), "\n")
	words := strings.FieldsFunc(prefix+line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	subject := []rune(strings.Join(words, " "))
	if len(subject) > maxSubjectRunes {
		subject = append(subject[:maxSubjectRunes-1], '…')
	}
	return fmt.Sprintf("%s\n\nGangway-Task: %s\n", cmp.Or(string(subject), "Merge a task"), t.ID)
}

// settleMerge brings a task up to date with its merge. The caller holds its lock.
func (e *Engine) settleMerge(ctx context.Context, t *Task) error {
	if !t.Merge.UnderWay() {
		return nil
	}
	state, err := e.Runner.MergeState(ctx, t.ID, t.Merge.JobID, *t.Site)
	if err != nil {
		return err
	}
	switch t.Merge = &state; {
	case state.UnderWay():
		return nil
	case state.Status != run.MergeDone:
		t.Rebase = t.Rebase || state.NeedsWork()
		return e.amend(ctx, t)
	}
	err = e.advance(ctx, t.MergeAsker.actor(), t, step{action: "merge", from: []Status{Completed}, apply: func(t *Task) error {
		t.MergedCommit, t.Rebase = state.Commit, false
		return nil
	}})
	if err != nil {
		return err
	}
	return e.clearAfterMerge(ctx, t)
}

func (e *Engine) clearAfterMerge(ctx context.Context, t *Task) error {
	if t.Worktree() == "" {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	_ = t.Site.ForgetCarried(ctx) // A ref too many does no harm.
	e.dispose(ctx, t, false)
	return e.amend(ctx, t)
}

// stopMerge ends a merge that is under way, unless it is too late. The caller holds the task's lock.
func (e *Engine) stopMerge(ctx context.Context, t *Task) error {
	if !t.Merge.UnderWay() {
		return nil
	}
	j, err := e.Jobs.Get(ctx, t.Merge.JobID)
	if err == nil {
		_, err = e.Jobs.Cancel(ctx, j)
	}
	return cmp.Or(err, e.settleMerge(ctx, t))
}

// checkNoMerge refuses to change a task while it is being merged.
func (t Task) checkNoMerge() error {
	if !t.Merge.UnderWay() {
		return nil
	}
	return fault.New(fault.Conflict, "merge_in_progress", "%s is being merged.", t.ID).WithHint("%s", t.mergeHint()).WithRetry(true)
}

// checkNoMergeInto refuses a writer who has just taken the lease on a working tree that a merge is about to change.
func (e *Engine) checkNoMergeInto(ctx context.Context, top string) error {
	completed, err := e.stored(ctx, Completed)
	for _, t := range completed {
		if !t.Merge.UnderWay() || t.Site.Repo.Top != top {
			continue
		}
		if t, _ = e.observe(ctx, t); t.Merge.UnderWay() {
			return fault.New(fault.Conflict, "workspace_busy", "%s is being merged into these files.", t.ID).
				WithHint("Wait for it with get_task, then send the call again.").WithRetry(true)
		}
	}
	return err
}

// mergeHint is empty unless the latest merge decides what to do next.
func (t Task) mergeHint() string {
	switch {
	case t.Merge.UnderWay():
		return "The merge goes on. Wait for it with merge_task or get_task."
	case t.Status == Completed && t.Merge != nil && t.Merge.Error != nil:
		return t.Merge.Error.Hint
	case t.MergedCommit != "" && t.Kept != "":
		return `The worktree has changes from after its verification, which were not merged. Take what you need, then call update_task "close" with discard.`
	}
	return ""
}

// mergeFeedback tells an agent why its work was not merged.
func (t Task) mergeFeedback() string {
	if !t.Merge.NeedsWork() {
		return ""
	}
	failure := t.Merge.Error
	return strings.TrimSpace(failure.Message + "\n" + strings.Join(failure.Details.Candidates, "\n") + run.CheckFeedback(t.Merge.Checks))
}
