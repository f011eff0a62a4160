package job

import (
	"context"
	"slices"
	"time"

	"gangway/internal/shell"
)

// StepResult is how far one step of a plan got.
type StepResult struct {
	Name       string `json:"name,omitempty"`
	Status     Status `json:"status"`
	ExitCode   *int   `json:"exit_code,omitempty"`
	Signal     string `json:"signal,omitempty"`
	Reason     Reason `json:"reason,omitempty"`
	Cause      string `json:"cause,omitempty"`
	DurationMS int64  `json:"duration_ms,omitempty"`
	// The ranges are the offsets between which the step's output lies, if it wrote any.
	StdoutRange []int64 `json:"stdout_range,omitempty"`
	StderrRange []int64 `json:"stderr_range,omitempty"`
}

// run takes a job from where its progress stands to its end.
func (s *supervisor) run(ctx context.Context) Outcome {
	if s.manifest.Work != nil {
		return s.shop.run(ctx, s.kinds)
	}
	if s.progress.Recoveries > 0 {
		s.capture.resume()
		return s.cleanUp(Outcome{Status: Interrupted, Reason: SupervisorDied})
	}
	return s.cleanUp(s.work(ctx))
}

func (s *supervisor) work(ctx context.Context) Outcome {
	if err := s.writeFiles(); err != nil {
		return startFailure(pathless(err))
	}
	if failure, met := s.awaitDependencies(ctx); !met {
		return failure
	}
	if failure, admitted := s.awaitSlot(ctx); !admitted {
		return failure
	}
	var outcome Outcome
	for _, step := range s.manifest.Steps {
		if outcome = s.runListed(ctx, step, &s.progress.Steps); !step.tolerates(outcome.Status) {
			return outcome
		}
	}
	if outcome.Status != Succeeded {
		return Outcome{Status: Succeeded, ExitCode: new(int)}
	}
	return outcome
}

func (s Step) tolerates(status Status) bool {
	return status == Succeeded || s.AllowFailure && (status == Failed || status == TimedOut)
}

// cleanUp tries every finally step that has not ended yet, whatever became of
// the others. Only an abort stops them.
func (s *supervisor) cleanUp(outcome Outcome) Outcome {
	s.progress.Status, s.progress.Reason, s.progress.WaitingFor = Cleaning, "", nil
	for i, step := range s.manifest.Finally {
		if i == len(s.progress.Finally) {
			s.runListed(s.cleaning, step, &s.progress.Finally)
		}
		result := s.progress.Finally[i]
		if step.tolerates(result.Status) {
			continue
		}
		if outcome.Status == Succeeded {
			outcome = Outcome{Status: Failed, ExitCode: result.ExitCode, Signal: result.Signal, Reason: CleanupFailed}
		}
		outcome.CleanupFailed = true
	}
	return outcome
}

// runListed runs a step, and for a plan adds its result to a list of the progress.
func (s *supervisor) runListed(ctx context.Context, step Step, results *[]StepResult) Outcome {
	began := time.Now()
	stdoutFrom, stderrFrom := s.capture.sizes()
	if s.manifest.Plan {
		*results = append(*results, StepResult{Name: step.Name, Status: Running})
		s.publish()
	}
	outcome := Outcome{Status: Skipped, Reason: InputsLost}
	if !step.inputsLost {
		outcome = s.runStep(ctx, s.expand(step))
	}
	stdoutTo, stderrTo := s.capture.sizes()
	ending := outcome.silentEnding()
	if stdoutTo > stdoutFrom || stderrTo > stderrFrom {
		ending = s.spool.ending(outcome, stdoutFrom, stderrFrom)
	}
	outcome.Shell = step.Notes.Conclude(ending)
	s.progress.Shell.Add(shell.Report{KnownIssues: outcome.Shell.KnownIssues})
	s.progress.Leftovers += outcome.Leftovers
	s.progress.Survivors += outcome.Survivors
	if s.manifest.Plan {
		(*results)[len(*results)-1] = StepResult{
			Name: step.Name, Status: outcome.Status, ExitCode: outcome.ExitCode, Signal: outcome.Signal, Reason: outcome.Reason, Cause: outcome.Cause,
			DurationMS: time.Since(began).Milliseconds(), StdoutRange: span(stdoutFrom, stdoutTo), StderrRange: span(stderrFrom, stderrTo),
		}
	}
	return outcome
}

func span(from, to int64) []int64 {
	if from == to {
		return nil
	}
	return []int64{from, to}
}

// publish shows readers the progress. On a full disk they see an older one, and the job goes on.
func (s *supervisor) publish() { _ = s.spool.writeProgress(s.progress) }

// concluded is an outcome with all that the job's progress adds to it.
func (m manifest) concluded(outcome, progress Outcome) Outcome {
	outcome.Leftovers, outcome.Survivors, outcome.Recoveries = progress.Leftovers, progress.Survivors, progress.Recoveries
	// The step that decided the outcome gives the classification.
	progress.Shell.Classification = outcome.Shell.Classification
	outcome.Shell, outcome.WorkKind = progress.Shell, progress.WorkKind
	if m.Plan {
		outcome.Steps, outcome.Finally = completed(progress.Steps, m.Steps), completed(progress.Finally, m.Finally)
	}
	outcome.FinishedAt = time.Now()
	return outcome
}

// completed gives every step a final status.
func completed(results []StepResult, steps []Step) []StepResult {
	results = slices.Clone(results)
	for i, step := range steps {
		if i == len(results) {
			results = append(results, StepResult{Name: step.Name, Status: Skipped})
		} else if results[i].Status == Running {
			results[i].Status = Interrupted
		}
	}
	return results
}
