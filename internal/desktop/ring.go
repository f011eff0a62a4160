package desktop

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"image/color"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/platform/desk"
	"gangway/internal/platform/proc"
)

// RingCommand is the hidden command that runs [ServeRing].
const RingCommand = desk.RingCommand

const (
	ringWatchInterval = 100 * time.Millisecond
	ringStopPatience  = 10 * time.Second
)

// Ring is the look of the ring around the pointer.
type Ring struct {
	// Color is #RRGGBB.
	Color string `json:"color,omitempty"`
	Size  int    `json:"size,omitempty"`
}

func (r Ring) parse() (desk.Ring, error) {
	digits, hasHash := strings.CutPrefix(r.Color, "#")
	rgb, err := hex.DecodeString(digits)
	if !hasHash || err != nil || len(rgb) != 3 {
		return desk.Ring{}, invalid("invalid_color", "Give one such as #00E5FF.", "The color is not of the form #RRGGBB.")
	}
	return desk.Ring{Color: color.RGBA{R: rgb[0], G: rgb[1], B: rgb[2], A: math.MaxUint8}, Size: r.Size}, nil
}

// ringOrder is what the ring's process reads on its standard input.
type ringOrder struct {
	Ring Ring `json:"ring"`
	// Record is the file that keeps the ring up by existing, so that stopping
	// it takes no process id, which a stranger may have by then.
	Record string `json:"record"`
	// Env leads to the display, which a detached process does not inherit.
	Env []string `json:"env"`
}

func (e *Engine) ringRecord() string   { return filepath.Join(e.dir, "ring.json") }
func (e *Engine) ringLifeline() string { return filepath.Join(e.dir, "ring.log") }

func (e *Engine) ringAlive() (bool, error) {
	held, err := proc.LifelineHeld(e.ringLifeline())
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return held, err
}

// RingStatus returns the ring that is showing, if any.
func (e *Engine) RingStatus() (ring Ring, running bool, err error) {
	if alive, err := e.ringAlive(); !alive {
		return Ring{}, false, err
	}
	return readFile[Ring](e.ringRecord())
}

// StopRing returns once the ring has gone.
func (e *Engine) StopRing(ctx context.Context) error {
	unlock, err := e.lock(ctx, "ring")
	if err != nil {
		return err
	}
	defer unlock()
	return e.stopRing(ctx)
}

func (e *Engine) stopRing(ctx context.Context) error {
	if err := removeIfThere(e.ringRecord()); err != nil {
		return err
	}
	gone, err := await(ctx, ringStopPatience, func() (bool, error) {
		alive, err := e.ringAlive()
		return !alive, err
	})
	if err == nil && !gone {
		return fault.New(fault.Timeout, "ring_not_stopped", "The ring's process has not ended yet.").WithHint("Send the call again.")
	}
	return err
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// StartRing shows a ring in place of any other, in a process that outlives this one.
func (e *Engine) StartRing(ctx context.Context, ring Ring) error {
	if _, err := ring.parse(); err != nil {
		return err
	}
	unlock, err := e.lock(ctx, "ring")
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.stopRing(ctx); err != nil {
		return err
	}
	if err := errors.Join(removeIfThere(e.ringLifeline()), writeFile(e.ringRecord(), ring)); err != nil {
		return err
	}
	if err := e.launchRing(ctx, ring); err != nil {
		_ = os.Remove(e.ringRecord()) // So that a ring which is only late does not stay.
		return err
	}
	return nil
}

func (e *Engine) launchRing(ctx context.Context, ring Ring) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	lifeline, err := proc.NewLifeline(e.ringLifeline())
	if err != nil {
		return err
	}
	defer lifeline.Close()
	process, err := proc.Detach(binary, []string{RingCommand}, lifeline)
	if err != nil {
		return err
	}
	answered := make(chan error, 1)
	go func() {
		env := proc.CleanEnv("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "XDG_RUNTIME_DIR")
		var refusal *fault.Error
		err := errors.Join(json.NewEncoder(process.Input).Encode(ringOrder{ring, e.ringRecord(), env}), process.Input.Close(),
			json.NewDecoder(process.Output).Decode(&refusal))
		switch {
		case refusal != nil:
			err = refusal
		case err != nil:
			err = fault.New(fault.ExecutionFailed, "ring_failed", "The ring's process ended before it showed the ring.").
				WithHint("The owner can read desktop/ring.log in the state directory.").WithCause(err)
		}
		answered <- err
		_ = process.Wait() // Only so that it leaves no zombie.
	}()
	select {
	case err := <-answered:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ServeRing is the ring's process. It answers its order with null once the
// ring is up, or with an error.
func ServeRing(ctx context.Context, orders io.Reader, answers io.Writer) error {
	answered := false
	answer := func(refusal *fault.Error) {
		if !answered {
			answered = true
			_ = json.NewEncoder(answers).Encode(refusal) // A starter that has left has removed the record.
		}
	}
	err := showRing(ctx, orders, func() { answer(nil) })
	if err != nil {
		answer(fault.From(err))
	}
	return err
}

func showRing(ctx context.Context, orders io.Reader, shown func()) error {
	var order ringOrder
	if err := json.NewDecoder(orders).Decode(&order); err != nil {
		return err
	}
	for _, entry := range order.Env {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	ring, err := order.Ring.parse()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for clock.Sleep(ctx, ringWatchInterval) == nil {
			if _, err := os.Stat(order.Record); errors.Is(err, os.ErrNotExist) {
				return
			}
		}
	}()
	d, err := desk.Open(ctx)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.ShowRing(ctx, ring, shown)
}
