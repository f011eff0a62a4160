package run

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Standing is as much of a task as the runs that depend on it need, since they
// never open the ledger. A run writes it as it ends, and a server at every other change.
type Standing struct {
	// Status is the task's.
	Status string `json:"status"`
	// VerifiedCommit is set while the task is completed.
	VerifiedCommit string `json:"verified_commit,omitempty"`
	Merged         bool   `json:"merged,omitempty"`
}

func standingPath(stateDir, taskID string) string {
	return filepath.Join(TaskDir(stateDir, taskID), "standing")
}

// WriteStanding makes the task's folder if it is absent.
func WriteStanding(stateDir, taskID string, standing Standing) error {
	if err := os.MkdirAll(TaskDir(stateDir, taskID), 0o700); err != nil {
		return err
	}
	return writeRecord(standingPath(stateDir, taskID), standing, false)
}

// ReadStanding gives the zero Standing for a task that has none yet.
func ReadStanding(stateDir, taskID string) (Standing, error) {
	standing, err := readRecord[Standing](standingPath(stateDir, taskID))
	if errors.Is(err, fs.ErrNotExist) {
		return Standing{}, nil
	}
	return standing, err
}

// Met reports whether the task's dependents may start.
func (s Standing) Met() bool { return s.Merged || s.Status == string(Completed) }

// hopeless leaves out a blocked task, which its owner is expected to resume.
func (s Standing) hopeless() bool {
	return !s.Merged && slices.Contains([]string{string(Failed), string(Cancelled), "closed"}, s.Status)
}
