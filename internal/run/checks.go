package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/charset"
	"gangway/internal/job"
	"gangway/internal/screen"
)

const (
	// maxTailBytes is what is kept of a failed command's output.
	maxTailBytes = 4 << 10
	// maxTailsBytes is what all the checks of one run share.
	maxTailsBytes  = 12 << 10
	defaultTimeout = 600
)

// Command is a registered check, or the set-up command.
type Command struct {
	Name string   `json:"name"`
	Argv []string `json:"argv"`
	// Cwd is relative to the workspace.
	Cwd string `json:"cwd,omitempty"`
	// TimeoutSeconds is 600 if unset.
	TimeoutSeconds int `json:"timeout_seconds,omitempty"`
}

// The statuses of a check.
const (
	CheckPassed = "passed"
	CheckFailed = "failed"
	CheckNotRun = "not_run"
)

// CheckResult is what Gangway saw when it ran a check.
type CheckResult struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	// ExitCode is set if the check ended by itself.
	ExitCode   *int  `json:"exit_code,omitempty"`
	DurationMS int64 `json:"duration_ms,omitempty"`
	TimedOut   bool  `json:"timed_out,omitempty"`
	// Problem says why it could not start.
	Problem string `json:"problem,omitempty"`
	// Output is the end of what a failed check printed.
	Output string `json:"output,omitempty"`
}

// Checker runs commands on a tree, in a supervisor.
type Checker struct {
	Shop *job.Shop
	// Policy is an index into the work's policies.
	Policy int
	// Dir is the workspace's folder in the tree, and Env the whole environment.
	Dir   string
	Env   []string
	Scrub *Scrubber
}

// NotRun is the result of checks that were never tried.
func NotRun(checks []Command) []CheckResult {
	results := make([]CheckResult, len(checks))
	for i, check := range checks {
		results[i] = CheckResult{Name: check.Name, Status: CheckNotRun}
	}
	return results
}

// Run tries every check, so that one round of feedback is enough. Those that ctx cuts off are not run.
func (c Checker) Run(ctx context.Context, checks []Command) []CheckResult {
	results, failures := NotRun(checks), 0
	for i, check := range checks {
		if results[i] = c.runOne(ctx, check); results[i].Output != "" {
			failures++
		}
	}
	for i := range results {
		results[i].Output = charset.Tail(results[i].Output, min(maxTailBytes, maxTailsBytes/max(failures, 1)))
	}
	return results
}

func (c Checker) runOne(ctx context.Context, check Command) CheckResult {
	result, began := CheckResult{Name: check.Name, Status: CheckNotRun}, time.Now()
	limited, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(check.TimeoutSeconds, defaultTimeout))*time.Second)
	defer cancel()
	dir := filepath.Join(c.Dir, check.Cwd)
	var output tailWriter
	exit, exited, err := c.Shop.Run(limited, job.Command{Policy: c.Policy, Argv: check.Argv, Dir: dir, Env: append(slices.Clip(c.Env), "PWD="+dir)}, &output)
	switch {
	case !exited && ctx.Err() != nil:
		return result
	case err != nil && !errors.Is(err, context.DeadlineExceeded):
		result.Problem = c.Scrub.Text(err.Error())
		return result
	case exited:
		result.ExitCode = &exit.Code
	}
	result.Status, result.TimedOut, result.DurationMS = CheckPassed, !exited, time.Since(began).Milliseconds()
	if !exited || exit.Code != 0 {
		result.Status, result.Output = CheckFailed, charset.Tail(c.Scrub.Text(output.drawn()), maxTailBytes)
	}
	return result
}

// CheckFailure is nil if every check passed.
func CheckFailure(results []CheckResult) *Blocker {
	var blocker *Blocker
	for _, result := range results {
		if result.Status == CheckPassed {
			continue
		}
		if blocker == nil {
			blocker = &Blocker{Reason: ReasonValidationEnvironment, NeedFromOwner: "Make the check able to run, and resume the task."}
		}
		if result.Status == CheckFailed {
			blocker.Reason, blocker.NeedFromOwner = ReasonTestFailure, "Resume the task: its worker is given the end of the output."
		}
		blocker.Summary = strings.TrimSpace(fmt.Sprintf("%s The check %q %s.", blocker.Summary, result.Name, result.verdict()))
	}
	return blocker
}

func (r CheckResult) verdict() string {
	switch {
	case r.ExitCode != nil:
		return fmt.Sprintf("exited with %d", *r.ExitCode)
	case r.TimedOut:
		return "ran out of time"
	case r.Problem != "":
		return "could not start: " + r.Problem
	}
	return "was not run"
}

// CheckFeedback tells a worker how the failed checks ended.
func CheckFeedback(results []CheckResult) string {
	var text strings.Builder
	for _, result := range results {
		if result.Status == CheckFailed {
			fmt.Fprintf(&text, "The check %q %s. Its output ends:\n%s\n", result.Name, result.verdict(), strings.TrimRight(result.Output, "\n"))
		}
	}
	return text.String()
}

// tailWriter keeps far more than is shown, so that no secret is cut in two before it is masked.
type tailWriter struct{ kept []byte }

const keptTailBytes = 16 * maxTailBytes

func (w *tailWriter) Write(output []byte) (int, error) {
	if w.kept = append(w.kept, output...); len(w.kept) > 2*keptTailBytes {
		w.kept = w.kept[:copy(w.kept, w.kept[len(w.kept)-keptTailBytes:])]
	}
	return len(output), nil
}

// drawn is the text without colours and progress bars.
func (w *tailWriter) drawn() string {
	var text strings.Builder
	drawing := screen.New(false).Writer(&text)
	_, _ = drawing.Write(w.kept) // A builder takes everything.
	_ = drawing.Close()
	return text.String()
}
