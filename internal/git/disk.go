package git

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"gangway/internal/platform/smallfile"
	"gangway/internal/workspace"
)

const (
	maxSmallFile   = 4 << 20
	maxMemoEntries = 256
)

func within(dir, abs string) bool {
	_, inside := workspace.Within(dir, abs)
	return inside
}

func samePath(a, b string) bool {
	rel, _ := workspace.Within(a, b)
	return rel == "."
}

func exists(elements ...string) bool {
	_, err := os.Lstat(filepath.Join(elements...))
	return err == nil
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (runtime.GOOS == "windows" || info.Mode()&0o111 != 0)
}

// readSmall reads one of git's control files. A FIFO or a huge file in its
// place counts as unreadable.
func readSmall(elements ...string) (string, bool) {
	content, err := smallfile.Read(filepath.Join(elements...), maxSmallFile)
	return strings.TrimRight(string(content), "\r\n"), err == nil
}

// follow resolves a path that git found written down in the folder base.
func follow(base, written string) string {
	if written = filepath.FromSlash(written); !filepath.IsAbs(written) {
		// Not Join: the system follows a link before it applies "..".
		written = base + string(filepath.Separator) + written
	}
	if resolved, err := filepath.EvalSymlinks(written); err == nil {
		return resolved
	}
	return workspace.RealPath(written)
}

// linksIn returns where the links in a folder lead.
func linksIn(dir string) (targets []string) {
	entries, _ := os.ReadDir(dir) // A missing folder has no links.
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 {
			targets = append(targets, follow(dir, entry.Name()))
		}
	}
	return targets
}

// stamp changes when the file or folder at path does. It is "" if there is none.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// memo keeps one value per key, for as long as the key's version stays the same.
type memo[V any] struct {
	mu      sync.Mutex
	entries map[string]memoEntry[V]
}

type memoEntry[V any] struct {
	version string
	value   V
}

func (m *memo[V]) get(key, version string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, known := m.entries[key]
	return entry.value, known && entry.version == version
}

func (m *memo[V]) put(key, version string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= maxMemoEntries {
		m.entries = map[string]memoEntry[V]{}
	}
	m.entries[key] = memoEntry[V]{version, value}
}
