package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
)

// Status is how far a restart has come.
type Status string

// The statuses. Checked is that of a dry run, and is never stored.
const (
	Checked   Status = "checked"
	Refused   Status = "refused"
	Scheduled Status = "scheduled"
	Starting  Status = "starting"
	Ready     Status = "ready"
	Failed    Status = "failed"
)

const (
	idPrefix      = "restart"
	formatVersion = 1
	keptRestarts  = 20
	// overdue is far beyond the longest delay and the longest wait for calls.
	overdue = 3 * time.Minute
)

// Restart is the record of one.
type Restart struct {
	Version     int          `json:"version"`
	ID          string       `json:"restart_id"`
	Status      Status       `json:"status"`
	RequestedAt time.Time    `json:"requested_at"`
	UpdatedAt   time.Time    `json:"updated_at"`
	FromVersion string       `json:"from_version"`
	ToVersion   string       `json:"to_version"`
	Address     string       `json:"address"`
	Problem     *fault.Error `json:"problem"`
}

// records is the folder of a state directory's restarts.
type records string

func recordsIn(stateDir string) records { return records(filepath.Join(stateDir, "restarts")) }

func (s *Server) records() records { return recordsIn(s.settings.StateDir) }

func (d records) path(id string) string { return filepath.Join(string(d), id+".json") }

func (d records) read(id string) (*Restart, error) {
	if !ident.Valid(idPrefix, id) {
		return nil, fs.ErrNotExist
	}
	return load[Restart](d.path(id))
}

func (d records) write(r *Restart) error {
	r.Version, r.UpdatedAt = formatVersion, time.Now().UTC()
	if err := save(d.path(r.ID), r); err != nil {
		return err
	}
	all := d.newestFirst()
	for _, old := range all[min(len(all), keptRestarts):] {
		_ = os.Remove(d.path(old.ID)) // The next restart tries again.
	}
	return nil
}

func (d records) newestFirst() (all []*Restart) {
	entries, _ := os.ReadDir(string(d)) // It is absent until the first restart.
	for _, entry := range entries {
		if r, err := d.read(strings.TrimSuffix(entry.Name(), ".json")); err == nil && ident.Valid(idPrefix, r.ID) {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b *Restart) int { return b.RequestedAt.Compare(a.RequestedAt) })
	return all
}

// Status reads a restart by any server of this state directory. An empty id is
// the latest, and gives nil if there has been none.
func (s *Server) Status(id string) (*Restart, error) {
	all := s.records().newestFirst()
	at := slices.IndexFunc(all, func(r *Restart) bool { return r.ID == cmp.Or(id, r.ID) })
	switch {
	case at < 0 && id == "":
		return nil, nil
	case at < 0:
		return nil, fault.New(fault.NotFound, "unknown_restart", "No restart %.64q is on record.", id).WithHint("Leave restart_id out for the latest.")
	}
	r := all[at]
	if (r.Status == Scheduled || r.Status == Starting) && time.Since(r.UpdatedAt) > overdue {
		r.Status, r.Problem = Failed, fault.New(fault.Timeout, "not_ready", "The new process never said that it was ready.").WithHint("See the server's log.")
	}
	return r, nil
}

// FailRestart records why the process that a restart began never became ready.
func FailRestart(stateDir, id string, problem error) error {
	records := recordsIn(stateDir)
	r, err := records.read(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || r.Status != Starting {
		return err
	}
	r.Status, r.Problem = Failed, fault.From(problem)
	return records.write(r)
}

func load[T any](path string) (*T, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(content, value); err != nil {
		return nil, err
	}
	return value, nil
}

func save(path string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WritePrivate(path, append(content, '\n'))
}
