package job

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// maxRecoveries is how many fresh supervisors a job's finally steps get.
const maxRecoveries = 3

// treeName tells the processes of each of a job's supervisors apart, so that
// whoever ends the remains of one cannot hit the clean-up of the next.
func treeName(id string, recoveries int) string {
	if recoveries == 0 {
		return id
	}
	return id + "/" + strconv.Itoa(recoveries)
}

// state is the job's outcome, or else its progress. It reconciles a job whose supervisor has died.
func (e *Engine) state(s spool) (Outcome, error) {
	if outcome, dead, err := s.look(); !dead {
		return outcome, err
	}
	unlock, err := lock(s.path(recoveryLockName))
	switch {
	case err == nil:
		defer unlock()
	case errors.Is(err, context.DeadlineExceeded):
		return Outcome{}, fault.New(fault.Unavailable, "recovery_busy", "Another Gangway process is still dealing with job %s.", s.id()).
			WithHint("Try again in a moment.").WithCause(err)
	}
	// Without the lock, as in a spool that is gone, the job can be ended but not taken up again.
	mayRetry := err == nil
	if outcome, dead, err := s.look(); !dead {
		return outcome, err
	}
	return e.reconcile(s, mayRetry)
}

// look reads a job's state, unless its supervisor has gone and left no outcome to believe.
func (s spool) look() (state Outcome, dead bool, err error) {
	// In this order, because a draft gets a lifeline or an outcome before it
	// goes, and a supervisor writes its outcome before it lets go.
	draft := s.hasDraft()
	alive, err := s.supervised()
	if err != nil {
		return Outcome{}, false, err
	}
	outcome, err := s.outcome()
	if !errors.Is(err, fs.ErrNotExist) && !fault.Is(err, fault.IntegrityError) {
		return outcome, false, err
	}
	m, err := s.manifest()
	switch {
	case fault.Is(err, fault.Unavailable):
		// Only the newer binary that started it knows how to clean up after it.
		return Outcome{}, false, err
	case draft && err == nil && time.Now().Before(m.ExpiresAt):
		// A start that was cut short may have left other progress.
		state, _ = s.progress(m)
		state.Status, state.Reason = Staged, ""
		return state, false, nil
	case !alive && !s.answers():
		// One whose lifeline was replaced may have finished since.
		outcome, err := s.outcome()
		return outcome, err != nil, nil
	case err != nil:
		return Outcome{}, false, err
	}
	state, _ = s.progress(m) // Damaged progress must not keep anyone from cancelling the job.
	return state, false, nil
}

// deserted reports whether a job has no supervisor any more.
func (s spool) deserted() bool {
	alive, _ := s.supervised() // A lifeline that cannot be read holds nothing.
	return !alive && !s.answers()
}

// reconcile ends what a dead supervisor left. Then it hands the finally steps
// to a fresh one, or concludes the job.
func (e *Engine) reconcile(s spool, mayRetry bool) (Outcome, error) {
	m, manifestErr := s.manifest()
	if manifestErr == nil && s.hasDraft() {
		return s.endDraft(m, DraftExpired)
	}
	progress, progressErr := s.progress(m)
	ending := proc.EndAbandoned(treeName(s.id(), progress.Recoveries))
	progress.Leftovers, progress.Survivors = progress.Leftovers+ending.Found, progress.Survivors+ending.Survivors
	m.queue(e.dir).leave(s.id())

	outcome := Outcome{Status: Interrupted, Reason: SupervisorDied}
	if _, err := s.outcome(); !errors.Is(err, fs.ErrNotExist) {
		// The supervisor got as far as an outcome, so it is past its finally steps.
		outcome.Reason = OutcomeDamaged
	} else if len(m.Finally) > 0 && progress.Status != Staged {
		if mayRetry && manifestErr == nil && progressErr == nil && progress.Recoveries < maxRecoveries {
			return e.retryCleanup(m, progress)
		}
		outcome.CleanupFailed = true
	}
	outcome = m.concluded(outcome, progress)
	outcome.Sandbox, outcome.Findings = cmp.Or(m.Sandbox, NoSandbox), s.sweepAfter(m)
	if manifestErr == nil {
		_ = s.writeOutcome(outcome) // Whoever looks next comes to the same result.
	}
	s.release()
	return outcome, nil
}

// retryCleanup starts a supervisor that will run nothing but finally steps.
func (e *Engine) retryCleanup(m manifest, before Outcome) (Outcome, error) {
	s, progress := e.spool(m.ID), before
	progress.Status, progress.Reason, progress.WaitingFor = Cleaning, "", nil
	progress.Steps = completed(progress.Steps, m.Steps)
	progress.Finally = slices.DeleteFunc(slices.Clone(progress.Finally), func(result StepResult) bool { return result.Status == Running })
	progress.Recoveries++
	// The count comes first: it is what keeps the next supervisor from the job's work.
	if err := s.writeProgress(progress); err != nil {
		return Outcome{}, unusableSpool(err)
	}
	lifeline, err := s.renewLifeline()
	if err != nil {
		return Outcome{}, unusableSpool(err)
	}
	defer lifeline.Close()
	if err := e.launch(e.withCleanupInputs(m), lifeline); err != nil {
		// The try is left for a server that can start a supervisor.
		progress.Recoveries--
		return Outcome{}, errors.Join(err, s.writeProgress(progress))
	}
	return progress, nil
}

// withCleanupInputs gives the finally steps what was never stored. The server
// that accepted the job still has it. Any other has only its own environment
// to offer, and a step that set env or stdin must not run without them:
// think of rm -r "$DIR/".
func (e *Engine) withCleanupInputs(m manifest) manifest {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c, ours := e.children[m.ID]; ours {
		m.Finally = c.finally
		return m
	}
	e.inherit(m, m.Finally)
	for i, step := range m.Finally {
		m.Finally[i].inputsLost = len(step.EnvNames) > 0 || step.StdinBytes > 0
	}
	return m
}
