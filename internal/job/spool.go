package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/proc"
	"gangway/internal/workspace"
)

// The files of a spool, beside the segments of its output.
const (
	manifestName     = "manifest.json"
	outcomeName      = "outcome.json"
	lifelineName     = "supervisor.lock"
	controlName      = "control"
	progressName     = "progress.json"
	recoveryLockName = "recovery.lock"
)

// maxRecordBytes leaves room for the longest command, with every byte escaped.
const maxRecordBytes = 8 * maxCommandBytes

// spool is the path of one job's folder.
type spool string

func (s spool) id() string { return filepath.Base(string(s)) }

func (s spool) jobsDir() string { return filepath.Dir(string(s)) }

func (s spool) sibling(id string) spool { return spool(filepath.Join(s.jobsDir(), id)) }

func (s spool) path(name string) string { return filepath.Join(string(s), name) }

// checked is a place in the spool whose opening follows no link.
func (s spool) checked(name string) workspace.Path {
	return workspace.Recorded(s.jobsDir(), s.path(name))
}

// refusal codes a failure to open something in a spool. A missing file stays fs.ErrNotExist.
func refusal(err error) error {
	if fault.Is(err, fault.PathBoundary) || fault.Is(err, fault.InvalidRequest) || errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENOTDIR) {
		return damaged(err)
	}
	return err
}

// create makes the spool and returns its lifeline, held.
func (s spool) create() (*os.File, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	return proc.NewLifeline(s.path(lifelineName))
}

// renewLifeline readies the spool for a supervisor other than the one that it was made for.
func (s spool) renewLifeline() (*os.File, error) {
	_, _ = os.Remove(s.path(controlName)), os.Remove(s.path(lifelineName)) // What stays makes the next steps fail.
	return proc.NewLifeline(s.path(lifelineName))
}

func (s spool) writeManifest(m manifest, prepared *blank) error {
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if len(encoded) > maxRecordBytes {
		return commandTooLong()
	}
	if prepared.fill(s.path(manifestName), encoded) {
		return nil
	}
	return os.WriteFile(s.path(manifestName), encoded, 0o600)
}

func (s spool) remove() error { return atomicfile.RemovePath(string(s)) }

// supervised reports whether a supervisor has the job, or a server is about to start one.
func (s spool) supervised() (bool, error) {
	held, err := proc.LifelineHeld(s.path(lifelineName))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return held, refusal(err)
}

func (s spool) readRecord(name string) ([]byte, error) {
	file, info, err := s.checked(name).Open()
	if err != nil {
		return nil, refusal(err)
	}
	defer file.Close()
	record := bytes.NewBuffer(make([]byte, 0, min(info.Size(), maxRecordBytes)+bytes.MinRead))
	_, err = record.ReadFrom(io.LimitReader(file, maxRecordBytes))
	return record.Bytes(), err
}

func (s spool) manifest() (manifest, error) {
	var m manifest
	encoded, err := s.readRecord(manifestName)
	// One pass is enough for a manifest that is in order, and a sandbox's policy makes it long.
	if err == nil && (json.Unmarshal(encoded, &m) != nil || m.Version != m.format() || m.ID != s.id()) {
		m = manifest{}
		err = decodeVersioned(s.id(), encoded, &m)
	}
	if err == nil && !m.complete() {
		err = damaged(errors.New("the manifest is incomplete"))
	}
	return m, err
}

func (s spool) outcome() (Outcome, error) {
	encoded, err := s.readRecord(outcomeName)
	if err != nil {
		return Outcome{}, err
	}
	return decodeOutcome(s.id(), encoded)
}

// progress is how far an unfinished job has got. One that was admitted at once
// has no file to begin with. With an error comes what the manifest alone implies.
func (s spool) progress(m manifest) (Outcome, error) {
	implied := m.begun()
	if !m.ExpiresAt.IsZero() {
		implied.Status = Staged
	}
	encoded, err := s.readRecord(progressName)
	if errors.Is(err, fs.ErrNotExist) {
		return implied, nil
	}
	if err != nil {
		return implied, err
	}
	progress, err := m.decodeProgress(encoded)
	if err != nil {
		return implied, err
	}
	return progress, nil
}

func (s spool) writeProgress(progress Outcome) error { return s.writeRecord(progressName, progress) }

func (s spool) writeOutcome(outcome Outcome) error { return s.writeRecord(outcomeName, outcome) }

func (s spool) writeRecord(name string, outcome Outcome) error {
	return s.writeWhole(name, encodeOutcome(s.id(), outcome))
}

// writeWhole makes a file appear whole or not at all.
func (s spool) writeWhole(name string, content []byte) error {
	return atomicfile.WriteUnsynced(s.path(name), func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
}

func createEmpty(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}
