package secret

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/filelock"
	"gangway/internal/workspace"
)

const (
	// indexVersion goes up when an older binary would get a record wrong.
	indexVersion  = 1
	indexName     = "index.json"
	keptPrefix    = "value-"
	maxIndexBytes = 4 << 20
	lockWait      = 10 * time.Second
)

// Store is the resources of one state directory. It caches nothing, so every
// process sees a change at once.
type Store struct{ stateDir string }

// New returns the store of a state directory, which need not exist.
func New(stateDir string) Store { return Store{stateDir} }

func (s Store) dir() string { return filepath.Join(workspace.RealPath(s.stateDir), "resources") }

// index decodes its records one by one, so that a damaged one costs no other.
type index struct {
	Version int                        `json:"version"`
	Records map[string]json.RawMessage `json:"resources"`

	saved []byte
}

func (x index) names() []string { return slices.Sorted(maps.Keys(x.Records)) }

func (x index) record(name string) (record, error) {
	if err := CheckName(name); err != nil {
		return record{}, err
	}
	encoded, known := x.Records[name]
	if !known {
		return record{}, fault.New(fault.NotFound, "resource_not_found", "There is no resource called %q.", name).
			WithHint("The owner adds one with `gangway resource add`.")
	}
	var r record
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	// A field that this binary does not know might narrow the grant.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil || !r.complete() {
		return record{}, fault.New(fault.IntegrityError, "resource_damaged", "The record of resource %q is damaged.", name).
			WithHint("Ask the owner to remove it and add it again.").WithCause(err)
	}
	return r, nil
}

func (x index) put(name string, r record) {
	x.Records[name], _ = json.Marshal(r) // It holds only strings, a flag and the time.
}

func (s Store) load() (index, error) {
	x := index{Version: indexVersion, Records: map[string]json.RawMessage{}}
	// Most machines have no resource, and this is all that a call pays there.
	if _, err := os.Lstat(filepath.Join(s.stateDir, "resources", indexName)); err != nil {
		return x, nil //nolint:nilerr // A state directory that is absent, or not this user's, holds none of this user's records.
	}
	saved, err := readPrivate(filepath.Join(s.dir(), indexName), "The list of resources", maxIndexBytes)
	x = index{saved: saved}
	if err == nil {
		err = json.Unmarshal(saved, &x)
	}
	switch {
	case x.Version > indexVersion:
		return x, fault.New(fault.Unavailable, "resources_too_new", "A newer Gangway wrote the list of resources.").
			WithHint("Ask the owner to restart this server with the newer Gangway.").WithRetry(false)
	case err != nil || x.Version < 1 || x.Records == nil:
		return x, fault.New(fault.IntegrityError, "resources_damaged", "The list of resources is damaged, or is not a private file, so Gangway cannot tell which files to hide.").
			WithHint("Ask the owner to repair or delete resources/%s in the state directory.", indexName).WithCause(err)
	}
	return x, nil
}

// update changes the index under a lock that holds across processes.
func (s Store) update(ctx context.Context, change func(index) error) error {
	if err := os.MkdirAll(s.dir(), 0o700); err != nil {
		return unwritable(err)
	}
	release, err := filelock.Take(ctx, filepath.Join(s.dir(), "lock"), lockWait)
	if err != nil {
		return unwritable(err)
	}
	defer release()
	x, err := s.load()
	if err != nil {
		return err
	}
	if err := change(x); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(x, "", "  ")
	switch path := filepath.Join(s.dir(), indexName); {
	case err != nil:
	case len(encoded) > maxIndexBytes:
		err = errors.New("the list of resources is full")
	case x.saved == nil:
		err = atomicfile.WriteNew(path, encoded, 0o600)
	default:
		err = atomicfile.Replace(path, x.saved, encoded)
	}
	if err != nil {
		return unwritable(err)
	}
	return s.sweep(x)
}

// sweep deletes the kept values that no record mentions, a crash's leftovers included.
func (s Store) sweep(x index) error {
	mentioned := map[string]bool{}
	for _, encoded := range x.Records {
		mentioned[locationIn(encoded).Kept] = true
	}
	entries, err := os.ReadDir(s.dir())
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, keptPrefix) && !mentioned[name] || strings.HasSuffix(name, ".tmp") {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir(), name)))
		}
	}
	if err != nil {
		return fault.New(fault.ExecutionFailed, "old_value_kept", "The change was saved, but an old value could not be deleted.").
			WithHint("Ask the owner to check the resources folder of the state directory.").WithCause(err).AfterSideEffects()
	}
	return nil
}

// locationIn takes what it can from a record, however damaged the rest is.
func locationIn(encoded json.RawMessage) (location struct{ File, Kept string }) {
	_ = json.Unmarshal(encoded, &location) // Whoever uses the record reports the damage.
	return location
}

// Files lists the registered files that lie outside the state directory.
func (s Store) Files() ([]string, error) {
	x, err := s.load()
	if err != nil {
		return nil, err
	}
	var files []string
	for _, name := range x.names() {
		if file := locationIn(x.Records[name]).File; filepath.IsAbs(file) {
			files = append(files, file)
		}
	}
	return files, nil
}

func unwritable(err error) error {
	if coded := fault.From(err); coded.Code == fault.LimitExceeded || coded.Code == fault.Cancelled {
		return coded
	}
	return fault.New(fault.Unavailable, "resources_unavailable", "The list of resources cannot be written in Gangway's state directory.").
		WithHint("Ask the owner to run `gangway doctor`.").WithRetry(false).WithCause(err)
}
