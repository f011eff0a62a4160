package task

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/lease"
	"gangway/internal/worktree"
)

const checkpointPrefix = "checkpoint"

// Purpose says what a checkpoint is for.
type Purpose string

// The purposes.
const (
	// ForResume saves the unfinished work of a blocked or failed task.
	ForResume Purpose = "resume"
	// ForReview pins the verified work of a completed one.
	ForReview Purpose = "review"
)

// Stage is how far a checkpoint got. Each is stored before the next begins.
type Stage string

// The stages.
const (
	// Prepared has a commit, and nothing that the user could notice.
	Prepared Stage = "prepared"
	// GitApplied has its ref, and in place its place on the branch.
	GitApplied Stage = "git_applied"
	// Finalized is part of a revision of the task.
	Finalized Stage = "finalized"
)

// Checkpoint is a task's work at one revision, as a commit that no later run changes.
type Checkpoint struct {
	ID      string  `json:"checkpoint_id"`
	TaskID  string  `json:"task_id"`
	Purpose Purpose `json:"purpose"`
	Stage   Stage   `json:"state"`
	// Revision is the task's as the checkpoint was asked for.
	Revision int `json:"revision"`
	// Base is the commit that the work began at.
	Base   string `json:"base_commit"`
	Commit string `json:"commit"`
	Ref    string `json:"ref"`
	// Branch is set if the commit is on the user's branch, or is to be.
	Branch string `json:"branch,omitempty"`
}

// LastCheckpoint is nil if the task has none.
func (t Task) LastCheckpoint() *Checkpoint {
	if len(t.Checkpoints) == 0 {
		return nil
	}
	return new(t.Checkpoints[len(t.Checkpoints)-1])
}

func (t Task) checkpointPending() bool {
	last := t.LastCheckpoint()
	return last != nil && last.Stage != Finalized
}

// restoration is the work with which a worktree that has gone is made again.
func (t Task) restoration() *worktree.Carried {
	last := t.LastCheckpoint()
	if last == nil || t.Rebase || t.Site.InPlace || t.Site.Base != last.Base {
		return t.Site.Carried
	}
	if _, err := os.Lstat(t.Site.Dir); !errors.Is(err, fs.ErrNotExist) {
		return t.Site.Carried
	}
	return &worktree.Carried{Commit: last.Commit}
}

// withLast is the task's checkpoints with another in the place of the last.
func (t Task) withLast(replacement ...Checkpoint) []Checkpoint {
	return slices.Concat(t.Checkpoints[:len(t.Checkpoints)-1], replacement)
}

// Checkpoint saves a stopped task's work. An empty purpose is the one that its status allows.
func (e *Engine) Checkpoint(ctx context.Context, by Actor, ref Ref, purpose Purpose) (Task, error) {
	return e.locked(ctx, by, Ref{ID: ref.ID}, func(t *Task) error {
		if purpose == "" {
			if purpose = ForResume; t.Status == Completed {
				purpose = ForReview
			}
		}
		last := t.LastCheckpoint()
		latest := last != nil && last.Purpose == purpose && last.Revision+1 == t.Revision
		if latest && ref.Revision == last.Revision {
			return nil // An earlier call has made it, or a crash has left that to whoever came next.
		}
		if err := cmp.Or(ref.check(*t), t.checkCheckpointable(purpose)); err != nil {
			return err
		}
		view, err := e.view(*t)
		if err != nil {
			return err
		}
		// Under this server's rules, from the base that the work began at.
		site, err := e.site(ctx, view, *t)
		if err = cmp.Or(err, checkWritable(view, *t, true)); err != nil {
			return err
		}
		site.Base, site.Branch = t.Site.Base, t.Site.Branch
		release, err := e.fence(ctx, by, *t)
		if err != nil {
			return err
		}
		defer release()
		if latest && e.stillHolds(ctx, site, *last) {
			return nil
		}
		c, err := e.prepareCheckpoint(ctx, *t, site, purpose)
		if err != nil {
			return err
		}
		t.Checkpoints = append(t.Checkpoints, c)
		if err := e.amend(ctx, t); err != nil {
			return err
		}
		return e.finishCheckpoint(context.WithoutCancel(ctx), by, t)
	})
}

func (t Task) checkCheckpointable(purpose Purpose) error {
	from := map[Purpose][]Status{ForResume: {Blocked, Failed}, ForReview: {Completed}}[purpose]
	switch {
	case t.Type != Implementation:
		return fault.New(fault.Conflict, "wrong_task_type", "A %s task has no work to save.", t.Type).WithHint("%s", t.NextStep())
	case !slices.Contains(from, t.Status):
		return fault.New(fault.Conflict, "invalid_checkpoint_state", "%s is %s, which rules out a %s checkpoint.", t.ID, t.Status, purpose).
			WithHint(`The purpose "resume" is for a blocked or failed task, and "review" for a completed one.`)
	case t.Assignment != nil:
		return t.unobserved()
	case t.Site == nil || !t.Prepared:
		return nothingToSave(t)
	}
	return t.checkNoMerge()
}

func nothingToSave(t Task) error {
	return fault.New(fault.Conflict, "checkpoint_nothing_to_save", "%s has changed nothing that git records.", t.ID).WithHint("%s", t.NextStep())
}

