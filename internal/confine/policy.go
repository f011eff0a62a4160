// Package confine decides what a command may reach, and holds it to that.
//
// A server's [Confiner] freezes a [Policy] into each job. The supervisor turns
// it into a sandbox for each step from the files as they are at that moment,
// and afterwards sets aside the protected files that the step planted.
package confine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/platform/proc"
	"gangway/internal/platform/sandbox"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// Policy is what every step of a job is allowed. It holds no secret.
type Policy struct {
	Backend sandbox.Backend `json:"backend"`
	Network bool            `json:"network"`
	// Trees are the folders that are searched for files to hide and to pin.
	Trees []Tree `json:"trees"`
	// Read and Write are further paths. They may be absent, or be links.
	Read  []string `json:"read"`
	Write []string `json:"write,omitempty"`
	// Hidden are credentials outside the trees, and Pinned is Gangway's binary.
	Hidden []string `json:"hidden,omitempty"`
	Pinned []string `json:"pinned,omitempty"`
	Home   string   `json:"home,omitempty"`
	// Copies stand in for settings files that hold a login.
	Copies []sandbox.Alias `json:"copies,omitempty"`
	// Area holds the temporary folder and the caches.
	Area      area       `json:"area"`
	Variables []variable `json:"variables"`
	// Scratch, if set, takes the area's place for all but its caches and settings. It is this policy's alone.
	Scratch area `json:"scratch,omitempty"`
	// Private are writable folders that are made when a step starts.
	Private []string `json:"private,omitempty"`
	// Nests lets a step build a sandbox of its own, where that can lift no mask.
	Nests bool `json:"nests,omitempty"`

	Workspaces []workspace.Spec `json:"workspaces"`
	Rules      workspace.Rules  `json:"rules"`
}

// Tree is a workspace, or a part of the repository around one.
type Tree struct {
	Dir      string `json:"dir"`
	Writable bool   `json:"writable,omitempty"`
}

// variable is set for a step unless the call gave it a value of its own.
type variable struct {
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
	// Inherited is the value that a step has from the server.
	Inherited string `json:"inherited,omitempty"`
}

// Name is what results call the sandbox. A nil policy confines nothing.
func (p *Policy) Name() string {
	if p == nil {
		return string(sandbox.None)
	}
	return string(p.Backend.Kind)
}

// Find is [proc.Find] as a command sees the disk, where /tmp may be another folder.
func (p *Policy) Find(name, dir string, env []string) (string, error) {
	if p == nil || p.Backend.Kind != sandbox.Bubblewrap || !strings.Contains(name+lookUp(env, "PATH"), "/tmp/") {
		return proc.Find(name, dir, env)
	}
	onHost := func(path string) string {
		if rest, inTemp := strings.CutPrefix(path, "/tmp/"); inTemp && isFile(workspace.RealPath(filepath.Join(p.own().temp(), rest))) {
			return filepath.Join(p.own().temp(), rest)
		}
		return path
	}
	folders := filepath.SplitList(lookUp(env, "PATH"))
	for i, folder := range folders {
		if path := filepath.Join(folder, name); onHost(path) != path {
			folders[i] = filepath.Dir(onHost(path))
		}
	}
	path, err := proc.Find(onHost(name), dir, []string{"PATH=" + strings.Join(folders, ":")})
	if rest, inTemp := strings.CutPrefix(path, p.own().temp()+"/"); inTemp {
		path = "/tmp/" + rest
	}
	return path, err
}

// own holds the temporary folder and the survey.
func (p *Policy) own() area { return cmp.Or(p.Scratch, p.Area) }

func (p *Policy) view() (*workspace.View, error) {
	// A view needs a workspace, and the probes of doctor may have none.
	set, err := workspace.NewSet(append(slices.Clip(p.Workspaces), workspace.Spec{Dir: os.DevNull}), p.Rules)
	if err != nil {
		return nil, err
	}
	return set.View(agent(), "")
}

// treeOf returns the innermost tree around a path.
func (p *Policy) treeOf(path string) (innermost Tree, found bool) {
	for _, tree := range p.Trees {
		if sandbox.Within(tree.Dir, path) && len(tree.Dir) > len(innermost.Dir) {
			innermost, found = tree, true
		}
	}
	return innermost, found
}

func (p *Policy) writable(path string) bool {
	tree, _ := p.treeOf(path)
	return tree.Writable
}

func (p *Policy) environment(env []string) []string {
	env = slices.Clone(env)
	for _, v := range p.Variables {
		if value := lookUp(env, v.Name); value != "" && value != v.Inherited {
			continue
		}
		env = slices.DeleteFunc(env, func(entry string) bool {
			name, value, _ := strings.Cut(entry, "=")
			// npm takes its variables in either case.
			return strings.EqualFold(name, v.Name) && (value == "" || value == v.Inherited)
		})
		if v.Value != "" {
			env = append(env, v.Name+"="+v.Value)
		}
	}
	return env
}

func lookUp(env []string, wanted string) string {
	for _, entry := range slices.Backward(env) {
		if name, value, _ := strings.Cut(entry, "="); strings.EqualFold(name, wanted) {
			return value
		}
	}
	return ""
}

// parents lists the folders between a tree and a path in it.
func parents(tree, path string) (dirs []string) {
	for dir := filepath.Dir(path); len(dir) > len(tree); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

func agent() policy.Caller { return policy.Caller{Profile: policy.Agent} }
