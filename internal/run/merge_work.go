package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/ident"
	"gangway/internal/job"
	"gangway/internal/platform/filelock"
	"gangway/internal/worktree"
)

const (
	// maxMergeRounds bounds how often the checks start again because the branch has moved.
	maxMergeRounds = 10
	maxConflicts   = 50
)

// merger is a merge in its supervisor.
type merger struct {
	MergeOrder
	shop  *job.Shop
	state Merge
}

// MergeWork is a merge's job.WorkFunc.
func MergeWork(ctx context.Context, shop *job.Shop) (job.Status, job.Reason) {
	m := &merger{shop: shop}
	if json.Unmarshal(shop.Work().Payload, &m.MergeOrder) != nil {
		return job.Failed, manifestDamaged
	}
	status, reason, outcome := job.Succeeded, job.Reason(""), MergeDone
	if err := m.merge(ctx); err != nil {
		failure := fault.From(err)
		status, reason, outcome = job.Failed, job.Reason(failure.Details.Reason), MergeFailed
		if failure.SideEffectsStarted {
			return status, reason // As after a crash, the branch must tell.
		}
		if ctx.Err() != nil {
			status, reason = job.Stopped(ctx)
			failure, outcome = mergeInterrupted(), MergeInterrupted
		}
		m.state.Commit, m.state.Error = "", failure
	}
	if m.enter(outcome) != nil {
		return job.Failed, outcomeLost
	}
	return status, reason
}

func (m *merger) enter(status MergeStatus) error {
	m.state.JobID, m.state.Status = m.JobID, status
	if err := writeRecord(mergePath(m.shop.StateDir(), m.TaskID), m.state, true); err != nil {
		return unwritable(err)
	}
	return nil
}

func (m *merger) merge(ctx context.Context) error {
	if err := m.shop.AwaitSlot(ctx); err != nil {
		return err
	}
	release, err := m.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	for range maxMergeRounds {
		if err := m.round(ctx); !errors.Is(err, git.ErrBranchMoved) {
			return err
		}
	}
	return fault.New(fault.Conflict, "head_moved", "The branch moved during each of %d tries, so nothing was merged.", maxMergeRounds).
		WithHint("Call merge_task again when others have stopped committing.").WithRetry(true)
}

// awaitTurn keeps the merges of a working tree from outdating each other's checks. Other writers do not wait for it.
func (m *merger) awaitTurn(ctx context.Context) (release func(), err error) {
	dir := filepath.Join(m.shop.StateDir(), "landings")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, unwritable(err)
	}
	return filelock.Take(ctx, filepath.Join(dir, ident.Digest(m.Site.Repo.GitDir)+".turn"), filelock.Forever)
}

// round merges onto the branch as it stands.
func (m *merger) round(ctx context.Context) error {
	target, err := m.Site.Repo.Target(ctx, m.shop.StateDir())
	if err == nil {
		err = target.Settle(ctx)
	}
	if err != nil {
		return err
	}
	branch, tip, err := target.Tip(ctx)
	if err != nil {
		return err
	}
	m.state = Merge{Branch: branch}
	combined, err := m.Site.Repo.Combine(ctx, m.Site.Private, m.Site.Base, tip, m.Commit)
	switch {
	case err != nil:
		return err
	case len(combined.Conflicts) > 0:
		return fault.New(fault.Conflict, mergeConflict, "The task conflicts with branch %q in %d file(s), so nothing was merged.", branch, len(combined.Conflicts)).
			WithHint(`Call update_task "resume" with start: the agent gets the branch as it is now, with the conflicts marked.`).
			WithCandidates(combined.Conflicts[:min(len(combined.Conflicts), maxConflicts)]...)
	case combined.Commit == tip:
		m.state.Commit = tip // The branch has the change already.
		return nil
	}
	if err := m.checkForbidden(ctx, tip, combined.Commit); err != nil {
		return err
	}
	commit, err := target.Compose(ctx, combined.Tree, tip, m.Message)
	if err != nil {
		return err
	}
	if tip != m.Site.Base && len(m.Checks) > 0 {
		if err := m.recheck(ctx, target, tip, commit); err != nil {
			return err
		}
	}
	m.state.Commit = commit
	if err := m.enter(MergeLanding); err != nil {
		return err
	}
	return target.Land(ctx, branch, tip, commit)
}

