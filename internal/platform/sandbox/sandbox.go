// Package sandbox starts a program behind the operating system's own fences.
// It knows paths, and nothing of why they are allowed.
package sandbox

import (
	"cmp"
	"slices"
	"strings"
)

// EnterCommand is the hidden command that calls [Enter].
const EnterCommand = "enter-sandbox"

// Kind names a back end, as results and the configuration do.
type Kind string

// The back ends.
const (
	Bubblewrap Kind = "bubblewrap"
	Landlock   Kind = "landlock"
	Seatbelt   Kind = "seatbelt"
	None       Kind = "none"
)

// The Landlock versions that brought what Gangway uses.
const (
	abiRefer    = 2
	abiTruncate = 3
	abiTCP      = 4
	abiScopes   = 6
	abiSockets  = 9
	abiUDP      = 10
)

// Backend is a sandbox that was seen to work on this machine.
type Backend struct {
	Kind Kind `json:"kind"`
	// Program is the absolute path of bwrap or sandbox-exec.
	Program string `json:"program,omitempty"`
	// ABI is the kernel's version of Landlock, which also tightens bubblewrap.
	ABI int `json:"landlock_abi,omitempty"`
	// NoUserNamespaces stands in for Landlock's ban on mounts.
	NoUserNamespaces bool `json:"no_user_namespaces,omitempty"`
}

// Pins reports whether the back end can hide or freeze a path inside a writable folder.
func (b Backend) Pins() bool { return b.Kind == Bubblewrap || b.Kind == Seatbelt }

// CutsNetwork reports whether the back end can turn the network off.
func (b Backend) CutsNetwork() bool { return b.Pins() || b.Kind == Landlock && b.ABI >= abiTCP }

// Limits names what the back end cannot enforce on this machine.
func (b Backend) Limits(network bool) (limits []string) {
	add := func(applies bool, limit string) {
		if applies {
			limits = append(limits, limit)
		}
	}
	landlock, bubblewrap := b.Kind == Landlock, b.Kind == Bubblewrap
	add(b.Kind == None, "keep a command from anything that the user can do")
	add(landlock, "hide secret or denied files in a writable workspace")
	add(landlock, "pin protected files (a change is undone when the command ends)")
	add(landlock, "stop changes to the modes and times of files elsewhere, or hide the list of processes and /dev/shm")
	add(landlock && b.ABI < abiTruncate, "stop files elsewhere from being emptied")
	add(landlock && b.ABI < abiSockets, "block a desktop bus, an agent socket or a container socket")
	add(landlock && b.ABI < abiScopes, "block abstract sockets, or signals to other processes")
	add(landlock && !network && b.ABI < abiUDP, "turn UDP off")
	add(bubblewrap && network && b.ABI < abiScopes, "block abstract sockets, such as X11's")
	add(bubblewrap && b.ABI < abiRefer && !b.NoUserNamespaces, "stop a command from moving a masked file by way of a namespace of its own")
	add(b.Kind == Seatbelt, "hide the names and sizes of files, or give a private /tmp (it is also untested)")
	return limits
}

// Layout is all that a program can reach. Its paths are absolute and have no
// links in them. Where they nest, the innermost decides.
type Layout struct {
	Read, Write []string
	// Links are other names of those paths.
	Links []Alias
	// HiddenFiles and HiddenFolders lie inside the paths above.
	HiddenFiles, HiddenFolders []string
	// Replaced files show the content of others. Only bubblewrap does that.
	Replaced []Alias
	// Anchored folders can be written in, but not moved or removed.
	Anchored []string
	// Empty are folders that bubblewrap makes, read-only, where nothing else is shown.
	Empty []string
	// Temp is a writable folder, which bubblewrap shows as /tmp.
	Temp string
	// Closed are folders that must take no writes even if they lie in /tmp.
	Closed  []string
	Network bool
	// Nests lets the program make mounts in namespaces of its own. From there it
	// can move or remove what is hidden or frozen in a writable folder. Only bubblewrap allows it.
	Nests bool
}

// Mounts counts the paths that each take a mount or a rule, beside the writable ones.
func (l Layout) Mounts() int {
	return len(l.Read) + len(l.HiddenFiles) + len(l.HiddenFolders) + len(l.Anchored)
}

// Alias is a path that stands for another.
type Alias struct{ Path, Target string }

// Within reports whether path is dir or lies below it. It is for the paths of a layout, and knows nothing of Windows.
func Within(dir, path string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// access is ordered so that, of two rules for one path, the later one wins.
type access int

const (
	system access = iota
	temporary
	closed
	writable
	readable
	replaced
	hiddenFolder
	hiddenFile
)

type rule struct {
	path, source string
	access       access
}

// rules lists the layout from the outside in.
func (l Layout) rules(more ...rule) []rule {
	all := more
	for kind, paths := range map[access][]string{writable: l.Write, readable: l.Read, hiddenFolder: l.HiddenFolders, hiddenFile: l.HiddenFiles} {
		for _, path := range paths {
			all = append(all, rule{path, path, kind})
		}
	}
	slices.SortFunc(all, func(a, b rule) int { return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.access, b.access)) })
	return slices.Compact(all)
}

// around returns the last rule that covers a path.
func around(rules []rule, path string) (rule, bool) {
	for _, r := range slices.Backward(rules) {
		if Within(r.path, path) {
			return r, true
		}
	}
	return rule{}, false
}
