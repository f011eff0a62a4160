package hostconfig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/workspace"
)

// Apply writes what the plan shows. It writes no file if any has changed since.
// A change that is already in place becomes Keep, so a plan can be applied again
// after an interruption.
func (p *Plan) Apply() error {
	type write struct {
		change  *Change
		file    *file
		content []byte
	}
	var writes []write
	for i := range p.Changes {
		if change := &p.Changes[i]; change.Writes() {
			f, content, err := change.prepare()
			if err != nil {
				return err
			}
			if change.Writes() {
				writes = append(writes, write{change, f, content})
			}
		}
	}
	for i, w := range writes {
		var err error
		if w.change.Backup, err = w.file.save(w.content); err != nil {
			failure := writeError(err, w.change.File)
			if i > 0 {
				failure.Message += " The hosts before it in the plan were changed."
				return failure.AfterSideEffects()
			}
			return failure
		}
		w.change.Applied = true
	}
	return nil
}

func (c *Change) prepare() (*file, []byte, error) {
	host, err := Find(c.Host)
	if err != nil {
		return nil, nil, err
	}
	host.File = c.File
	f, err := readFile(host, c.Name)
	if err != nil {
		return nil, nil, err
	}
	if f.digest() != c.Before {
		if current, _, err := f.entry(); err == nil && current.equal(c.Entry) {
			c.Action, c.Diff = Keep, ""
			return nil, nil, nil
		}
		return nil, nil, changed(c.File)
	}
	content, err := f.rewritten(c.Entry)
	if err == nil && ident.Digest(content) != c.After {
		err = fault.New(fault.Conflict, "plan_outdated", "Another version of Gangway made this plan.").WithHint("Run gangway setup again for a new plan.")
	}
	return f, content, err
}

func changed(path string) *fault.Error {
	return fault.New(fault.Conflict, "file_changed", "%s has changed since the plan was made, and was left as it is.", path).
		WithHint("Run gangway setup again for a new plan. If the host keeps rewriting the file, quit it first, or use --yes.")
}

// save returns the path of the backup, if there was a file to back up.
func (f *file) save(content []byte) (backup string, err error) {
	if !f.found {
		target := workspace.RealPath(f.host.File) // A dangling link stays a link.
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return "", err
		}
		return "", atomicfile.WriteNew(target, content, 0o600)
	}
	// Beside a link, not its target, which is often in a repository of dotfiles.
	backup = f.host.File + ".gangway-" + time.Now().Format("20060102-150405.000") + ".bak"
	if err := atomicfile.WriteNew(backup, f.content, 0o600); err != nil {
		return "", err
	}
	if err := atomicfile.Replace(f.host.File, f.content, content); err != nil {
		if now, _ := os.ReadFile(f.host.File); ident.Digest(now) == f.digest() {
			_ = os.Remove(backup) // It would only be clutter.
		}
		return "", err
	}
	return backup, nil
}

func writeError(err error, path string) *fault.Error {
	switch {
	case errors.Is(err, atomicfile.ErrChanged), errors.Is(err, fs.ErrExist):
		return changed(path)
	case errors.Is(err, atomicfile.ErrBusy):
		return fault.New(fault.Conflict, "file_busy", "Another program has %s open.", path).WithHint("Quit the host, and run the command again.")
	case errors.Is(err, atomicfile.ErrHardLinked):
		return fault.New(fault.Conflict, "hard_linked", "%s has other hard links, which would keep the old content.", path).WithHint(byHand)
	}
	return fileError(err, path)
}