// checkForbidden is needed because a change follows its file, wherever the branch has moved that.
func (m *merger) checkForbidden(ctx context.Context, tip, combined string) error {
	if len(m.Forbidden) == 0 || tip == m.Site.Base {
		return nil
	}
	names, err := m.Site.Repo.Changed(ctx, tip, combined)
	if names = slices.DeleteFunc(names, worktree.Scope{Forbidden: m.Forbidden}.Permits); err != nil || len(names) == 0 {
		return err
	}
	return fault.New(fault.Conflict, mergeOutOfScope, "The branch has moved %d changed file(s) to where the task may not write, so nothing was merged.", len(names)).
		WithHint(`Call update_task "resume" with start, and with another forbidden_scope if the change belongs there.`).
		WithCandidates(names[:min(len(names), maxConflicts)]...)
}

// recheck runs the task's checks on the very commit that is to land.
func (m *merger) recheck(ctx context.Context, target *git.Repo, tip, commit string) error {
	// Checks are slow, so what would stop the landing anyway comes first.
	if err := cmp.Or(target.CheckLanding(ctx, tip, commit), m.enter(MergeChecking)); err != nil {
		return err
	}
	trial := m.Site.Trial()
	trial.Base = commit
	defer func() { _ = trial.Discard(context.WithoutCancel(ctx)) }() // The next merge tries again.
	finding, err := m.runChecks(ctx, trial)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	blocker := CheckFailure(m.state.Checks)
	if blocker == nil && finding == nil {
		return nil
	}
	// A failure says nothing about a branch that has moved on since.
	if branch, now, err := target.Tip(ctx); err == nil && (branch != m.state.Branch || now != tip) {
		return git.ErrBranchMoved
	}
	if blocker == nil {
		return fault.New(fault.ExecutionFailed, finding.Code, "Nothing was merged. %s", finding.Summary).
			WithHint("Ask the owner for checks that change no tracked file.")
	}
	if blocker.Reason != ReasonTestFailure {
		return fault.New(fault.ExecutionFailed, "check_not_run", "Nothing was merged. %s", blocker.Summary).
			WithHint("Make the check able to run, and merge again.")
	}
	return fault.New(fault.Conflict, mergeCheckFailed, "The task fails together with branch %q as it is now, so nothing was merged. %s", m.state.Branch, blocker.Summary).
		WithHint(`The output is under merge.checks in get_task. Call update_task "resume" with start: the agent gets the combined files and that output.`)
}

func (m *merger) runChecks(ctx context.Context, trial worktree.Site) (*worktree.Finding, error) {
	if err := trial.Discard(ctx); err != nil {
		return nil, err
	}
	if _, err := trial.Create(ctx); err != nil {
		return nil, err
	}
	env := splitEnv(m.shop.Work().Secrets)
	checker := Checker{Shop: m.shop, Dir: trial.WorkDir(), Env: env,
		Scrub: NewScrubber(trial.WorkDir(), []string{trial.Dir, trial.Repo.Top, m.shop.StateDir()}, SecretsIn(env)...)}
	if m.Setup != nil {
		if result := checker.runOne(ctx, *m.Setup); result.Status != CheckPassed {
			m.state.Checks = []CheckResult{result}
			return nil, fault.New(fault.ExecutionFailed, "setup_failed", "The set-up command %s on the combined result, so nothing was merged.", result.verdict()).
				WithHint("The output is under merge in get_task. Remove the cause, and merge again.")
		}
	}
	if err := trial.Baseline(ctx); err != nil {
		return nil, err
	}
	untouched, err := trial.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return trial.Checking(ctx, untouched, func(bool) error {
		m.state.Checks = checker.Run(ctx, m.Checks)
		return nil
	})
}
