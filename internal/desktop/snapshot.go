package desktop

import (
	"context"
	"image"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
)

const (
	snapshotPrefix   = "snap"
	snapshotsKept    = 64
	snapshotLifetime = 10 * time.Minute
)

// Surface is the kind of thing that is observed.
type Surface string

// The surfaces.
const (
	Application Surface = "application"
	Browser     Surface = "browser"
)

// snapshot is what a caller saw, as far as an action needs it. It holds no field's value.
type snapshot struct {
	Account string    `json:"account"`
	Taken   time.Time `json:"taken"`
	// View is how it was observed, and so how it is observed again after the action.
	View View `json:"view"`
	// Look is empty if the caller got no screenshot.
	Look look `json:"look,omitempty"`

	// PID is 0 for a screen on which no application was active.
	PID     int      `json:"pid,omitempty"`
	Windows []window `json:"windows,omitempty"`
	// Everyone is the windows of all applications, if the whole screen was observed.
	Everyone []window `json:"everyone,omitempty"`
	// Area is the part of the screen, or of a tab's page, that a screenshot shows.
	Area  image.Rectangle `json:"area,omitzero"`
	Nodes []node          `json:"nodes,omitempty"`
	// LastRef is the highest number that a ref has had.
	LastRef int `json:"last_ref,omitempty"`

	URL string `json:"url,omitempty"`
	// Identities holds a digest of the role and name of each of a tab's refs.
	Identities map[string]string `json:"identities,omitempty"`
}

// window is one that is on the screen.
type window struct {
	ID     uint64          `json:"id"`
	Bounds image.Rectangle `json:"bounds"`
}

func (e *Engine) snapshotDir() string { return filepath.Join(e.dir, "snapshots") }

func (e *Engine) keep(s *snapshot) (id string, err error) {
	if err := os.MkdirAll(e.snapshotDir(), 0o700); err != nil {
		return "", err
	}
	e.prune()
	id, s.Taken = ident.New(snapshotPrefix), e.now()
	return id, writeFile(filepath.Join(e.snapshotDir(), id), s)
}

// prune makes room for one more. What it cannot remove, the next call will.
func (e *Engine) prune() {
	entries, _ := os.ReadDir(e.snapshotDir())
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, file := range files {
		if i >= snapshotsKept-1 || e.now().Sub(file.ModTime()) > snapshotLifetime {
			_ = os.Remove(filepath.Join(e.snapshotDir(), file.Name()))
		}
	}
}

func (e *Engine) recall(id, account string) (*snapshot, error) {
	if !ident.Valid(snapshotPrefix, id) {
		return nil, noSnapshot()
	}
	s, found, err := readFile[snapshot](filepath.Join(e.snapshotDir(), id))
	if err != nil {
		return nil, err
	}
	if !found || s.Account != account || e.now().Sub(s.Taken) > snapshotLifetime {
		return nil, noSnapshot()
	}
	return &s, nil
}

// spend succeeds once for a snapshot that recall has returned.
func (e *Engine) spend(ctx context.Context, id string) error {
	// On Windows, two who remove a file at once may both succeed.
	unlock, err := e.lock(ctx, "snapshots")
	if err != nil {
		return err
	}
	defer unlock()
	if err = os.Remove(filepath.Join(e.snapshotDir(), id)); os.IsNotExist(err) {
		return noSnapshot()
	}
	return err
}

const observeAgain = "Call computer_observe again."

func noSnapshot() error {
	return fault.New(fault.Conflict, "snapshot_missing_or_expired", "The snapshot is spent, expired or unknown.").
		WithHint("Use the snapshot_id of the last computer_act, or call computer_observe again.")
}

func stale(what string) error {
	return fault.New(fault.Conflict, "stale_snapshot", "%s since the snapshot, so the action was not sent.", what).WithHint(observeAgain)
}
