package config

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"gangway/internal/workspace"
)

const (
	folderName = "gangway"
	devEnv     = "dev"
	devFolder  = folderName + "-" + devEnv
)

// places are the default locations of one environment. Any may be empty when
// the process has no home directory.
type places struct {
	home, configDir, stateDir string
}

func findPlaces(env string) places {
	folder := folderName
	if env != "" {
		folder += "-" + env
	}
	var p places
	p.home, _ = os.UserHomeDir()
	if base, err := os.UserConfigDir(); err == nil {
		p.configDir = filepath.Join(base, folder)
	}
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case runtime.GOOS == "windows":
		if local, err := os.UserCacheDir(); err == nil {
			p.stateDir = filepath.Join(local, folder)
		}
	case filepath.IsAbs(xdg):
		p.stateDir = filepath.Join(xdg, folder)
	case p.home != "":
		p.stateDir = filepath.Join(p.home, ".local", "state", folder)
	}
	return p
}

func (p places) configFile() string {
	if p.configDir == "" {
		return ""
	}
	return filepath.Join(p.configDir, "config.toml")
}

// reserved lists the default folders of every environment, so that a server
// of one cannot rewrite the rules of another. Dev's are listed before they
// exist, as it is usually begun beside a server that is running.
func (p places) reserved() []string {
	var dirs []string
	for _, own := range []string{p.configDir, p.stateDir} {
		if own == "" {
			continue
		}
		base := filepath.Dir(own)
		dirs = append(dirs, own, filepath.Join(base, folderName), filepath.Join(base, devFolder))
		siblings, _ := os.ReadDir(base) // With no base folder there are no siblings.
		for _, sibling := range siblings {
			if strings.HasPrefix(sibling.Name(), folderName+"-") {
				dirs = append(dirs, filepath.Join(base, sibling.Name()))
			}
		}
	}
	if p.stateDir != "" {
		for _, folder := range []string{folderName, devFolder} {
			dirs = append(dirs, workspace.WorkEntry(filepath.Join(filepath.Dir(p.stateDir), folder)))
		}
	}
	return dirs
}

// Environments lists the values of --env that have state in the default place.
func Environments() (envs []string) {
	usual := findPlaces("").stateDir
	if usual == "" {
		return nil
	}
	siblings, _ := os.ReadDir(filepath.Dir(usual)) // With no base folder there are none.
	for _, sibling := range siblings {
		if env, named := strings.CutPrefix(sibling.Name(), folderName+"-"); named && !strings.HasSuffix(env, ".work") {
			envs = append(envs, env)
		}
	}
	return envs
}

// absolute expands ~, which a host's JSON passes on unexpanded, and resolves
// a relative path from base, or else the current directory. Empty stays empty.
func (p places) absolute(path, base string) string {
	if path == "" {
		return ""
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok && p.home != "" && (rest == "" || os.IsPathSeparator(rest[0])) {
		path = p.home + rest
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
