package proc

import (
	"errors"
	"os"
	"os/exec"
)

// Piped is a long-lived program that is driven through two pipes beside its standard streams.
type Piped struct {
	// In and Out are our ends of the pipes that it reads and writes.
	In, Out *os.File
	process *os.Process
	exited  chan struct{}
}

// StartPiped starts a program with the pipes as descriptors 3 and 4. Windows has no such
// numbers, so there the program gets handlesFlag first, followed by the two handles.
func StartPiped(c Command, handlesFlag string) (*Piped, error) {
	theirIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	out, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer theirOut.Close()
	cmd := &exec.Cmd{
		Path: c.Path, Args: append([]string{c.Path}, c.Args...), Dir: c.Dir, Env: append([]string{}, c.Env...),
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, WaitDelay: stopGrace,
	}
	handPipes(cmd, theirIn, theirOut, handlesFlag)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	p := &Piped{In: in, Out: out, process: cmd.Process, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // How it ended changes nothing.
		close(p.exited)
	}()
	return p, nil
}

// Exited is closed when the program has gone.
func (p *Piped) Exited() <-chan struct{} { return p.exited }

// Kill ends the program at once, and returns when it has gone.
func (p *Piped) Kill() {
	select {
	case <-p.exited:
	default:
		killWithChildren(p.process)
		<-p.exited
	}
}
