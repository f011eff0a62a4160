package git

import (
	"bufio"
	"context"
)

// Plumbing runs git commands behind the fence: no hook, filter, merge driver or
// monitor that the repository names is started, and the network is off. Each
// command gets 10 minutes. The With methods and In return changed copies.
//
// The fence does not cover commands that enter a submodule or run a diff program.
type Plumbing struct {
	repo *Repo
	git  runner
}

// In takes dir for the working tree, and keeps the git directory.
func (p Plumbing) In(dir string) Plumbing {
	p.git = p.git.withEnv("GIT_WORK_TREE=" + dir)
	p.git.dir = dir
	return p
}

// WithIndex uses a plain index file of the caller's own, which need not exist yet.
func (p Plumbing) WithIndex(file string) Plumbing {
	return p.WithEnv("GIT_INDEX_FILE="+file).WithConfig("core.sparseCheckout=false", "index.sparse=false",
		"core.splitIndex=false", "core.untrackedCache=false", "core.ignoreStat=false")
}

// WithConfig adds settings of the form key=value.
func (p Plumbing) WithConfig(settings ...string) Plumbing {
	p.git = p.git.withConfig(settings...)
	return p
}

// WithEnv adds variables of the form NAME=value.
func (p Plumbing) WithEnv(entries ...string) Plumbing {
	p.git = p.git.withEnv(entries...)
	return p
}

// WithInput gives the command its standard input.
func (p Plumbing) WithInput(stdin string) Plumbing {
	p.git = p.git.withInput(stdin)
	return p
}

// WithFields is WithInput for a command that reads fields which each end in a NUL.
func (p Plumbing) WithFields(fields []string) Plumbing { return p.WithInput(nulTerminated(fields)) }

// AsGangway makes commits in Gangway's own name, so that they need no identity of the user's.
func (p Plumbing) AsGangway() Plumbing {
	return p.WithEnv("GIT_AUTHOR_NAME=Gangway", "GIT_AUTHOR_EMAIL=gangway@localhost",
		"GIT_COMMITTER_NAME=Gangway", "GIT_COMMITTER_EMAIL=gangway@localhost")
}

// Run is for commands whose output does not matter. It waits a little for a locked index.
func (p Plumbing) Run(ctx context.Context, args ...string) error { return p.git.run(ctx, args...) }

// Line is for commands whose output is short by nature. It returns the output on a failure too.
func (p Plumbing) Line(ctx context.Context, args ...string) (string, error) {
	return p.git.line(ctx, args...)
}

// Records streams output whose records each end in a NUL.
func (p Plumbing) Records(ctx context.Context, visit func(record string) error, args ...string) error {
	return p.git.records(ctx, visit, args...)
}

// Stream hands git's output to read while git runs. Unless read fails, it must read to the end.
func (p Plumbing) Stream(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
	return p.git.stream(ctx, read, args...)
}

// Operation names the merge, rebase, cherry-pick, revert or am in progress, or is "".
func (p Plumbing) Operation() string { return p.repo.operation() }

// CheckIdle refuses in the middle of an Operation.
func (p Plumbing) CheckIdle() error { return p.repo.checkIdle() }

// TakeWorktreesTurn waits until no other Gangway process is adding or removing
// a worktree: git fails when it meets one that is half made.
func (p Plumbing) TakeWorktreesTurn(ctx context.Context) (release func(), err error) {
	return takeTurnAt(ctx, p.repo.commonDir, "gangway-worktrees-turn")
}

// CheckFilters refuses files that need a filter which the fence has turned off.
func (p Plumbing) CheckFilters(ctx context.Context, files []string) error {
	_, err := p.repo.skippedFilters(ctx, p.git, files)
	return err
}

// FillLFSPointers puts in the Git LFS content that is on this machine, and reports whether any may be missing.
func (p Plumbing) FillLFSPointers(ctx context.Context) (incomplete bool) {
	return p.repo.usesLFS() && !p.git.checkOutLFS(ctx)
}
