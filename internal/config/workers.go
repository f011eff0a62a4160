package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// NamedWorkerProfiles is the file that the flag or the environment names, if any.
func (f Flags) NamedWorkerProfiles() string {
	return cmp.Or(f.WorkerProfiles, os.Getenv("GANGWAY_WORKER_PROFILES"), os.Getenv("ENGINEERING_MCP_WORKER_PROFILES"))
}

// workerProfiles refuses a relative flag or variable: hosts start Gangway in
// each project, whose files would then choose the workers.
func (d *document) workerProfiles(named string, p places) (string, error) {
	if named == "" {
		return p.absolute(d.WorkerProfiles, filepath.Dir(d.path)), nil
	}
	if fromHome := p.home != "" && strings.HasPrefix(filepath.ToSlash(named), "~/"); !fromHome && !filepath.IsAbs(named) {
		return "", invalid("The worker profiles, %q, must be named by an absolute path.", named).
			WithHint("Correct --worker-profiles, GANGWAY_WORKER_PROFILES or ENGINEERING_MCP_WORKER_PROFILES.")
	}
	return p.absolute(named, ""), nil
}
