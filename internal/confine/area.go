package confine

import (
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/sandbox"
	"gangway/internal/workspace"
)

const (
	pruneInterval = 24 * time.Hour
	tempAge       = 10 * 24 * time.Hour
	areaAge       = 30 * 24 * time.Hour
)

// area is the folder that the jobs of one account in one set of workspaces
// share. So a cache that one project poisons reaches no other.
type area string

func (c *Confiner) areaOf(account string) area {
	var dirs []string
	for _, w := range c.workspaces.All() {
		dirs = append(dirs, w.Dir)
	}
	slices.Sort(dirs)
	return c.area(append(dirs, account)...)
}

func (c *Confiner) area(key ...string) area {
	return area(filepath.Join(workspace.RealPath(c.settings.StateDir), "sandbox", digest(key...)))
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// Commands write to temp and cache, read settings, and see nothing else of an area.
func (a area) temp() string     { return filepath.Join(string(a), "tmp") }
func (a area) cache() string    { return filepath.Join(string(a), "cache") }
func (a area) settings() string { return filepath.Join(string(a), "settings") }

// record is a file that holds what Gangway knows about a path, for all areas.
func (a area) record(kind string, key ...string) string {
	return filepath.Join(filepath.Dir(string(a)), "records", kind+"-"+digest(key...))
}

func (a area) create() error {
	for _, dir := range []string{a.temp(), a.cache(), a.settings(), filepath.Dir(a.record(""))} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	used := filepath.Join(string(a), "used")
	if !olderThan(used, pruneInterval) {
		return nil
	}
	go a.prune()
	return os.WriteFile(used, []byte(time.Now().String()), 0o600)
}

func olderThan(path string, age time.Duration) bool {
	info, err := os.Lstat(path)
	return err != nil || time.Since(info.ModTime()) > age
}

// prune drops old temporary files, and the areas that no job has used for long.
func (a area) prune() {
	// Through a Root, because a running job may turn a folder into a link.
	root, err := os.OpenRoot(filepath.Dir(string(a)))
	if err != nil {
		return
	}
	defer root.Close()
	areas, _ := fs.ReadDir(root.FS(), ".") // The next day brings another try.
	for _, other := range areas {
		dir := filepath.Join(root.Name(), other.Name())
		if other.Name() != "records" && dir != string(a) && olderThan(dir, areaAge) && olderThan(filepath.Join(dir, "used"), areaAge) {
			_ = atomicfile.RemoveTree(root, other.Name())
		}
	}
	for _, dir := range []string{a.temp(), filepath.Dir(a.record(""))} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); olderThan(path, tempAge) {
				_ = atomicfile.RemovePath(path)
			}
		}
	}
}

// variables point the common tools at the area, in place of the user's own caches.
func (a area) variables(backend sandbox.Kind, temp string) map[string]string {
	values := map[string]string{"TMPDIR": temp, "TMP": "", "TEMP": "", "GOTMPDIR": "", "GOBIN": "", "CARGO_TARGET_DIR": ""}
	if backend == sandbox.Bubblewrap {
		values["TMPDIR"] = "/tmp"
	}
	for name, folder := range map[string]string{
		"XDG_CACHE_HOME": "", "XDG_STATE_HOME": "state", "GOCACHE": "go-build", "GOPATH": "go", "GOMODCACHE": "go/pkg/mod",
		"NPM_CONFIG_CACHE": "npm", "YARN_CACHE_FOLDER": "yarn", "YARN_GLOBAL_FOLDER": "yarn-global", "PNPM_HOME": "pnpm", "BUN_INSTALL_CACHE_DIR": "bun",
		"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "CONDA_PKGS_DIRS": "conda", "CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle",
		"NUGET_PACKAGES": "nuget", "DOTNET_CLI_HOME": "dotnet", "CCACHE_DIR": "ccache", "NODE_REPL_HISTORY": "node-history",
	} {
		values[name] = filepath.Join(a.cache(), folder)
	}
	// Maven splits this at spaces.
	if !strings.Contains(a.cache(), " ") {
		values["MAVEN_OPTS"] = "-Dmaven.repo.local=" + filepath.Join(a.cache(), "maven")
	}
	return values
}

// save replaces a file whole. Records are gob, which keeps names that are not UTF-8.
func save(path string, value any) error {
	return atomicfile.WriteUnsynced(path, func(file *os.File) error { return gob.NewEncoder(file).Encode(value) })
}

func load(path string, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return gob.NewDecoder(file).Decode(value)
}
