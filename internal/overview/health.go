package overview

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"gangway/internal/job"
	"gangway/internal/policy"
)

const unknown = "unknown"

// Health sums up the commands and plans that are still on record. Drafts, runs and merges are left out.
type Health struct {
	Total   int `json:"total"`
	Running int `json:"running"`
	Success int `json:"success"`
	// Failed includes timeouts and interruptions.
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
	// SuccessRate is a percentage of Success and Failed together.
	SuccessRate            float64 `json:"success_rate"`
	Timeouts               int     `json:"timeouts"`
	ProcessTreesTerminated int     `json:"process_trees_terminated"`
	Recoveries             int     `json:"recoveries"`
	Retries                int     `json:"retries"`
	KnownIssuesPrevented   int     `json:"known_issues_prevented"`
	// Each list has the largest count first.
	ByShell         []Count `json:"by_shell"`
	Classifications []Count `json:"classifications"`
	KnownIssueRules []Count `json:"known_issue_rules"`
}

// Count is how many jobs have one name.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// history keeps the jobs that have ended, until the ledger's jobs change.
type history struct {
	mu    sync.Mutex
	stamp string
	ended []job.Job
}

func (r *Reader) endedJobs(ctx context.Context) ([]job.Job, error) {
	h := &r.history
	h.mu.Lock()
	defer h.mu.Unlock()
	stamp, err := r.Ledger.JobsStamp(ctx)
	if err != nil || stamp == h.stamp {
		return h.ended, err
	}
	all, _, err := r.Jobs.List(ctx, job.Query{Limit: math.MaxInt})
	if err == nil {
		h.stamp, h.ended = stamp, slices.DeleteFunc(all, func(j job.Job) bool { return !j.Status.Final() })
	}
	return h.ended, err
}

func (r *Reader) health(ctx context.Context, active []job.Job, visible Visible) (Health, error) {
	ended, err := r.endedJobs(ctx)
	t := tally{shells: map[string]int{}, classes: map[string]int{}, rules: map[string]int{}}
	// A job that ended a moment ago is in both lists, and counts as the rest of the snapshot shows it.
	counted, seen := map[string]bool{}, map[policy.Authority]bool{}
	for _, jobs := range [][]job.Job{active, ended} {
		for _, j := range jobs {
			if _, known := seen[j.Authority]; !known {
				seen[j.Authority] = visible(j.Authority)
			}
			if !counted[j.ID] && seen[j.Authority] && j.WorkKind == "" && j.TaskID == "" && j.Status != job.Staged {
				counted[j.ID] = true
				t.add(j)
			}
		}
	}
	return t.sum(), err
}

type tally struct {
	Health
	shells, classes, rules map[string]int
}

func (t *tally) add(j job.Job) {
	t.Total++
	t.shells[cmp.Or(j.ShellName, unknown)]++
	t.addAdvice(j)
	class := string(j.Shell.Classification.Code)
	switch j.Status {
	case job.Succeeded:
		t.Success++
	case job.Failed:
		t.Failed++
	case job.TimedOut:
		t.Failed, t.Timeouts = t.Failed+1, t.Timeouts+1
	case job.Interrupted:
		t.Failed, class = t.Failed+1, string(j.Status)
	case job.Cancelled:
		t.Cancelled, class = t.Cancelled+1, string(j.Status)
	default:
		t.Running++
		return
	}
	t.classes[cmp.Or(class, unknown)]++
	began := !j.Plan || slices.ContainsFunc(j.Steps, func(s job.StepResult) bool { return s.Status != job.Skipped })
	if j.Leftovers > 0 || began && (j.Status == job.TimedOut || j.Status == job.Cancelled) {
		t.ProcessTreesTerminated++
	}
}

func (t *tally) addAdvice(j job.Job) {
	t.Retries += j.Shell.Recovery.RetryCount
	t.Recoveries += j.Recoveries
	for _, step := range j.Shell.Recovery.Steps {
		if step.Validated {
			t.Recoveries++
		}
	}
	issues := j.Shell.KnownIssues
	t.KnownIssuesPrevented += len(issues.Prevented)
	for _, hit := range slices.Concat(issues.Prevented, issues.Matched) {
		t.rules[hit.RuleID]++
	}
}

func (t *tally) sum() Health {
	if judged := t.Success + t.Failed; judged > 0 {
		t.SuccessRate = math.Round(1000*float64(t.Success)/float64(judged)) / 10
	}
	t.ByShell, t.Classifications, t.KnownIssueRules = ranked(t.shells), ranked(t.classes), ranked(t.rules)
	return t.Health
}

func ranked(counts map[string]int) []Count {
	list := []Count{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, Count{name, counts[name]})
	}
	slices.SortStableFunc(list, func(a, b Count) int { return cmp.Compare(b.Count, a.Count) })
	return list
}
