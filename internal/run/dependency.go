package run

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/clock"
)

// standingPause is how often a queued run looks at its dependencies.
const standingPause = 100 * time.Millisecond

// origin is what a task's tree started from. Each run with a tree leaves it beside the standing.
type origin struct {
	Base     string   `json:"base"`
	Includes []string `json:"includes,omitempty"`
}

func originPath(stateDir, taskID string) string {
	return filepath.Join(TaskDir(stateDir, taskID), "origin")
}

// dependency is a task that has completed and is not merged. Its change is that from base to commit.
type dependency struct{ task, base, commit string }

// roll is one look at the dependencies of a run.
type roll struct {
	stateDir      string
	seen, waiting []string
	// unmerged has each task after those that it builds on.
	unmerged []dependency
}

func (l *roll) call(ids []string) error {
	for _, id := range ids {
		if slices.Contains(l.seen, id) {
			continue
		}
		l.seen = append(l.seen, id)
		standing, _ := ReadStanding(l.stateDir, id) // A server writes a damaged one anew.
		switch {
		case standing.hopeless():
			return stop(Blocked, "dependency_failed", ReasonExternalDependency, "It depends on %s, which is %s and was not merged.", id, standing.Status).
				needs("Complete that task and resume this one, or create one without the dependency.")
		case !standing.Met():
			l.waiting = append(l.waiting, id)
		case !standing.Merged && standing.VerifiedCommit != "":
			from, err := readRecord[origin](originPath(l.stateDir, id))
			if err != nil {
				return damaged(err)
			}
			if err := l.call(from.Includes); err != nil {
				return err
			}
			l.unmerged = append(l.unmerged, dependency{id, from.Base, standing.VerifiedCommit})
		}
	}
	return nil
}

// awaitTurn returns when the run holds a slot and its dependencies are met, with those that are not merged.
func (r *runner) awaitTurn(ctx context.Context) ([]dependency, error) {
	for admitted := false; ; {
		look := roll{stateDir: r.shop.StateDir()}
		switch err := look.call(r.DependsOn); {
		case err != nil:
			return nil, err
		case len(look.waiting) > 0:
			// One may have been resumed during the wait for a slot, and need that slot.
			if admitted {
				r.shop.LeaveSlot()
			}
			admitted = false
		case admitted:
			return look.unmerged, nil
		default:
			r.board.update(func(p *Progress) { p.Phase, p.WaitingFor = phaseSlot, nil })
			if err := r.shop.AwaitSlot(ctx); err != nil {
				return nil, err
			}
			admitted = true
			continue
		}
		if !slices.Equal(look.waiting, r.board.now().WaitingFor) {
			r.board.update(func(p *Progress) { p.Phase, p.WaitingFor = phaseDependencies, look.waiting })
		}
		if err := clock.Sleep(ctx, standingPause); err != nil {
			return nil, err
		}
	}
}

// chooseBase gives a new site HEAD and the unmerged dependencies, and returns those that added something.
func (r *runner) chooseBase(ctx context.Context, unmerged []dependency) (includes []string, err error) {
	head, err := r.Site.Repo.Head(ctx)
	if err != nil {
		return nil, err
	}
	r.Site.Base, r.Site.Branch = head.Commit, head.Branch
	for _, d := range unmerged {
		combined, err := r.Site.Repo.Combine(ctx, string(r.folder), d.base, r.Site.Base, d.commit)
		switch {
		case err != nil:
			return nil, err
		case len(combined.Conflicts) > 0:
			return nil, stop(Blocked, "dependency_conflict", ReasonRepositoryDiverged, "The change of %s conflicts with the branch or another dependency, in %s.",
				d.task, strings.Join(combined.Conflicts, ", ")).needs("Merge the dependencies, then resume this task.")
		case combined.Commit == r.Site.Base:
		case r.Site.InPlace:
			return nil, stop(Blocked, "dependency_not_merged", ReasonExternalDependency, "It works in place, and %s is not merged.", d.task).
				needs("Merge that task, then resume this one.")
		default:
			r.Site.Base, includes = combined.Commit, append(includes, d.task)
		}
	}
	return includes, nil
}
