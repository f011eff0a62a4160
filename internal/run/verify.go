package run

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"gangway/internal/confine"
	"gangway/internal/job"
	"gangway/internal/plainjson"
	"gangway/internal/worktree"
)

const (
	// inspectPatience bounds the look at a tree, which no cancellation cuts short.
	inspectPatience = 30 * time.Minute
	// maxListBytes is what each list of files may take in a reply.
	maxListBytes = 8 << 10
)

// verify records what the worker changed, whatever became of it. failure is why its work cannot complete, if that is known.
func (r *runner) verify(ctx context.Context, before job.Remains, failure *halt) *halt {
	after := r.shop.Clear()
	r.enter(Verifying, phaseInspecting)
	r.record("task.verifying", struct{}{})
	inspecting, cancel := context.WithTimeout(context.WithoutCancel(ctx), inspectPatience)
	defer cancel()
	verdict, err := r.Site.Verify(inspecting, r.Rules)
	if verdict.Finding == nil && r.refs != nil {
		verdict.Finding = r.Site.Repo.CheckRefs(inspecting, r.refs)
	}
	planted := slices.DeleteFunc(slices.Clone(after.SetAside), func(name string) bool { return slices.Contains(before.SetAside, name) })
	if err == nil && (verdict.Commit != "" || len(verdict.Rejected) > 0) {
		r.ended.Snapshot, r.ended.Evidence.RunnerObserved = verdict.Commit, r.observed(verdict, planted)
	}
	finding := objection(verdict.Finding, after, planted)
	if finding == nil && err == nil && failure == nil && ctx.Err() == nil {
		finding = r.unresolved(inspecting, verdict.Commit)
	}
	switch {
	case failure != nil && (failure.status != Blocked || finding == nil):
		return failure
	case failure != nil:
		// What Gangway saw weighs more than how the worker ended.
		finding.Summary += " " + failure.Summary
		return finding
	case finding != nil:
		return finding
	case err != nil:
		return haltOf(context.WithoutCancel(ctx), err)
	case ctx.Err() != nil || len(r.Checks) == 0:
		return haltOf(ctx, ctx.Err())
	}
	return r.check(ctx, verdict)
}

// noteRefs is for an agent in place whose sandbox, if any, cannot keep git's data from it.
func (r *runner) noteRefs(ctx context.Context) (err error) {
	if p := r.shop.Work().Policies[agentPolicy]; r.Site.InPlace && r.Brief != nil && (p == nil || !p.Backend.Pins()) {
		r.refs, err = r.Site.Repo.Refs(ctx)
	}
	return err
}

// observeLost records what a worker had changed when its supervisor died. Where it cannot, the diff still shows that.
func (m Manifest) observeLost(p Progress) *Observed {
	if !p.Prepared || p.Site == nil || m.PrepareOnly {
		return nil
	}
	// Other servers wait for the outcome meanwhile.
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience/2)
	defer cancel()
	verdict, err := p.Site.Verify(ctx, m.Rules)
	if err != nil || verdict.Commit == "" && len(verdict.Rejected) == 0 {
		return nil
	}
	r := &runner{Manifest: m, scrub: NewScrubber(p.Site.WorkDir(), nil, secretsOf(nil, m.Logins)...)}
	return r.observed(verdict, nil)
}

// objection is nil if nothing stands against the work.
func objection(finding *worktree.Finding, remains job.Remains, planted []string) *halt {
	switch {
	case remains.Survivors > 0:
		return stop(Blocked, "processes_survived", ReasonToolFailure, "%d process(es) of the run could not be ended, so its files may still change.", remains.Survivors).
			needs("Ask the owner to end them, then resume the task.")
	case finding != nil:
		return stop(Blocked, finding.Code, finding.Reason, "%s", finding.Summary).needs(resumeNeed)
	case len(planted) > 0:
		return stop(Blocked, "protected_path", ReasonScopeConflict, "The worker wrote files that programs obey unasked, and they were set aside: %s. The renamed files should be deleted.", strings.Join(planted, ", ")).
			needs(resumeNeed)
	case remains.Unchecked:
		return stop(Blocked, "protected_path", ReasonScopeConflict, "Gangway could not make sure that the worker left no protected file.").needs(resumeNeed)
	}
	return nil
}

func (r *runner) observed(verdict worktree.Verdict, planted []string) *Observed {
	o := &Observed{ChangedLines: verdict.ChangedLines, SetAside: planted, Checks: NotRun(r.Checks)}
	// Verification finds a planted file only under its new name.
	var files []string
	for _, name := range verdict.Changed {
		if file, wasSetAside := confine.PlantedAs(name); wasSetAside && len(planted) > 0 {
			files = append(files, file)
		}
	}
	withPlanted := func(names []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, files))))
	}
	o.ChangedFiles, o.ChangedCount = r.listed(withPlanted(verdict.Changed), maxListBytes)
	o.RejectedFiles, o.RejectedCount = r.listed(withPlanted(verdict.Rejected), maxListBytes/2)
	o.IgnoredFiles, _ = r.listed(verdict.Ignored, maxListBytes/8)
	return o
}

// listed returns the names that fit, and the number of all if that is more.
func (r *runner) listed(names []string, room int) (shown []string, count int) {
	shown = []string{}
	for _, name := range names {
		encoded, _ := plainjson.Marshal(name) // Any string can be encoded.
		if room -= len(encoded) + len(","); room < 0 {
			return shown, len(names)
		}
		shown = append(shown, r.scrub.Mask(name))
	}
	return shown, 0
}

func (r *runner) check(ctx context.Context, verdict worktree.Verdict) *halt {
	r.enter(Verifying, phaseChecking)
	observed := r.ended.Evidence.RunnerObserved
	var lacking string
	finding, err := r.Site.Checking(ctx, verdict, func(setUpAgain bool) (err error) {
		if setUpAgain {
			err = r.setUp(ctx)
		}
		if err == nil {
			lacking = r.lackingPackages()
			observed.Checks = r.checker().Run(ctx, r.Checks)
		}
		return err
	})
	for _, result := range observed.Checks {
		result.Output = ""
		r.record("check.completed", result)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return haltOf(ctx, err)
	}
	if blocker := CheckFailure(observed.Checks); blocker != nil {
		code := "check_failed"
		if blocker.Reason != ReasonTestFailure {
			code = "check_not_run"
		}
		if lacking != "" {
			blocker.Summary, blocker.NeedFromOwner = blocker.Summary+" "+lacking, NeedPackages
		}
		return &halt{Blocked, code, *blocker}
	}
	return objection(finding, r.shop.Clear(), nil)
}
