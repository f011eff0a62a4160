package job

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"gangway/internal/confine"
	"gangway/internal/platform/proc"
)

const (
	// stragglerGrace lets a command's helpers, such as the tee of a process
	// substitution, finish after the command itself.
	stragglerGrace = 250 * time.Millisecond
	// drainGrace bounds the wait for a pipe that a process outside the tree holds open.
	drainGrace = 2 * time.Second
)

// runStep returns when the step's whole tree has gone and its output is stored.
func (s *supervisor) runStep(ctx context.Context, step Step) Outcome {
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(step.TimeoutSeconds)*time.Second, errTimedOut)
	defer cancel()
	step, err := s.supplyResources(step)
	if err != nil {
		return startFailure(pathless(err))
	}
	streams := &stepStreams{}
	defer streams.drain()
	tree, err := s.start(step, streams)
	if err != nil {
		return startFailure(pathless(err))
	}
	select {
	case exit := <-tree.Exited():
		ending := tree.End(stragglerGrace)
		outcome := Outcome{Status: Succeeded, ExitCode: &exit.Code, Signal: exit.Signal, Leftovers: ending.Found, Survivors: ending.Survivors}
		if exit.Code != 0 {
			outcome.Status = Failed
		}
		return outcome
	case <-ctx.Done():
		outcome := stopped(ctx)
		outcome.Survivors = tree.End(0).Survivors
		return outcome
	}
}

func (s *supervisor) start(step Step, streams *stepStreams) (*proc.Tree, error) {
	defer streams.handOver()
	if !step.sets(traceparent) {
		step.Env = s.manifest.traced(step.Env)
	}
	program, err := locate(s.manifest.Policy, step.Argv, step.Dir, step.Env)
	if err != nil {
		return nil, err
	}
	stdout, stderr := s.capture.writers()
	stdout, stderr = streams.masked(stdout, s.masks.set(), step.Input == Terminal), streams.masked(stderr, s.masks.set(), false)
	if step.Discard {
		stdout, stderr = io.Discard, io.Discard
	}
	if err := streams.connect(&program, step, s.input, stdout, stderr); err != nil {
		return nil, err
	}
	return explained(s.guard.Start(program, treeName(s.manifest.ID, s.progress.Recoveries), s.spool.path(privateName)))
}

func locate(policy *confine.Policy, argv []string, dir string, env []string) (proc.Program, error) {
	if _, err := os.Stat(dir); err != nil {
		return proc.Program{}, errors.New("its cwd is no longer there")
	}
	path, err := policy.Find(argv[0], dir, env)
	return proc.Program{Path: path, Argv: argv, Dir: dir, Env: env}, err
}

// explained rewords two errors that mislead: the program itself was just found.
func explained(tree *proc.Tree, err error) (*proc.Tree, error) {
	switch {
	case errors.Is(err, syscall.ENOENT):
		return nil, errors.New("its interpreter is missing, or its #! line ends in CRLF")
	case errors.Is(err, syscall.ENOEXEC):
		return nil, errors.New("it is neither a program for this machine nor a script that begins with #! and an interpreter")
	}
	return tree, err
}

func stopped(ctx context.Context) Outcome {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTimedOut):
		return Outcome{Status: TimedOut}
	case errors.Is(cause, errCancelled):
		return Outcome{Status: Cancelled}
	}
	return Outcome{Status: Interrupted, Reason: SupervisorStopped}
}

func startFailure(cause error) Outcome {
	return Outcome{Status: Failed, Reason: StartFailed, Cause: cause.Error()}
}

// pathless strips an error down to the system's own words, for callers to see.
func pathless(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
