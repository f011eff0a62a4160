package hostconfig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"gangway/internal/fault"
	"gangway/internal/ident"
)

const (
	planFolder   = "setup"
	planIDPrefix = "plan_"
	planIDDigits = 12
	planLifetime = 7 * 24 * time.Hour
)

// Action is what a plan does to one host's file.
type Action string

// The actions. Skip is for a host that could not be planned.
const (
	Add    Action = "add"
	Update Action = "update"
	Remove Action = "remove"
	Keep   Action = "none"
	Skip   Action = "skip"
)

// Change is a plan's part for one host. It holds nothing of the file but Gangway's own keys.
type Change struct {
	Host   string `json:"host"`
	Title  string `json:"title"`
	File   string `json:"file"`
	Name   string `json:"name"`
	Action Action `json:"action"`
	Entry  *Entry `json:"entry,omitempty"`
	// Diff compares the entry alone, since any other line may hold a secret.
	Diff string `json:"diff,omitempty"`
	// UserKeys are the other keys in the entry, which go only if it is removed.
	UserKeys []string `json:"user_keys,omitempty"`
	// Before is empty if the file is to be created.
	Before string       `json:"before_sha256,omitempty"`
	After  string       `json:"after_sha256,omitempty"`
	Error  *fault.Error `json:"error,omitempty"`
	// Applied and Backup are set by Apply.
	Applied bool   `json:"applied,omitempty"`
	Backup  string `json:"backup,omitempty"`
}

// Writes reports whether the change touches the file.
func (c Change) Writes() bool { return c.Action != Keep && c.Action != Skip }

// Plan is a set of changes, each bound to the bytes that it was made from.
type Plan struct {
	// ID is empty if there is nothing to write.
	ID      string   `json:"plan_id,omitempty"`
	Changes []Change `json:"changes"`
}

// NewPlan works out how to give each host the entry, or to remove it if launch
// is nil. A host that cannot be planned is skipped with its error.
func NewPlan(hosts []Host, name string, launch *Launch) *Plan {
	plan := &Plan{Changes: []Change{}}
	for _, host := range hosts {
		change := Change{Host: host.Name, Title: host.Title, File: host.File, Name: name, Action: Keep}
		if err := change.work(host, launch); err != nil {
			change = Change{Host: host.Name, Title: host.Title, File: host.File, Name: name, Action: Skip, Error: fault.From(err)}
		}
		plan.Changes = append(plan.Changes, change)
	}
	if slices.ContainsFunc(plan.Changes, Change.Writes) {
		plan.ID = planID(plan.encoded())
	}
	return plan
}

func (c *Change) work(host Host, launch *Launch) error {
	f, err := readFile(host, c.Name)
	if err != nil {
		return err
	}
	current, extras, err := f.entry()
	if err != nil {
		return err
	}
	c.UserKeys = extras
	if launch != nil {
		if slices.ContainsFunc(extras, func(key string) bool { return key == "url" || key == "httpUrl" }) {
			return fault.New(fault.Conflict, "remote_entry", "%s already has a remote server called %q.", host.File, c.Name).
				WithHint("Rename that entry, or take it out with gangway setup %s --remove.", host.Name)
		}
		if c.Entry, err = launch.Entry(host, current); err != nil {
			return err
		}
	}
	switch {
	case c.Entry.equal(current):
		return nil
	case current == nil:
		c.Action = Add
	case c.Entry == nil:
		c.Action = Remove
	default:
		c.Action = Update
	}
	content, err := f.rewritten(c.Entry)
	if err != nil {
		return err
	}
	c.Before, c.After = f.digest(), ident.Digest(content)
	before, err := host.Snippet(c.Name, current)
	if err != nil {
		return err
	}
	after, err := host.Snippet(c.Name, c.Entry)
	c.Diff = udiff.Unified(host.File, host.File, before, after)
	return err
}

// encoded leaves out the hosts that the plan does not touch.
func (p *Plan) encoded() []byte {
	encoded, _ := json.Marshal(slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return !c.Writes() })) // Plain data always encodes.
	return encoded
}

func planID(encoded []byte) string { return planIDPrefix + ident.Digest(encoded)[:planIDDigits] }

// Save keeps the plan for LoadPlan, and drops those that have expired.
func (p *Plan) Save(stateDir string) error {
	dir := filepath.Join(stateDir, planFolder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fileError(err, dir)
	}
	saved, _ := os.ReadDir(dir) // Tidying is a courtesy.
	for _, old := range saved {
		if info, err := old.Info(); err == nil && strings.HasPrefix(old.Name(), planIDPrefix) && time.Since(info.ModTime()) > planLifetime {
			_ = os.Remove(filepath.Join(dir, old.Name()))
		}
	}
	if err := os.WriteFile(filepath.Join(dir, p.ID+".json"), p.encoded(), 0o600); err != nil {
		return fileError(err, dir)
	}
	return nil
}

// LoadPlan returns a saved plan. The id is a digest, so it vouches for the content.
func LoadPlan(stateDir, id string) (*Plan, error) {
	plan := &Plan{ID: id}
	encoded, err := os.ReadFile(filepath.Join(stateDir, planFolder, filepath.Base(id)+".json"))
	if err != nil || planID(encoded) != id || json.Unmarshal(encoded, &plan.Changes) != nil {
		return nil, fault.New(fault.NotFound, "plan_not_found", "There is no plan %q.", id).
			WithHint("Run gangway setup again, and then the command that it prints.")
	}
	return plan, nil
}
