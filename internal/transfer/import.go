package transfer

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/smallfile"
	"gangway/internal/workspace"
)

// Plan is what an import would do. It is bound to the files as they were when it was made.
type Plan struct {
	Changes []Change `json:"changes"`
	Files   []*Write `json:"files"`
	// LeftOut is what the export lacks, and Displaced this machine's own secrets in the files that give way.
	LeftOut   []Omission `json:"left_out"`
	Displaced []string   `json:"displaced_secrets,omitempty"`
	Missing   []string   `json:"missing_paths"`
	Applied   bool       `json:"applied"`

	stateDir string
}

// Write is one file of a plan.
type Write struct {
	Path     string `json:"path"`
	Replaces bool   `json:"replaces"`
	// Backup is set by Apply.
	Backup string `json:"backup,omitempty"`

	old, content []byte
}

// NewPlan writes only to a temporary folder. It uses the bundle up.
func NewPlan(b *Bundle, settings *config.Settings) (*Plan, error) {
	if settings.Home == "" {
		return nil, fault.New(fault.InvalidRequest, "no_home", "There is no home directory to import into.").WithHint("Set HOME.")
	}
	old, err := gather(settings)
	if err != nil {
		return nil, err
	}
	old.fillHome(settings.Home)
	b.fillHome(settings.Home)
	delete(b.Config, "state_dir")
	if b.Rules == nil {
		old.Rules = nil // They stay.
	}
	p := &Plan{Changes: compare(old, b), Files: []*Write{}, LeftOut: b.LeftOut, Missing: b.missing(filepath.Dir(settings.ConfigFile)), stateDir: settings.StateDir}
	for _, omission := range old.LeftOut {
		p.Displaced = append(p.Displaced, omission.Key)
	}
	named, err := indented([]table{b.Workers, b.Manifests, b.Definitions})
	if err != nil {
		return nil, refused(err.Error())
	}
	to := layout{settings.ConfigFile, settings.StateDir, "imported-" + ident.Digest(named)[:8]}
	if err := b.rehearse(to.folder); err != nil {
		return nil, err
	}
	// Or the ledger would seem to be gone.
	if own, _ := readTOML(settings.ConfigFile); own["state_dir"] != nil {
		b.Config["state_dir"] = own["state_dir"]
	}
	files, err := b.render(to)
	for _, f := range files {
		err = errors.Join(err, p.add(f))
	}
	return p, err
}

func (p *Plan) add(f file) error {
	old, err := smallfile.Read(f.path, maxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.FromOS(err, f.path)
	}
	if err != nil || !bytes.Equal(old, f.content) {
		p.Files = append(p.Files, &Write{Path: f.path, Replaces: err == nil, old: old, content: f.content})
	}
	return nil
}

func refused(problem string) error {
	return fault.New(fault.InvalidRequest, "invalid_export", "The export holds settings that cannot be used here. %s", problem).
		WithHint("Correct that key in the export, or on the machine that it came from. Nothing was changed.")
}

// rehearse imports into a temporary folder, and reads the result as a server would.
func (b *Bundle) rehearse(folder string) error {
	dir, err := os.MkdirTemp("", "gangway-import-")
	if err != nil {
		return fault.FromOS(err, os.TempDir())
	}
	dir = config.Absolute(dir)
	defer func() { _ = atomicfile.RemovePath(dir) }() // The system clears what is left there.
	files, err := b.render(layout{filepath.Join(dir, "config.toml"), dir, folder})
	if err != nil {
		return refused(err.Error())
	}
	for _, f := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(f.path), 0o700), os.WriteFile(f.path, f.content, 0o600)); err != nil {
			return fault.FromOS(err, os.TempDir())
		}
	}
	flags := config.Flags{Config: filepath.Join(dir, "config.toml"), StateDir: dir}
	if b.Workers != nil {
		flags.WorkerProfiles = filepath.Join(dir, folder, profilesName)
	}
	settings, err := config.Load(flags)
	if err == nil {
		err = check(settings)
	}
	if err != nil {
		return refused(strings.NewReplacer(filepath.Join(dir, folder)+string(filepath.Separator), "", dir+string(filepath.Separator), "").Replace(fault.From(err).Message))
	}
	return nil
}

// Apply writes every file or none. The backups go where no caller can read them.
func (p *Plan) Apply() error {
	backups := filepath.Join(p.stateDir, "imports", time.Now().Format("20060102-150405.000"))
	for _, w := range p.Files {
		if w.Replaces {
			w.Backup = filepath.Join(backups, filepath.Base(filepath.Dir(w.Path))+"-"+filepath.Base(w.Path))
			if _, err := create(w.Backup, w.old); err != nil {
				return unwritten(err, w.Backup, nil)
			}
		}
	}
	var undo []func() error
	for _, w := range p.Files {
		restore, err := w.write()
		if undo = append(undo, restore); err != nil {
			var stuck error
			for _, restore := range slices.Backward(undo) {
				stuck = errors.Join(stuck, restore())
			}
			return unwritten(err, w.Path, stuck)
		}
	}
	p.Applied = true
	return nil
}

func (w *Write) write() (restore func() error, err error) {
	if !w.Replaces {
		return create(w.Path, w.content)
	}
	if err := atomicfile.Replace(w.Path, w.old, w.content); err != nil {
		return func() error { return nil }, err
	}
	return func() error { return atomicfile.Replace(w.Path, w.content, w.old) }, nil
}

// create also returns the way to remove what it made, even after a failure.
func create(path string, content []byte) (remove func() error, err error) {
	path = workspace.RealPath(path)
	var made []string
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			made = append(made, dir)
		}
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = atomicfile.WriteNew(path, content, 0o600)
	}
	written := err == nil
	return func() (err error) {
		if written {
			err = os.Remove(path)
		}
		for _, dir := range made {
			_ = os.Remove(dir) // An empty folder does no harm.
		}
		return err
	}, err
}

func unwritten(err error, path string, stuck error) error {
	failure := fault.FromOS(err, path).WithHint("Make room or let this user write there, and import again. Nothing was changed.")
	switch {
	case errors.Is(err, atomicfile.ErrChanged), errors.Is(err, fs.ErrExist):
		failure = fault.New(fault.Conflict, "file_changed", "%s has changed since the import was shown.", path).WithHint("Import again. Nothing was changed.")
	case errors.Is(err, atomicfile.ErrHardLinked), errors.Is(err, atomicfile.ErrBusy):
		failure = fault.New(fault.Conflict, "file_busy", "%s cannot be replaced: %v.", path, err).WithHint("Move it away, and import again. Nothing was changed.")
	}
	if stuck != nil {
		return failure.WithHint("Not all could be put back (%v). The earlier files are under imports in the state directory.", stuck).AfterSideEffects()
	}
	return failure
}
