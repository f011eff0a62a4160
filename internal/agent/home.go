package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
)

const (
	maxLoginBytes = 1 << 20
	// loginInterval is how soon the user's own CLI gets a refreshed login. The old one may be void by then.
	loginInterval = 2 * time.Second
)

// home is an agent's private home. The agent may have left anything there, so
// it is reached only through a root. After an error, it does nothing more.
type home struct {
	root *os.Root
	// logins maps a name in the home to the user's file.
	logins map[string]string
	err    error
}

// furnish fills the private home. The function that it returns is for when the agent has gone.
func (s *session) furnish(fill func(*home)) (func(), error) {
	root, err := os.OpenRoot(s.Home)
	if err != nil {
		return nil, fault.FromOS(err, "the agent's home")
	}
	h := &home{root: root, logins: map[string]string{}}
	if fill(h); h.err != nil {
		_ = root.Close()
		return nil, fault.FromOS(h.err, "the agent's home")
	}
	done := make(chan struct{})
	var saver sync.WaitGroup
	saver.Go(func() {
		for ticks, last := time.Tick(loginInterval), false; !last; {
			select {
			case <-ticks:
			case <-done:
				last = true
			}
			for name, original := range h.logins {
				h.saveLogin(name, original)
			}
		}
	})
	return func() {
		close(done)
		saver.Wait()
		_ = root.Close()
	}, nil
}

// remove leaves a name free, in a folder that exists.
func (h *home) remove(name string) {
	if h.err == nil {
		h.err = errors.Join(h.root.MkdirAll(filepath.Dir(name), 0o700), h.root.RemoveAll(name))
	}
}

func (h *home) put(name string, content []byte) {
	if h.remove(name); h.err == nil {
		h.err = h.root.WriteFile(name, content, 0o600)
	}
}

// copy brings a file of the user's along, if there is one.
func (h *home) copy(name, original string) {
	if text, _ := readUserFile(original); len(text) > 0 {
		h.put(name, text)
	}
}

// login links to the user's file, so that all runs share a refreshed token at once.
func (h *home) login(name, original string) {
	h.saveLogin(name, original) // An earlier run may have been killed before it could.
	h.remove(name)
	if _, err := os.Stat(original); err != nil || h.err != nil {
		return
	}
	h.logins[name] = original
	// The sandbox shows the file only by its real name.
	target, err := filepath.EvalSymlinks(original)
	if err != nil || h.root.Symlink(target, name) != nil {
		h.copy(name, original) // Windows lets few users make links.
	}
}

// saveLogin gives the user a login that the agent has put in the link's place.
func (h *home) saveLogin(name, original string) {
	private, err := h.root.Lstat(name)
	if err != nil || !private.Mode().IsRegular() || private.Size() == 0 || private.Size() > maxLoginBytes {
		return
	}
	original, _ = filepath.EvalSymlinks(original)
	if users, err := os.Stat(original); err != nil || users.ModTime().After(private.ModTime()) {
		return
	}
	fresh, freshErr := fs.ReadFile(h.root.FS(), name)
	old, oldErr := os.ReadFile(original)
	halfWritten := json.Valid(old) && !json.Valid(fresh)
	if freshErr == nil && oldErr == nil && !halfWritten && !bytes.Equal(old, fresh) {
		_ = atomicfile.Replace(original, old, fresh) // The next tick or run tries again.
	}
}
