package job

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"gangway/internal/confine"
	"gangway/internal/platform/proc"
)

// Command is a program for a [Shop] to start.
type Command struct {
	// Policy is an index into [Work.Policies].
	Policy int
	Argv   []string
	Dir    string
	// Env is the whole environment.
	Env []string
	// Fed gives it a pipe to read, and Joined sends both its streams to Stdout.
	Fed, Joined bool
}

// Process is a started [Command]. When it exits, the rest of its tree is
// ended, so that its streams come to their end.
type Process struct {
	// Stdin is nil unless the command is fed, and Stderr if it is joined.
	Stdin, Stdout, Stderr *os.File

	stop      func()
	gone      chan struct{}
	exit      proc.Exit
	exited    bool
	survivors int
}

// Wait returns once the whole tree has gone. exited is false if the program had to be ended.
func (p *Process) Wait() (exit proc.Exit, exited bool) {
	<-p.gone
	return p.exit, p.exited
}

// Start runs a command until it exits or ctx ends. A supervisor has one tree at
// a time, so this ends the one before. Nothing else may be started, git
// included, until [Shop.Clear]. An error holds no path.
func (w *Shop) Start(ctx context.Context, command Command) (*Process, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clear()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p := &Process{gone: make(chan struct{})}
	tree, err := w.start(command, p)
	if err != nil {
		closeAll([]*os.File{p.Stdin, p.Stdout, p.Stderr})
		return nil, pathless(err)
	}
	ctx, p.stop = context.WithCancel(ctx)
	w.running = p
	go p.attend(ctx, tree)
	return p, nil
}

func (w *Shop) start(command Command, p *Process) (_ *proc.Tree, err error) {
	policies := w.Work().Policies
	if command.Policy >= len(policies) || len(command.Argv) == 0 {
		return nil, errors.New("it has no sandbox or no program")
	}
	program, err := locate(policies[command.Policy], command.Argv, command.Dir, w.s.manifest.traced(command.Env))
	if err != nil {
		return nil, err
	}
	defer func() { closeAll([]*os.File{program.Stdin, program.Stdout, program.Stderr}) }()
	if command.Fed {
		program.Stdin, p.Stdin, err = os.Pipe()
	} else {
		program.Stdin, err = os.Open(os.DevNull)
	}
	if err == nil {
		p.Stdout, program.Stdout, err = os.Pipe()
	}
	if program.Stderr = program.Stdout; err == nil && !command.Joined {
		p.Stderr, program.Stderr, err = os.Pipe()
	}
	dir := w.s.spool.guardDir(command.Policy)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	if w.guards[command.Policy] == nil {
		w.guards[command.Policy] = policies[command.Policy].Guard(dir)
	}
	w.guard = w.guards[command.Policy]
	return explained(w.guard.Start(program, treeName(w.JobID(), 0), w.s.spool.path(privateName)))
}

func (p *Process) attend(ctx context.Context, tree *proc.Tree) {
	defer close(p.gone)
	select {
	case p.exit = <-tree.Exited():
		p.exited, p.survivors = true, tree.End(stragglerGrace).Survivors
	case <-ctx.Done():
		p.exit, p.survivors = proc.Exit{Code: -1}, tree.End(0).Survivors
	}
	if p.survivors > 0 {
		time.AfterFunc(drainGrace, p.closeStreams)
	}
}

func (p *Process) closeStreams() { closeAll([]*os.File{p.Stdin, p.Stdout, p.Stderr}) }

// Remains are what a work's processes have left so far.
type Remains struct {
	confine.Findings
	// Survivors could not be ended.
	Survivors int
}

// Clear ends the tree that is running, closes its streams, and sets aside the protected files that it planted.
func (w *Shop) Clear() Remains {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clear()
	return Remains{w.findings, w.survivors}
}

func (w *Shop) clear() {
	if p := w.running; p != nil {
		p.stop()
		<-p.gone
		p.closeStreams()
		w.running, w.survivors = nil, w.survivors+p.survivors
	}
	w.findings, w.guard = joined(w.findings, w.guard.Finish()), nil
}

// Run runs a command to its end, and writes both its streams to output. It leaves the shop clear.
func (w *Shop) Run(ctx context.Context, command Command, output io.Writer) (exit proc.Exit, exited bool, err error) {
	command.Fed, command.Joined = false, true
	defer w.Clear()
	p, err := w.Start(ctx, command)
	if err != nil {
		return proc.Exit{}, false, err
	}
	var collecting sync.WaitGroup
	collecting.Go(func() { _, _ = io.Copy(output, p.Stdout) }) // It ends when either side is closed.
	exit, exited = p.Wait()
	defer time.AfterFunc(drainGrace, p.closeStreams).Stop()
	collecting.Wait()
	return exit, exited, nil
}
