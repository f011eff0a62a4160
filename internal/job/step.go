package job

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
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

// stepStreams are the pipes between a supervisor and one step.
type stepStreams struct {
	ours, theirs []*os.File
	collecting   sync.WaitGroup
	// filters hold back output until they are closed, in this order.
	filters []io.Closer
	// drainTerminal is set if there is a terminal in place of the pipes.
	drainTerminal func()
}

func (p *stepStreams) connect(program *proc.Program, step Step, input *inputQueue, stdout, stderr io.Writer) (err error) {
	switch step.Input {
	case Terminal:
		program.Terminal, err = p.openTerminal(input, step.Stdin, stdout)
		return err
	case OpenStdin, SpareStdin:
		program.Stdin, err = p.follow(input, step.Stdin)
	default:
		program.Stdin, err = p.feed(step.Stdin)
	}
	if err != nil {
		return err
	}
	if program.Stdout, err = p.collect(stdout); err != nil {
		return err
	}
	program.Stderr, err = p.collect(stderr)
	return err
}

// feed returns a standard input that gives input and then ends.
func (p *stepStreams) feed(input []byte) (*os.File, error) {
	if len(input) == 0 {
		// Not an empty pipe: ripgrep and others would search it instead of the folder.
		null, err := os.Open(os.DevNull)
		p.theirs = append(p.theirs, null)
		return null, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.ours, p.theirs = append(p.ours, ours), append(p.theirs, theirs)
	go func() {
		defer ours.Close()
		_, _ = ours.Write(input) // A command need not read its input.
	}()
	return theirs, nil
}

// collect returns a file whose output goes to sink.
func (p *stepStreams) collect(sink io.Writer) (*os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.ours, p.theirs = append(p.ours, ours), append(p.theirs, theirs)
	p.collecting.Go(func() { _, _ = io.Copy(sink, ours) }) // It ends when either side is closed.
	return theirs, nil
}

// handOver leaves the step as the only holder of its ends.
func (p *stepStreams) handOver() { closeAll(p.theirs) }

func (p *stepStreams) drain() {
	if p.drainTerminal != nil {
		p.drainTerminal()
	}
	cutOff := time.AfterFunc(drainGrace, func() { closeAll(p.ours) })
	p.collecting.Wait()
	cutOff.Stop()
	closeAll(p.ours)
	for _, filter := range p.filters {
		_ = filter.Close() // A capture never fails.
	}
}

func closeAll(pipes []*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // It may be closed already.
	}
}