// fence keeps other writers from the task's files until release, or this process ends.
func (e *Engine) fence(ctx context.Context, by Actor, t Task) (release func(), err error) {
	held, err := e.Leases.Take(ctx, lease.Request{Dir: t.Site.Top(), Holder: t.ID, CallID: by.CallID, Authority: t.Authority})
	if err != nil {
		return nil, err
	}
	return func() { held.Release(ctx) }, nil
}

// stillHolds reports whether another checkpoint would only repeat one.
func (e *Engine) stillHolds(ctx context.Context, site worktree.Site, c Checkpoint) bool {
	if c.Purpose == ForReview {
		return true
	}
	now, err := site.Snapshot(ctx)
	if err != nil {
		return false
	}
	same, _ := site.Repo.SameFiles(ctx, now.Commit, c.Commit)
	return same
}

// prepareCheckpoint makes the commit, and changes nothing else.
func (e *Engine) prepareCheckpoint(ctx context.Context, t Task, site worktree.Site, purpose Purpose) (c Checkpoint, err error) {
	c = Checkpoint{ID: ident.New(checkpointPrefix), TaskID: t.ID, Purpose: purpose, Stage: Prepared, Revision: t.Revision, Base: site.Base, Ref: site.CheckpointRef(t.Revision)}
	head, err := site.Repo.Head(ctx)
	if err != nil {
		return c, err
	}
	uncommitted := site.InPlace && head == worktree.Head{Commit: site.Base, Branch: site.Branch}
	if purpose == ForReview && (t.MergedCommit != "" || site.InPlace && !uncommitted) {
		// The files have moved on, and the verified commit has not.
		c.Commit = cmp.Or(t.MergedCommit, t.VerifiedCommit)
		return c, nil
	}
	if c.Commit, err = snapshotFor(ctx, t, site, purpose); err != nil || !uncommitted || c.Commit == site.Base {
		return c, err
	}
	c.Branch = site.Branch
	c.Commit, err = site.ComposeCheckpoint(ctx, e.Settings.StateDir, c.Commit, t.commitMessage("Checkpoint: "))
	return c, err
}

func snapshotFor(ctx context.Context, t Task, site worktree.Site, purpose Purpose) (string, error) {
	if purpose == ForReview {
		now, err := site.Snapshot(ctx)
		if err != nil {
			return "", err
		}
		if same, err := site.Repo.SameFiles(ctx, now.Commit, t.VerifiedCommit); same || err != nil {
			return t.VerifiedCommit, err
		}
		return "", fault.New(fault.Conflict, "checkpoint_worktree_changed", "The files of %s have changed since they were verified.", t.ID).
			WithHint("Undo that, or resume the task so that they are verified again.")
	}
	if t.Rebase {
		if commit, err := site.WorkInTransit(ctx); commit != "" || err != nil {
			return commit, err
		}
	}
	verdict, err := site.Verify(ctx, worktree.Rules{Scope: t.Payload.Scope()})
	switch finding := verdict.Finding; {
	case err != nil:
		return "", err
	case finding != nil && len(verdict.Rejected) > 0:
		return "", fault.New(fault.Conflict, "checkpoint_scope_conflict", "%s", finding.Summary).
			WithHint("Undo those changes, or resume the task with a wider allowed_scope. Its work stays where it is.")
	case finding != nil:
		return "", fault.New(fault.Conflict, "checkpoint_provenance_mismatch", "%s", finding.Summary).
			WithHint("Remove the cause, or resume the task. Its work stays where it is.")
	case verdict.Commit == site.Base:
		return "", nothingToSave(t)
	}
	return verdict.Commit, nil
}

// settleCheckpoint finishes one that a crash has cut short. The caller holds the task's lock.
func (e *Engine) settleCheckpoint(ctx context.Context, t *Task) error {
	if !t.checkpointPending() {
		return nil
	}
	if c := t.LastCheckpoint(); c.Stage == Prepared && c.Branch != "" {
		release, err := e.fence(ctx, Actor{}, *t)
		if err != nil {
			return err
		}
		defer release()
	}
	err := e.finishCheckpoint(context.WithoutCancel(ctx), Actor{}, t)
	if err != nil && !t.checkpointPending() {
		e.Log.Warn("an interrupted checkpoint was given up", "task", t.ID, "error", err)
		return nil
	}
	return err
}

// finishCheckpoint takes the last checkpoint from any stage to the end. One
// that git refuses is given up, which loses nothing: the files stay as they are.
func (e *Engine) finishCheckpoint(ctx context.Context, by Actor, t *Task) error {
	c := *t.LastCheckpoint()
	if c.Stage == Prepared {
		err := e.applyCheckpoint(ctx, *t.Site, &c)
		if t.Checkpoints = t.withLast(c); err != nil {
			t.Checkpoints = t.withLast()
		}
		if err = cmp.Or(e.amend(ctx, t), err); err != nil {
			return err
		}
	}
	return e.advance(ctx, by, t, step{action: "checkpoint", from: []Status{Blocked, Failed, Completed}, apply: func(t *Task) error {
		c.Stage = Finalized
		t.Checkpoints = t.withLast(c)
		return nil
	}})
}

func (e *Engine) applyCheckpoint(ctx context.Context, site worktree.Site, c *Checkpoint) error {
	if err := site.Repo.Pin(ctx, c.Ref, c.Commit); err != nil {
		return err
	}
	if c.Branch != "" {
		advanced, err := site.Advance(ctx, e.Settings.StateDir, c.Commit)
		if err != nil {
			return err
		}
		if !advanced {
			c.Branch = ""
		}
	}
	c.Stage = GitApplied
	return nil
}
