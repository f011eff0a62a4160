package browser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/platform/filelock"
	"gangway/internal/platform/proc"
)

const pollInterval = 10 * time.Millisecond

func (c *Client) running() bool {
	held, _ := proc.LifelineHeld(c.dir.Lifeline()) // With no file, none runs.
	return held
}

// start returns when it is worth dialling again.
func (c *Client) start(ctx context.Context) error {
	if err := os.MkdirAll(string(c.dir), 0o700); err != nil {
		return notStarted(err)
	}
	release, err := filelock.Take(ctx, c.dir.Path("start.lock"), 0)
	defer release()
	if err != nil && !errors.Is(err, filelock.ErrBusy) && ctx.Err() == nil {
		return notStarted(err)
	}
	// One is being started, or is still closing its browsers.
	if err != nil || c.running() {
		return unresponsive(clock.Sleep(ctx, pollInterval))
	}
	supervisor, err := c.detach()
	if err != nil {
		return notStarted(err)
	}
	_ = supervisor.Input.Close() // It reads nothing.
	ready := make(chan bool, 1)
	go func() {
		said, _ := supervisor.Output.Read(make([]byte, 1))
		ready <- said > 0
		_ = supervisor.Wait() // The next call notices that it has gone.
	}()
	select {
	case <-ctx.Done():
		return unresponsive(ctx.Err())
	case listening := <-ready:
		if listening {
			return nil
		}
		lastWords, _ := os.ReadFile(c.dir.Lifeline())
		return notStarted(fmt.Errorf("it said %.2000q", lastWords))
	}
}

func (c *Client) detach() (*proc.Detached, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.Remove(c.dir.Lifeline()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	lifeline, err := proc.NewLifeline(c.dir.Lifeline())
	if err != nil {
		return nil, err
	}
	defer lifeline.Close()
	return proc.Detach(binary, []string{SupervisorCommand, c.stateDir}, lifeline)
}

func notStarted(cause error) error {
	return fault.New(fault.Unavailable, "supervisor_not_started", "The browser's supervisor could not be started.").
		WithHint("Ask the owner to run `gangway doctor`. The server's log has the cause.").WithRetry(false).WithCause(cause)
}
