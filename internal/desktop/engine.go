// Package desktop lets a caller see and use applications and browser tabs:
// an observation makes a snapshot, which one action spends.
package desktop

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"gangway/internal/browser"
	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/desk"
	"gangway/internal/platform/filelock"
	"gangway/internal/secret"
)

const (
	// formatVersion is in each file of the engine's folder.
	formatVersion = 1
	pollInterval  = 40 * time.Millisecond
)

// Engine holds nothing between calls. What lasts is in its folder, so that
// every process of a state directory shares it.
type Engine struct {
	dir       string
	resources secret.Store
	browser   *browser.Client
	open      func(context.Context) (desk.Desktop, error)
	now       func() time.Time
}

// New returns the engine of a state directory, which need not exist.
func New(stateDir string, tabs *browser.Client) *Engine {
	return &Engine{dir: filepath.Join(stateDir, "desktop"), resources: secret.New(stateDir), browser: tabs, open: desk.Open, now: time.Now}
}

// connect opens the desktop for reading. The caller closes it.
func (e *Engine) connect(ctx context.Context) (desk.Desktop, error) {
	secrets, err := e.typedSecrets()
	if err != nil {
		return nil, err
	}
	d, err := e.open(ctx)
	if err != nil {
		return nil, err
	}
	return discreet{Desktop: d, secrets: secrets}, nil
}

// control is connect for a call that sends input. There is one pointer and one
// keyboard, so such calls take turns across processes.
func (e *Engine) control(ctx context.Context) (d desk.Desktop, release func(), err error) {
	unlock, err := e.lock(ctx, "input")
	if err != nil {
		return nil, nil, err
	}
	if d, err = e.connect(ctx); err != nil {
		unlock()
		return nil, nil, err
	}
	return d, func() {
		_ = d.Close() // The system has taken the events by now.
		unlock()
	}, nil
}

func (e *Engine) lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err = filelock.Take(ctx, filepath.Join(e.dir, name+".lock"), filelock.Forever)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.Timeout, "desktop_busy", "Another call is using the desktop.").WithHint("Send the call again.")
	}
	return unlock, err
}

// await reports whether a condition came to hold within some time. It asks at least once.
func await(ctx context.Context, patience time.Duration, holds func() (bool, error)) (bool, error) {
	deadline := time.Now().Add(patience)
	for {
		if held, err := holds(); held || err != nil || !time.Now().Before(deadline) {
			return held && err == nil, err
		}
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return false, err
		}
	}
}

type versioned[T any] struct {
	Version int `json:"version"`
	Content T   `json:"content"`
}

func writeFile[T any](path string, content T) error {
	return atomicfile.WriteUnsynced(path, func(file *os.File) error {
		return json.NewEncoder(file).Encode(versioned[T]{formatVersion, content})
	})
}

// readFile takes a file that is damaged or of another version for a missing
// one: nothing here is worth keeping past a crash or an upgrade.
func readFile[T any](path string) (content T, found bool, err error) {
	encoded, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return content, false, nil
	}
	var file versioned[T]
	if usable := err == nil && json.Unmarshal(encoded, &file) == nil && file.Version == formatVersion; usable {
		return file.Content, true, nil
	}
	return content, false, err
}

func invalid(reason, hint, format string, args ...any) error {
	return fault.New(fault.InvalidRequest, reason, format, args...).WithHint("%s", hint)
}

func missing(action, argument string) error {
	return invalid("missing_argument", "Add "+argument+".", "The action %s needs %s.", action, argument)
}
