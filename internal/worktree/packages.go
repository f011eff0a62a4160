package worktree

import (
	"os"
	"path/filepath"
)

// LackingPackages names the folders of installed packages that the workspace has and the site does not.
func (s Site) LackingPackages() (names []string) {
	for _, name := range []string{"node_modules", ".venv", "venv", "vendor"} {
		info, err := os.Stat(filepath.Join(under(s.Repo.Top, s.Repo.Prefix), name))
		if err != nil || !info.IsDir() {
			continue
		}
		if !exists(filepath.Join(s.WorkDir(), name)) {
			names = append(names, name)
		}
	}
	return names
}
