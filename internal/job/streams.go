package job

import (
	"io"
	"os"
	"sync"
	"time"

	"gangway/internal/platform/proc"
)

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
