package run

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/filelock"
)

// formatVersion covers every file of a run's folder, and the standing of a task.
const formatVersion = 1

// The files of a run's folder.
const (
	manifestName = "manifest.json"
	progressName = "progress.json"
	outcomeName  = "outcome.json"
	resultName   = "result.txt"
	eventsName   = "events.jsonl"
	indexName    = "events.index"
	requestsName = "requests"
	// recoveredName exists once the owner has asked to recover the run.
	recoveredName = "recovered"
)

// Ref names a run. Its ids become file names, so they must be Gangway's own.
type Ref struct {
	TaskID string `json:"task_id"`
	RunID  string `json:"run_id"`
	// JobID comes from job.NewID.
	JobID string `json:"job_id"`
}

// TaskDir holds what must outlive the jobs of a task.
func TaskDir(stateDir, taskID string) string { return filepath.Join(stateDir, "tasks", taskID) }

// Dir is the run's folder. It may be removed once the run has ended.
func (r Ref) Dir(stateDir string) string { return filepath.Join(TaskDir(stateDir, r.TaskID), r.RunID) }

// folder is the path of a run's folder.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

const lockPatience = 10 * time.Second

// lock takes a lock that is only ever held briefly, and ends with its holder.
func (f folder) lock(name string) (unlock func(), err error) {
	return filelock.Take(context.Background(), f.path(name), lockPatience)
}

type versioned[T any] struct {
	Version int `json:"version"`
	Record  T   `json:"record"`
}

func decodeRecord[T any](encoded []byte) (T, error) {
	var file versioned[T]
	err := json.Unmarshal(encoded, &file)
	switch {
	case file.Version > formatVersion:
		err = fault.New(fault.Unavailable, "run_too_new", "A newer Gangway wrote this run's files.").
			WithHint("Ask the owner to restart this server with the newer Gangway.").WithRetry(false)
	case err != nil || file.Version < 1:
		err = damaged(err)
	}
	return file.Record, err
}

// readRecord leaves a missing file as fs.ErrNotExist.
func readRecord[T any](path string) (none T, err error) {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return none, err
	}
	return decodeRecord[T](encoded)
}

// writeRecord makes a file appear whole, over whatever was there. If synced, it outlasts a loss of power.
func writeRecord[T any](path string, record T, synced bool) error {
	encoded, err := json.Marshal(versioned[T]{formatVersion, record})
	switch {
	case err != nil:
		return err
	case synced:
		return atomicfile.WritePrivate(path, encoded)
	}
	return atomicfile.WriteUnsynced(path, func(file *os.File) error {
		_, err := file.Write(encoded)
		return err
	})
}

func damaged(cause error) error {
	return fault.New(fault.IntegrityError, "run_damaged", "The run's files were damaged or replaced.").
		WithHint("The worker's changes are still on disk. Resume the task to verify them again.").WithCause(cause)
}
