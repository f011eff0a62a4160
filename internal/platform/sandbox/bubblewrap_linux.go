package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const tempPath = "/tmp"

// isolation has no --new-session, which would cost a job its terminal: every
// job has a session of its own already.
func (b Backend) isolation(l Layout) []string {
	args := []string{b.Program, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"}
	if b.NoUserNamespaces && !l.Nests {
		args = append(args, "--disable-userns")
	}
	if !l.Network {
		args = append(args, "--unshare-net")
	}
	return args
}

// mounts builds a root that holds the layout and nothing else. A read-only
// view of the whole disk would not do: sockets in it still take connections.
func (l Layout) mounts() (args []string) {
	extra := []rule{{path: "/proc", access: system}, {path: "/dev", access: system}, {tempPath, l.Temp, temporary}}
	for _, dir := range l.closedInTemp() {
		extra = append(extra, rule{path: dir, access: closed})
	}
	for _, alias := range l.Replaced {
		extra = append(extra, rule{alias.Path, alias.Target, replaced})
	}
	var made []rule
	sealed := []string{"/"}
	for _, r := range l.rules(extra...) {
		outer, covered := around(made, r.path)
		shown := covered && (outer.access == readable || outer.access == writable)
		switch {
		case covered && outer.access == r.access, r.access >= replaced && !shown:
			continue
		case r.access == system:
			args = append(args, "--"+r.path[1:], r.path)
		case r.access == readable:
			args = append(args, "--ro-bind-try", r.source, r.path)
		case r.access == replaced:
			args = append(args, "--ro-bind", r.source, r.path)
		case r.access == hiddenFile:
			// On a mount without devices, opening it is refused.
			args = append(args, "--ro-bind", os.DevNull, r.path)
		case r.access == hiddenFolder, r.access == closed:
			args, sealed = append(args, "--tmpfs", r.path), append(sealed, r.path)
		case Within("/dev", r.path):
			args = append(append(args, l.anchors(r)...), "--dev-bind", r.source, r.path)
		default:
			args = append(append(args, l.anchors(r)...), "--bind", r.source, r.path)
		}
		made = append(made, r)
	}
	for _, dir := range l.Empty {
		if outer, covered := around(made, dir); !covered || outer.access == closed {
			args = append(args, "--dir", dir)
		}
	}
	args = append(args, l.links(made)...)
	for _, dir := range sealed {
		args = append(args, "--remount-ro", dir)
	}
	return args
}

// anchors puts a mount on each anchored folder of a writable tree, which is
// then mounted again on top. A covered mount still keeps its folder in place,
// and unlike a visible one it lets files be renamed into and out of it.
func (l Layout) anchors(tree rule) (args []string) {
	for _, dir := range slices.Backward(slices.Compact(slices.Sorted(slices.Values(l.Anchored)))) {
		if tree.access == writable && dir != tree.path && Within(tree.path, dir) {
			args = append(args, "--tmpfs", dir)
		}
	}
	if args == nil {
		return nil
	}
	return append([]string{"--bind", tree.source, tree.path}, args...)
}

func (l Layout) links(made []rule) (args []string) {
	var linked []string
	for _, link := range slices.SortedFunc(slices.Values(l.Links), func(a, b Alias) int { return strings.Compare(a.Path, b.Path) }) {
		outer, covered := around(made, link.Path)
		if (!covered || outer.access == closed) && !WithinAny(linked, link.Path) &&
			!slices.ContainsFunc(made, func(r rule) bool { return Within(link.Path, r.path) }) {
			args, linked = append(args, "--symlink", link.Target, link.Path), append(linked, link.Path)
		}
	}
	return args
}

// closedInTemp lists the folders of /tmp that lead to the layout's paths. They
// get a read-only mount, so that a write beside a workspace fails there too.
func (l Layout) closedInTemp() (dirs []string) {
	paths := slices.Concat(l.Read, l.Write, l.Closed)
	for _, link := range l.Links {
		paths = append(paths, filepath.Dir(link.Path))
	}
	for _, path := range paths {
		rest, inside := strings.CutPrefix(path, tempPath+"/")
		top, _, _ := strings.Cut(rest, "/")
		if !inside || slices.Contains(dirs, filepath.Join(tempPath, top)) {
			continue
		}
		// bwrap would follow a link that an earlier job left in place of a mount point.
		if info, err := os.Lstat(filepath.Join(l.Temp, top)); err == nil && info.Mode()&os.ModeSymlink != 0 {
			_ = os.Remove(filepath.Join(l.Temp, top)) // The folder is Gangway's own.
		}
		if dir := filepath.Join(tempPath, top); !WithinAny(l.Read, dir) && !WithinAny(l.Write, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
