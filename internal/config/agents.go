package config

import (
	"path/filepath"
	"slices"
)

// Agents bounds delegated runs, and says how their worktrees are prepared.
type Agents struct {
	MaxRuns          int `toml:"max_runs"`
	DeadlineSeconds  int `toml:"deadline_seconds"`
	RequestSeconds   int `toml:"request_seconds"`
	RetentionSeconds int `toml:"retention_seconds"`
	// Caches, unless nil, replaces the built-in list.
	Caches              []string `toml:"caches"`
	CopyIn              []string `toml:"copy_in"`
	Setup               []string `toml:"setup"`
	SetupTimeoutSeconds int      `toml:"setup_timeout_seconds"`
}

// Preparation is what a new worktree gets before its worker starts.
type Preparation struct {
	// CopyIn names ignored files of the workspace, as paths or globs.
	CopyIn []string
	// Setup is an argv, or empty.
	Setup []string
}

func defaultAgents() Agents {
	const day = 24 * 60 * 60
	return Agents{MaxRuns: 4, DeadlineSeconds: day, RequestSeconds: day, RetentionSeconds: 7 * day, SetupTimeoutSeconds: 30 * 60}
}

func (a Agents) check(check func(err error, key ...string)) {
	const year = 365 * 24 * 60 * 60
	check(between(a.MaxRuns, 1, 256), "agents", "max_runs")
	check(between(a.DeadlineSeconds, 1, year), "agents", "deadline_seconds")
	check(between(a.RequestSeconds, 1, year), "agents", "request_seconds")
	check(between(a.RetentionSeconds, 1, 10*year), "agents", "retention_seconds")
	check(between(a.SetupTimeoutSeconds, 1, year), "agents", "setup_timeout_seconds")
	check(checkPatterns(a.Caches), "agents", "caches")
	Preparation{a.CopyIn, a.Setup}.check(check, "agents")
}

func (p Preparation) check(check func(err error, key ...string), table ...string) {
	copyIn := slices.Concat(table, []string{"copy_in"})
	check(checkPatterns(p.CopyIn), copyIn...)
	check(require(!slices.ContainsFunc(p.CopyIn, func(name string) bool { return !filepath.IsLocal(name) }), "a path must be relative to the workspace"), copyIn...)
	check(require(len(p.Setup) == 0 || p.Setup[0] != "", "must name a program"), slices.Concat(table, []string{"setup"})...)
}

// Preparation is that of the workspace in dir, whose own keys replace those of [agents].
func (s *Settings) Preparation(dir string) Preparation {
	own := s.preparations[dir]
	return Preparation{firstGiven(own.CopyIn, s.Agents.CopyIn, []string{}), firstGiven(own.Setup, s.Agents.Setup, []string{})}
}
