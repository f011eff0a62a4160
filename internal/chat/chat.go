// Package chat makes workers of the chat tabs of A3_2, a browser with logged-in
// conversations. Their tasks are the ledger's and their claims are leases. It
// keeps only the names, the pace of sending, and the messages under way.
package chat

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/filelock"
	"gangway/internal/task"
)

const (
	formatVersion = 1
	rosterName    = "agents.json"
	// lockPatience is within the time that hosts give a call.
	lockPatience = 30 * time.Second
)

// Engine is one process's way to the chat agents of a state directory.
type Engine struct {
	Tasks *task.Engine
	dir   folder
}

// New does no work.
func New(tasks *task.Engine) *Engine {
	return &Engine{Tasks: tasks, dir: folderOf(tasks.Settings.StateDir)}
}

// folder is what servers and couriers share.
type folder string

func folderOf(stateDir string) folder { return folder(filepath.Join(stateDir, "chat")) }

func (f folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

// roster is agents.json.
type roster struct {
	Version int      `json:"version"`
	Agents  []*Agent `json:"agents"`
	Pace    pace     `json:"pace"`
}

func (f folder) roster() (*roster, error) {
	r := &roster{Version: formatVersion}
	if err := readJSON(f.path(rosterName), r); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if slices.Contains(r.Agents, nil) {
		return nil, unreadable(rosterName)
	}
	return r, nil
}

func (f folder) save(r *roster) error { return atomicfile.WriteJSON(f.path(rosterName), r) }

// hold runs act while no other process changes an agent. The lock comes before any task's.
func (f folder) hold(ctx context.Context, act func(*roster) error) error {
	if err := os.MkdirAll(f.path(messagesName), 0o700); err != nil {
		return fault.FromOS(err, "the state directory")
	}
	release, err := filelock.Take(ctx, f.path("lock"), lockPatience)
	if errors.Is(err, filelock.ErrBusy) {
		return fault.New(fault.Conflict, "chat_busy", "Another call is changing the chat agents.").WithHint("Send the call again.").WithRetry(true)
	} else if err != nil {
		return err
	}
	defer release()
	r, err := f.roster()
	if err != nil {
		return err
	}
	return act(r)
}

// edit is hold, and saves the roster unless change fails.
func (f folder) edit(ctx context.Context, change func(*roster) error) error {
	return f.hold(ctx, func(r *roster) error {
		if err := change(r); err != nil {
			return err
		}
		return f.save(r)
	})
}

func readJSON(path string, into any) error {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var format struct{ Version int }
	if json.Unmarshal(encoded, &format) != nil || format.Version != formatVersion || json.Unmarshal(encoded, into) != nil {
		return unreadable(filepath.Base(path))
	}
	return nil
}

func unreadable(name string) error {
	return fault.New(fault.IntegrityError, "chat_state_unreadable", "%s is damaged, or from a newer Gangway.", name).
		WithHint("Ask the owner to upgrade, or to remove that file from the state directory's chat folder.")
}
