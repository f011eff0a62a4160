package browser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

const pollInterval = 10 * time.Millisecond

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

func (c *Client) running() bool {
	held, _ := proc.LifelineHeld(c.dir.Lifeline()) // With no file, none runs.
	return held
}

// start returns when it is worth dialling again.
func (c *Client) start(ctx context.Context) error {
	if err := os.MkdirAll(string(c.dir), 0o700); err != nil {
		return notStarted(err)
	}
	lock := flock.New(c.dir.Path("start.lock"))
	defer lock.Close()
	locked, err := lock.TryLock()
	if err != nil {
		return notStarted(err)
	}
	// One is being started, or is still closing its browsers.
	if !locked || c.running() {
		return unresponsive(pause(ctx))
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
