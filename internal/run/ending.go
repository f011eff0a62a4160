package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/job"
)

// ending is a run's outcome file.
type ending struct {
	Progress
	Outcome
	// Text is an inline result.
	Text string `json:"text,omitempty"`
}

func (e *ending) state() State {
	if e == nil {
		return State{}
	}
	return State{Progress: e.Progress, Outcome: &e.Outcome}
}

// ending is nil while there is no outcome to believe.
func (f folder) ending() (*ending, error) {
	ended, err := readRecord[ending](f.path(outcomeName))
	if errors.Is(err, fs.ErrNotExist) || fault.Is(err, fault.IntegrityError) || err == nil && !ended.Status.Final() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &ended, nil
}

// halt is why a run ends other than completed. It travels as an error.
type halt struct {
	status Status
	code   string
	Blocker
}

func (h *halt) Error() string { return h.Summary }

func stop(status Status, code, reason, format string, args ...any) *halt {
	return &halt{status, code, Blocker{Reason: reason, Summary: fmt.Sprintf(format, args...)}}
}

func (h *halt) needs(need string) *halt {
	h.NeedFromOwner = need
	return h
}

const resumeNeed = "Its changes are kept. Read its diff, then resume or cancel the task."

// haltOf is nil for no error. Once ctx has ended, any error comes of that.
func haltOf(ctx context.Context, err error) *halt {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if h, ok := errors.AsType[*halt](err); ok {
		return h
	}
	if ctx.Err() != nil {
		if status, _ := job.Stopped(ctx); status == job.Cancelled {
			return &halt{status: Cancelled, code: "owner_cancelled"}
		}
		return interruption(job.SupervisorStopped)
	}
	coded := fault.From(err)
	status := Blocked
	if coded.Code == fault.LimitExceeded {
		status = Failed
	}
	if coded.Code == fault.Internal {
		return stop(status, coded.Details.Reason, ReasonToolFailure, "%s %v", coded.Message, err).needs(resumeNeed)
	}
	return stop(status, coded.Details.Reason, ReasonToolFailure, "%s", coded.Message).needs(coded.Hint)
}

func interruption(reason job.Reason) *halt {
	return stop(Interrupted, string(reason), ReasonContextStale, "Gangway lost the run and did not rerun it. Nothing of it is verified.").needs(resumeNeed)
}

// finish records a run's end. The outcome is what counts.
func (m Manifest) finish(stateDir string, ended *ending, h *halt) error {
	f, pending := folder(m.Dir(stateDir)), ended.Pending
	ended.Status, ended.Phase, ended.WaitingFor, ended.Pending, ended.FinishedAt = Completed, "", nil, nil, time.Now()
	if h == nil {
		ended.VerifiedCommit = ended.Snapshot
	} else if ended.Status, ended.ErrorCode = h.status, h.code; h.Reason != "" {
		ended.Blocker = &h.Blocker
	}
	if site := ended.Site; site != nil {
		if err := writeRecord(originPath(stateDir, m.TaskID), origin{site.Base, ended.Includes}, true); err != nil {
			return err
		}
	}
	if err := writeRecord(f.path(outcomeName), ended, true); err != nil {
		return err
	}
	// What follows only repeats the outcome, and a server writes the standing again.
	log := m.eventLog(f)
	if pending != nil {
		_, _ = log.append("interaction.stale", requestEvent{ID: pending.ID})
	}
	last := "task." + string(ended.Status)
	if m.PrepareOnly && h == nil {
		last = "task.prepared"
	}
	_, _ = log.append(last, struct {
		ErrorCode string   `json:"error_code,omitempty"`
		Blocker   *Blocker `json:"blocker,omitempty"`
	}{ended.ErrorCode, ended.Blocker})
	standing := Standing{Status: ended.Status.OfTask(), VerifiedCommit: ended.VerifiedCommit}
	if _, err := os.Lstat(f.path(recoveredName)); err == nil {
		standing = Standing{Status: string(Blocked)}
	}
	if !m.PrepareOnly {
		_ = WriteStanding(stateDir, m.TaskID, standing)
	}
	return nil
}

// conclude gives an outcome to a run whose job has ended, or been dropped, without one. It is never success.
func (e *Engine) conclude(ctx context.Context, ref Ref, j job.Job) (*ending, error) {
	f := e.folder(ref)
	if last := f.progress(); last.Site != nil && !last.Site.InPlace && !last.Prepared {
		_ = last.Site.Repo.Mend(ctx) // So does whoever next makes a worktree.
	}
	unlock, err := f.lock("outcome.lock")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotStarted
	}
	if err != nil {
		return nil, unwritable(err)
	}
	defer unlock()
	if ended, err := f.ending(); ended != nil || err != nil {
		return ended, err
	}
	m, _, _ := f.manifest() // A damaged one costs only details.
	m.Ref = ref
	h := interruption(cmp.Or(j.Reason, job.OutcomeDamaged))
	if j.Reason == job.StartFailed || j.Reason == manifestDamaged {
		h = stop(Failed, string(j.Reason), ReasonToolFailure, "%s", strings.TrimSpace("The run could not start. "+j.Cause)).needs("Resume the task.")
	}
	ended := &ending{Progress: f.progress(), Outcome: Outcome{Survivors: j.Survivors}}
	ended.Evidence.ServerAuthoritative = m.authoritative(ended.Progress, j.Sandbox)
	if j.Survivors == 0 {
		ended.Evidence.RunnerObserved = m.observeLost(ended.Progress)
	}
	if err := m.finish(e.StateDir, ended, h); err != nil {
		return nil, unwritable(err)
	}
	return ended, nil
}

// The reasons of a job whose run has no outcome.
const (
	manifestDamaged job.Reason = "manifest_damaged"
	outcomeLost     job.Reason = "outcome_lost"
)

func (e *ending) ofJob() (job.Status, job.Reason) {
	switch e.Status {
	case Completed:
		return job.Succeeded, ""
	case Cancelled, TimedOut, Interrupted:
		return job.Status(e.Status), job.Reason(e.ErrorCode)
	default:
		return job.Failed, job.Reason(e.ErrorCode)
	}
}
