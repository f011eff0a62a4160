package task

import (
	"cmp"
	"context"
	"encoding/json"

	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/run"
)

// maxReportBytes leaves room in a reply for the task around a report.
const maxReportBytes = 24 << 10

// Work is a junior's account of an implementation. None of it is believed.
type Work struct {
	Summary              string       `json:"summary" required:"true"`
	ChangedFiles         []string     `json:"changed_files,omitempty"`
	Validation           []Validation `json:"validation,omitempty"`
	ExistingTestsChanged []string     `json:"existing_tests_changed,omitempty"`
	ScopeChanges         []string     `json:"scope_changes,omitempty"`
	Unverified           []string     `json:"unverified,omitempty"`
	WorkingTreeStatus    *struct {
		Clean     bool   `json:"clean"`
		Porcelain string `json:"porcelain"`
	} `json:"working_tree_status,omitempty"`
}

// Validation is a check that a junior says it ran.
type Validation struct {
	Check   string `json:"check,omitempty"`
	Command string `json:"command,omitempty"`
	Status  string `json:"status" required:"true" doc:"passed, failed or not_run"`
	Summary string `json:"summary,omitempty"`
}

// Result is a junior's [Work] or a principal's [Findings].
type Result interface {
	// check also puts the fixed words in lower case, as older workers send capitals.
	check() error
	claims() agent.Claims
}

func (w *Work) check() error {
	if blank(w.Summary) {
		return badReport("The result needs a summary.")
	}
	for i := range w.Validation {
		if v := &w.Validation[i]; blank(v.Check + v.Command) {
			return badReport("Each validation needs a check or a command.")
		} else if err := oneOf("A validation's status", &v.Status, run.CheckPassed, run.CheckFailed, run.CheckNotRun); err != nil {
			return err
		}
	}
	return nil
}

func (w *Work) claims() agent.Claims {
	claims := agent.Claims{Summary: w.Summary, ChangedFiles: w.ChangedFiles, KnownLimitations: w.Unverified}
	for _, v := range w.Validation {
		claims.Validation = append(claims.Validation, agent.Validation{Command: cmp.Or(v.Command, v.Check), Status: v.Status, Summary: v.Summary})
	}
	return claims
}

// ReportResult ends a claim as Completed or Failed. An implementation is then verified, which decides.
func (c *Claimer) ReportResult(ctx context.Context, by Actor, ref Ref, outcome Status, result Result) (Task, error) {
	if err := result.check(); err != nil {
		return Task{}, err
	}
	claims := result.claims()
	var blocker *run.Blocker
	if outcome == Failed {
		blocker = &run.Blocker{Reason: run.ReasonOther, Summary: "The worker says that it failed: " + claims.Summary}
	}
	return c.report(ctx, by, ref, report{outcome, result, claims, blocker})
}

// ReportBlocked ends a claim that needs something from the owner.
func (c *Claimer) ReportBlocked(ctx context.Context, by Actor, ref Ref, blocker run.Blocker) (Task, error) {
	if err := oneOf("reason", &blocker.Reason, run.Reasons()...); err != nil {
		return Task{}, err
	}
	if blank(blocker.Summary) {
		return Task{}, badReport("The blocker needs a summary.")
	}
	return c.report(ctx, by, ref, report{Blocked, blocker, agent.Claims{Summary: blocker.Summary, BlockerClassification: blocker.Reason}, &blocker})
}

type report struct {
	outcome Status
	// body is stored as it came, and claims is as much of it as a run knows.
	body    any
	claims  agent.Claims
	blocker *run.Blocker
}

func (c *Claimer) report(ctx context.Context, by Actor, ref Ref, r report) (Task, error) {
	body, _ := json.Marshal(r.body) // It holds only text.
	if len(body) > maxReportBytes {
		return Task{}, fault.New(fault.LimitExceeded, "result_too_large", "A report takes at most %d KiB.", maxReportBytes>>10).WithHint("Send a shorter one. The task is still yours.")
	}
	if r.claims.Outcome = agent.OutcomeCompleted; r.blocker != nil {
		r.claims.Outcome = agent.OutcomeBlocked
	}
	return c.locked(ctx, by, Ref{ID: ref.ID}, func(t *Task) error {
		h := c.holding(by, *t)
		if err := cmp.Or(mayReport(*t, h), ref.check(*t)); err != nil {
			return err
		}
		s := step{action: "report", from: []Status{Running}, apply: func(t *Task) error {
			t.Claim = new(*t.Claim)
			t.Claim.Outcome, t.Claim.Report, t.Claim.Blocker = string(r.outcome), body, r.blocker
			return nil
		}}
		conclude := c.verify
		if t.Type == Diagnosis {
			conclude = c.record
		}
		if h.lease != nil {
			h.lease.Release(ctx)
			h.lease = nil
		}
		if err := conclude(ctx, by, t, r, s); err != nil {
			_ = c.fence(ctx, by, *t) // The next get_task tries again.
			return err
		}
		_ = h.lifeline.Close()
		return nil
	})
}

func mayReport(t Task, h *holding) error {
	switch {
	case h == nil && t.Claimed():
		return fault.New(fault.AuthorizationDenied, "execution_owner_mismatch", "%s was claimed by another process, and only that may report it.", t.ID).
			WithHint("If that was you before a restart, ask the owner to recover and resume it, then claim it again.")
	case h == nil:
		return notAssigned(t)
	case !t.Claimed():
		return fault.New(fault.Conflict, "illegal_transition", "%s is %s, and takes no more reports.", t.ID, t.Status).
			WithHint("Stop working on it. get_task shows how it stands.")
	case t.hasLiveRun():
		return fault.New(fault.Conflict, "task_preparing", "The tree of %s is not ready yet.", t.ID).WithHint("Wait for it with get_task.").WithRetry(true)
	}
	return nil
}

// verify has the junior's tree judged like any agent's.
func (c *Claimer) verify(ctx context.Context, by Actor, t *Task, r report, s step) error {
	m, err := c.plan(ctx, *t, true)
	if err != nil {
		return err
	}
	m.Reported = &r.claims
	return c.launch(ctx, by, t, m, s)
}

// record ends a diagnosis, which has nothing to verify: its tree is never merged.
func (c *Claimer) record(ctx context.Context, by Actor, t *Task, r report, s step) error {
	keep := s.apply
	s.to, s.apply = r.outcome, func(t *Task) error {
		t.Blocker, t.Evidence = r.blocker, &run.Evidence{WorkerReported: &r.claims, ServerAuthoritative: t.Run.Outcome.Evidence.ServerAuthoritative}
		return keep(t)
	}
	return c.advance(ctx, by, t, s)
}
