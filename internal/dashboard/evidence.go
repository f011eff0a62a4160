package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"gangway/internal/agent"
	"gangway/internal/dashboard/view"
	"gangway/internal/run"
)

// weigh sets what a worker claims beside what Gangway saw.
func weigh(body *view.Task, evidence *run.Evidence, outcome view.Status) {
	if evidence == nil {
		return
	}
	files := map[string]view.FileVerdict{}
	mark := func(paths []string, set func(*view.FileVerdict)) {
		for _, name := range paths {
			verdict := files[path.Clean(name)]
			verdict.Path = path.Clean(name)
			set(&verdict)
			files[verdict.Path] = verdict
		}
	}
	if claims := evidence.WorkerReported; claims != nil {
		body.Claims = &view.Claims{
			Outcome: view.Status(claims.Outcome), Summary: strings.TrimSpace(claims.Summary + "\n" + claims.BlockedReason),
			Checks: each(claims.Validation, claimedCheck), Limitations: claims.KnownLimitations,
		}
		body.FilesClaimed = claims.ChangedFiles != nil
		mark(claims.ChangedFiles, func(f *view.FileVerdict) { f.Claimed = true })
	}
	fixed := evidence.ServerAuthoritative
	body.Evidence = &view.Evidence{Outcome: outcome, Facts: facts(code("Base", fixed.BaseCommit), code("Branch", fixed.Branch), fact("Sandbox", fixed.Sandbox))}
	seen := evidence.RunnerObserved
	if seen == nil {
		// With nothing to set beside them, the claimed files would read as false claims.
		body.Evidence.Facts = append(body.Evidence.Facts, fact("Files", "They could not be inspected."))
		return
	}
	body.Evidence.Checks = each(seen.Checks, observedCheck)
	body.Evidence.Facts = append(facts(
		counted("Changed files", max(seen.ChangedCount, len(seen.ChangedFiles))), counted("Changed lines", seen.ChangedLines),
		code("Ignored by git", strings.Join(seen.IgnoredFiles, ", ")), code("Set aside", strings.Join(seen.SetAside, ", ")),
	), body.Evidence.Facts...)
	mark(slices.Concat(seen.ChangedFiles, seen.IgnoredFiles), func(f *view.FileVerdict) { f.Observed = true })
	mark(seen.RejectedFiles, func(f *view.FileVerdict) { f.Observed, f.Rejected = true, true })
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// A list that was cut cannot refute a claim.
		if files[name].Observed || seen.ChangedCount <= len(seen.ChangedFiles) {
			body.Files = append(body.Files, files[name])
		}
	}
}

func claimedCheck(v agent.Validation) view.Check {
	return view.Check{Name: v.Command, Status: view.Status(v.Status), Detail: v.Summary}
}

func observedCheck(c run.CheckResult) view.Check {
	check := view.Check{Name: c.Name, Status: view.Status(c.Status), Duration: time.Duration(c.DurationMS) * time.Millisecond, Output: c.Output}
	if c.TimedOut {
		check.Detail = "timed out"
	} else if c.ExitCode != nil {
		check.Detail = fmt.Sprint("exit ", *c.ExitCode)
	}
	check.Detail = cmp.Or(c.Problem, check.Detail)
	return check
}
