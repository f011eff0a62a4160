package workspace

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"gangway/internal/policy"
)

const maxLinkHops = 40

// RealPath resolves the links in an absolute path, as far as it exists. A
// dangling link resolves to where it points. What cannot be resolved is left
// as it is, and fails later, because opening a Path follows no link.
func RealPath(abs string) string {
	if abs = filepath.Clean(abs); linkless(abs) {
		return abs
	}
	hops := maxLinkHops
	return realPath(abs, &hops)
}

func realPath(abs string, hops *int) string {
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	}
	parent := filepath.Dir(abs)
	if parent == abs {
		return abs
	}
	parent = realPath(parent, hops)
	entry := filepath.Join(parent, filepath.Base(abs))
	target, err := os.Readlink(entry)
	if err != nil || *hops == 0 {
		return entry
	}
	*hops--
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return realPath(filepath.Clean(target), hops)
}

// addWaypoints adds, folded, every entry that is passed in resolving abs.
func addWaypoints(found map[string]bool, abs string) {
	for ; abs != filepath.Dir(abs); abs = filepath.Dir(abs) {
		parent := RealPath(filepath.Dir(abs))
		entry := filepath.Join(parent, filepath.Base(abs))
		if found[fold(entry)] {
			continue
		}
		found[fold(entry)] = true
		if target, err := os.Readlink(entry); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(parent, target)
			}
			addWaypoints(found, filepath.Clean(target))
		}
	}
}

// Within returns abs relative to dir, with slashes, if it is dir or lies
// below it. Both must be clean.
func Within(dir, abs string) (rel string, ok bool) {
	if runtime.GOOS == "windows" && len(abs) >= len(dir) && strings.EqualFold(dir, abs[:len(dir)]) {
		dir = abs[:len(dir)]
	}
	return below(filepath.ToSlash(dir), filepath.ToSlash(abs))
}

func below(dir, path string) (rel string, ok bool) {
	rest, found := strings.CutPrefix(path, dir)
	switch {
	case !found || dir == "":
		return "", false
	case rest == "":
		return ".", true
	case rest[0] == '/':
		return rest[1:], true
	}
	return rest, strings.HasSuffix(dir, "/")
}

func fold(abs string) string { return policy.Fold(filepath.ToSlash(abs)) }
