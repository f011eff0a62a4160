package run

import (
	"context"
	"strings"

	"gangway/internal/charset"
)

// prepare takes a run from its queue to a tree with a baseline.
func (r *runner) prepare(ctx context.Context) error {
	unmerged, err := r.awaitTurn(ctx)
	if err != nil {
		return err
	}
	r.enter(Running, phasePreparing)
	r.record("task.started", r.authoritative(r.board.now(), r.sandbox()))
	// A first run has none.
	from, _ := readRecord[origin](originPath(r.shop.StateDir(), r.TaskID))
	base := r.Site.Base
	if base == "" {
		if from.Includes, err = r.chooseBase(ctx, unmerged); err != nil {
			return err
		}
	}
	if r.Rebase {
		if r.Site, err = r.Site.Rebase(ctx); err != nil {
			return err
		}
		from.Includes = nil // A merge is tried only after theirs.
		r.tellOfRebase()
	}
	// Synced, and before there is a tree, so that none is ever without a record.
	if err := r.board.commit(func(p *Progress) { p.Site, p.Includes = &r.Site, from.Includes }, true); err != nil {
		return unwritable(err)
	}
	if r.Reported != nil && r.Site.Base == base {
		return nil // The tree is judged as its worker left it, with nothing mended or made anew.
	}
	created, err := r.Site.Create(ctx)
	if err != nil {
		return err
	}
	if created.Fresh {
		if r.Setup != nil && !r.Site.InPlace {
			r.enter(Running, phaseSetup)
			err = r.setUp(ctx)
		}
		if err == nil {
			err = r.Site.Baseline(ctx)
		}
	}
	if err == nil {
		err = r.Site.TakeCarried(ctx, created.Fresh)
	}
	if lacking := r.lackingPackages(); lacking != "" && err == nil && created.Fresh && len(r.Checks) > 0 {
		created.Warnings = append(created.Warnings, lacking)
	}
	r.board.update(func(p *Progress) { p.Prepared, p.Warnings = err == nil, created.Warnings })
	return err
}

// NeedPackages is what a task needs whose check failed in a tree without the workspace's installed packages.
// Resuming alone would not help, as checks never see what a worker installs.
const NeedPackages = "If the check needs those packages, ask the owner to provide them with setup or copy_in under [agents] in the configuration, " +
	"which a server reads as it starts. Then resume the task."

// lackingPackages is a sentence, or "" if the tree lacks none.
func (r *runner) lackingPackages() string {
	if names := r.Site.LackingPackages(); len(names) > 0 {
		return "Checks run without the workspace's " + strings.Join(names, " and ") + ", which git does not track."
	}
	return ""
}

func (r *runner) checker() Checker {
	return Checker{Shop: r.shop, Policy: checksPolicy, Dir: r.Site.WorkDir(), Env: r.env, Scrub: r.scrub}
}

func (r *runner) setUp(ctx context.Context) error {
	if r.Setup == nil {
		return nil
	}
	result := r.checker().runOne(ctx, *r.Setup)
	if result.Status == CheckPassed {
		return nil
	}
	summary := "The set-up command " + result.verdict() + ".\n" + charset.Tail(result.Output, maxSummaryBytes/2)
	return stop(Blocked, "setup_failed", ReasonValidationEnvironment, "%s", strings.TrimSpace(summary)).
		needs("Ask the owner to fix setup in the configuration, then resume the task.")
}
