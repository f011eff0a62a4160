package worktree

import (
	"path/filepath"
)

// Site is the place where one task's work is done. It is plain data, fit for a
// manifest. One process at a time may change it.
//
// A run calls Create, then if that was fresh the set-up command and Baseline,
// then the worker, Verify and Checking.
type Site struct {
	Repo Repo `json:"repo"`
	// ID names the site's refs. It is a task's id, or like one.
	ID string `json:"id"`
	// Dir is the top of the worktree, with its links resolved. In place it is not used.
	Dir string `json:"dir,omitempty"`
	// Private is this site's own folder, out of every worker's reach.
	Private string `json:"private"`
	// Shared is such a folder for all sites. In-place runs keep the digests of
	// unchanged files there, from one run to the next.
	Shared  string `json:"shared,omitempty"`
	InPlace bool   `json:"in_place,omitempty"`
	// Base is the commit that the work starts from, and Branch the user's branch at the time.
	Base   string `json:"base"`
	Branch string `json:"branch,omitempty"`
	// Carried is set by Rebase.
	Carried *Carried `json:"carried,omitempty"`
	// CopyIn are patterns for the user's untracked files that a worktree needs.
	CopyIn []string `json:"copy_in,omitempty"`
	// Preparation stands for the copy-in and the set-up command that the configuration asks for now.
	Preparation string `json:"preparation,omitempty"`
	// Caches are patterns for what a worktree may gain outside the scope. See DefaultCaches.
	Caches []string `json:"caches,omitempty"`
}

// DefaultCaches are what common tools leave behind, and rebuild when it is gone.
func DefaultCaches() []string {
	return []string{
		"__pycache__", "*.pyc", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis",
		"**/node_modules/.cache", "**/node_modules/.vite", "**/node_modules/.vite-temp",
		".eslintcache", ".stylelintcache", "*.tsbuildinfo", ".parcel-cache", ".turbo", ".nyc_output", ".sass-cache", ".DS_Store",
	}
}

// Top is the top of the files that the worker works on.
func (s Site) Top() string {
	if s.InPlace {
		return s.Repo.Top
	}
	return s.Dir
}

// WorkDir is the site's counterpart of the workspace, where workers and checks start.
func (s Site) WorkDir() string { return under(s.Top(), s.Repo.Prefix) }

// Ref holds the commit of the last Verify.
func (s Site) Ref() string { return "refs/gangway/snapshots/" + s.ID }

func (s Site) private(name string) string { return filepath.Join(s.Private, name) }

// Rules are what one task's changes must keep to.
type Rules struct {
	Scope Scope `json:"scope"`
	// MaxChangedLines limits the added and deleted lines together. 0 is no limit.
	MaxChangedLines int `json:"max_changed_lines,omitempty"`
}

// Verdict is what Gangway itself found at a site. Its lists hold sorted names.
type Verdict struct {
	// Commit is Base with the changes that git can hold, also when there is a
	// Finding. It is Base if there are none, and "" if they could not be inspected.
	Commit string `json:"commit,omitempty"`
	// Changed is every path that differs from the baseline, caches apart.
	Changed []string `json:"changed,omitempty"`
	// Rejected are those of Changed that break a rule.
	Rejected []string `json:"rejected,omitempty"`
	// Ignored are those of Changed that git ignores, and Commit therefore lacks.
	Ignored      []string `json:"ignored,omitempty"`
	ChangedLines int      `json:"changed_lines,omitempty"`
	// Finding is nil if the work passed.
	Finding *Finding `json:"finding,omitempty"`

	// seen is what Checking compares with.
	seen *survey
}

// Finding is why work is blocked.
type Finding struct {
	// Reason is the blocker's reason, and Code the run's error code.
	Reason  string `json:"reason"`
	Code    string `json:"code"`
	Summary string `json:"summary"`
}

// Created is the result of Create.
type Created struct {
	// Fresh says that the site is new: run the set-up command, then call Baseline.
	// Otherwise an earlier run's work is there, and its baseline still holds.
	Fresh bool
	// Warnings say what the worktree lacks, such as the content of a submodule.
	Warnings []string
}

// Disposal says what may be done to be rid of a worktree. The zero value
// removes only one that holds no work.
type Disposal struct {
	// Merged is a Verdict's Commit whose changes are safe elsewhere.
	Merged string
	// Rescue allows other work to be moved to a commit under refs/gangway/rescued/.
	Rescue bool
}

// Removal is what became of a worktree.
type Removal struct {
	// Kept is the path of a worktree that is still there, and Why the reason.
	Kept string `json:"kept,omitempty"`
	Why  string `json:"why,omitempty"`
	// Rescued is the ref that holds its work now.
	Rescued string `json:"rescued,omitempty"`
}
