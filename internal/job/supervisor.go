package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"gangway/internal/confine"
	"gangway/internal/platform/proc"
)

// SupervisorCommand is the hidden command that calls [Supervise] with its one argument.
const SupervisorCommand = "supervise"

// replyHeadStart keeps a supervisor's teardown from taking the processor that the reply needs.
const replyHeadStart = 2 * time.Millisecond

var (
	errCancelled = errors.New("the job was cancelled")
	errTimedOut  = errors.New("the step ran out of time")
)

type supervisor struct {
	spool    spool
	manifest manifest
	capture  *capture
	input    *inputQueue
	masks    masks
	listener net.Listener
	kinds    map[string]WorkFunc
	shop     *Shop
	// guard is nil where there is no sandbox.
	guard *confine.Guard
	// outcome is nil unless this was a spare.
	outcome *blank
	// recorded is set once the outcome is in the spool.
	recorded farewell
	// progress belongs to the goroutine that runs the steps.
	progress Outcome
	// stop ends the job's work, and abort its finally steps, which run in cleaning.
	stop, abort context.CancelCauseFunc
	cleaning    context.Context
}

// Supervise runs the job in a spool to its end, and leaves the outcome there.
// It reads the steps' inputs from input. If ctx ends, the job is interrupted.
// If it fails there is no outcome, and a server will reconcile the job.
// Once there is one it writes to done, since tidying up and exiting take a while.
func Supervise(ctx context.Context, spoolDir string, input io.Reader, done io.Writer, kinds map[string]WorkFunc) error {
	s := &supervisor{spool: spool(spoolDir), capture: newCapture(spool(spoolDir)), kinds: kinds}
	s.shop = newShop(s)
	defer func() { s.guard.Close() }()
	if err := s.receive(ctx, input); err != nil {
		return err
	}
	s.guard = s.guard.For(s.manifest.Policy, spoolDir)
	s.input = newInputQueue(s.manifest.input())
	s.cleaning, s.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	defer s.abort(nil)
	ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)

	// The socket's file stays, so no second supervisor can ever take this job's work.
	if err := s.listen(); err != nil {
		if _, taken := os.Lstat(s.spool.path(controlName)); taken == nil {
			return errors.New("the job has had a supervisor already")
		}
		return s.finish(startFailure(fmt.Errorf("no control socket: %w", pathless(err))))
	}
	defer s.listener.Close()
	go s.serveControl(s.listener)
	if err := s.finish(s.run(ctx)); err != nil {
		return err
	}
	s.recorded.say(done)
	time.Sleep(replyHeadStart)
	return nil
}

// listen makes the control socket, unless a spare has it already.
func (s *supervisor) listen() (err error) {
	if s.listener == nil {
		s.listener, err = proc.Listen(s.spool.path(controlName))
	}
	return err
}

// finish writes the outcome last but for the job's live mark, so that whoever
// sees it finds the slot free and the private files gone.
func (s *supervisor) finish(outcome Outcome) error {
	outcome.Findings = joined(s.guard.Finish(), s.shop.findings)
	s.queue().leave(s.manifest.ID)
	_ = s.spool.removePrivate() // release tries again.
	outcome = s.manifest.concluded(outcome, s.progress)
	outcome.Sandbox, outcome.OutputLost = s.manifest.Sandbox, s.capture.close()
	if err := s.record(outcome); err != nil {
		return err
	}
	s.spool.release()
	return nil
}

func (s *supervisor) record(outcome Outcome) error {
	if s.outcome.fill(s.spool.path(outcomeName), encodeOutcome(s.spool.id(), outcome)) || s.spool.writeOutcome(outcome) == nil {
		stdout, stderr := s.capture.sizes()
		s.recorded = farewell{outcomeFile{formatVersion, s.spool.id(), outcome}, stdout+stderr == 0 && !outcome.OutputLost}
		return nil
	}
	// On a full disk, the outcome is worth more than the end of the output.
	s.capture.giveUpEnd()
	outcome.OutputLost = true
	return s.spool.writeOutcome(outcome)
}
