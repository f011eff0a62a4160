package link

import (
	"path/filepath"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/filelock"
)

// State is how a machine's link stands.
type State string

// The states. Stopped and Refused mean that no `gangway connect` is running.
const (
	Connecting State = "connecting"
	Connected  State = "connected"
	Stopped    State = "stopped"
	Refused    State = "refused"
)

// Status is what `gangway connect` last said of its link.
type Status struct {
	State   State     `json:"state"`
	Since   time.Time `json:"since,omitzero"`
	Gateway string    `json:"gateway"`
	Machine string    `json:"machine,omitempty"`
	// Plain says that the link leaves this machine without TLS.
	Plain bool `json:"plain,omitempty"`
	// Problem is why the last attempt failed, and Cause the detail.
	Problem *fault.Error `json:"problem,omitempty"`
	Cause   string       `json:"cause,omitempty"`
}

// ReadStatus returns nil on a machine that never tried to connect. It creates nothing there.
func ReadStatus(stateDir string) (*Status, error) {
	dir := filepath.Join(stateDir, folderName)
	var status *Status
	if err := read(dir, statusFile, &status); err != nil || status == nil {
		return nil, err
	}
	held, err := filelock.Held(filepath.Join(dir, lockFile))
	if err != nil {
		return nil, fault.FromOS(err, lockFile)
	}
	if !held && (status.State == Connected || status.State == Connecting) {
		status.State, status.Since = Stopped, time.Time{}
	}
	return status, nil
}

// Enrolled reports whether the machine has a credential.
func Enrolled(stateDir string) bool {
	var e enrolment
	return read(filepath.Join(stateDir, folderName), enrolmentFile, &e) == nil && e.Credential != ""
}
