package link

import (
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/filelock"
)

// The files of the link's folder in the state directory.
const (
	folderName    = "link"
	enrolmentFile = "enrolment.json"
	joiningFile   = "joining.json"
	statusFile    = "status.json"
	latestFile    = "latest-call"
	lockFile      = "lock"

	// lockPatience outlasts a look by `gangway status`, and a predecessor's last moments.
	lockPatience = 2 * time.Second
)

// enrolment is all that makes this a machine of its gateway.
type enrolment struct {
	Machine    Member            `json:"machine"`
	Credential string            `json:"credential"`
	Key        ed25519.PublicKey `json:"gateway_key"`
	// TokenHash tells the spent join token from a new one.
	TokenHash string `json:"token_hash"`
	// Logins have worked here. Revoked ones may have work that is yet to be stopped.
	Logins  []login `json:"logins,omitempty"`
	Revoked []login `json:"revoked,omitempty"`
}

// folder is the link's state, held by one process.
type folder struct {
	dir    string
	unlock func()
	mark   *os.File
}

func openFolder(ctx context.Context, stateDir string) (*folder, error) {
	if !filepath.IsAbs(stateDir) {
		return nil, errors.New("the state directory is not an absolute path")
	}
	f := &folder{dir: filepath.Join(stateDir, folderName)}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, fault.FromOS(err, folderName)
	}
	var err error
	if f.unlock, err = filelock.Take(ctx, filepath.Join(f.dir, lockFile), lockPatience); errors.Is(err, filelock.ErrBusy) {
		return nil, fault.New(fault.Conflict, "already_connected", "Another gangway connect is running on this state directory.").
			WithHint("Stop it first. To join a second gateway, use --env NAME.")
	} else if err != nil {
		return nil, fault.FromOS(err, lockFile)
	}
	if f.mark, err = os.OpenFile(filepath.Join(f.dir, latestFile), os.O_RDWR|os.O_CREATE, 0o600); err == nil {
		// From here on the file has its block, and a full disk cannot refuse a write.
		err = f.setLatest(f.latest())
	}
	if err != nil {
		f.close()
		return nil, fault.FromOS(err, latestFile)
	}
	return f, nil
}

func (f *folder) close() {
	_ = f.mark.Close() // Each write was checked.
	f.unlock()
}

// latest is the issue time of the newest call that was taken, or 0.
func (f *folder) latest() int64 {
	var stored [8]byte
	_, _ = f.mark.ReadAt(stored[:], 0) // A new file holds nothing.
	return int64(binary.BigEndian.Uint64(stored[:]))
}

func (f *folder) setLatest(issued int64) error {
	_, err := f.mark.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(issued)), 0)
	return err
}

// write replaces a file whole, and so that it outlasts a loss of power.
func (f *folder) write(name string, value any) error {
	if err := atomicfile.WriteJSON(filepath.Join(f.dir, name), value); err != nil {
		return fault.FromOS(err, name)
	}
	return nil
}

// read leaves value alone if the file is not there.
func read(dir, name string, value any) error {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fault.FromOS(err, name)
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fault.New(fault.IntegrityError, "link_state", "%s/%s in the state directory is damaged.", folderName, name).
			WithHint("Delete it, and enrol again with a new join token.").WithCause(err)
	}
	return nil
}
