package plugin

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/plainjson"
	"gangway/internal/platform/atomicfile"
)

const recordVersion = 1

// record is what any process last learnt of a plugin. It is a cache: losing it costs one start.
type record struct {
	Version int `json:"version"`
	// Listed says that Tools are known, even if there are none.
	Listed   bool     `json:"listed,omitempty"`
	Tools    []Tool   `json:"tools,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Slow says that a listing has waited for it in vain.
	Slow      bool      `json:"slow,omitempty"`
	Error     string    `json:"error,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Failures  int       `json:"failures,omitempty"`
	RetryAt   time.Time `json:"retry_at,omitzero"`
	UpdatedAt time.Time `json:"updated_at"`
}

// file is named after all that decides the plugin's tools, so an edited table starts afresh.
func (p *Plugin) file(extension string) string {
	s := p.setup()
	decisive, _ := json.Marshal([]any{s.Command, s.Cwd, s.Env, s.URL, s.Headers, s.Definition, s.Tools, slices.Sorted(maps.Keys(p.host.Settings.Plugins))}) // Text always encodes.
	return filepath.Join(p.host.Settings.StateDir, "plugins", p.Name+"-"+ident.Digest(decisive)[:16]+extension)
}

func (p *Plugin) readRecord() (r record) {
	saved, err := os.ReadFile(p.file(".json"))
	if err != nil || json.Unmarshal(saved, &r) != nil || r.Version != recordVersion {
		return record{}
	}
	return r
}

// save writes the record. The mutex is held.
func (p *Plugin) save() {
	p.record.Version, p.record.UpdatedAt = recordVersion, time.Now().UTC()
	path := p.file(".json")
	encoded, err := plainjson.Marshal(p.record)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if old, missing := os.ReadFile(path); err == nil && missing != nil {
		err = atomicfile.WriteNew(path, encoded, 0o600)
	} else if err == nil {
		err = atomicfile.Replace(path, old, encoded)
	}
	// Another process that wrote meanwhile knows as much.
	if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, atomicfile.ErrChanged) {
		p.host.Log.Warn("a plugin's status was not saved", "plugin", p.Name, "error", err)
	}
}

// noteReach keeps whether a call found an API's service, since starting one connects to nothing.
func (p *Plugin) noteReach(err error) {
	problem := ""
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Details.Reason == "plugin_unreachable" {
		problem = "Nothing answered at its address."
	} else if fault.Is(err, fault.InvalidRequest) {
		// The request may never have left.
		return
	}
	p.lock()
	defer p.mu.Unlock()
	if p.record.Error != problem {
		p.record.Error = problem
		p.save()
	}
}
