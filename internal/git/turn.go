package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gangway/internal/fault"
	"gangway/internal/ident"
)

const (
	turnPatience  = 40 * time.Second
	scratchPrefix = "gangway-index"
)

// takeTurn makes the changes of every Gangway process to one working tree
// happen one after another. The system drops the lock if its holder dies.
func (r *Repo) takeTurn(ctx context.Context) (release func(), err error) {
	if err := r.view.CheckWritableWorkspace(r.start); err != nil {
		return nil, err
	}
	if release, err = takeTurnAt(ctx, r.gitDir, "gangway-turn"); err != nil {
		return nil, err
	}
	// With the turn, so that whoever takes a lease later waits for this change.
	if err = r.view.CheckFree(r.top); err == nil {
		r.view = r.view.Leaseholder()
		err = r.settleLanding(ctx)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func takeTurnAt(ctx context.Context, gitDir, name string) (release func(), err error) {
	path := filepath.Join(gitDir, name)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.FromOS(fs.ErrExist, ".git/"+name).WithHint("Ask the owner to delete it.")
	}
	// Not filelock, whose files are private: users who share a repository share this one.
	lock := flock.New(path, flock.SetPermissions(0o666))
	waiting, cancel := context.WithTimeout(ctx, turnPatience)
	defer cancel()
	switch _, err := lock.TryLockContext(waiting, pollInterval); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fault.New(fault.Conflict, "repository_busy", "Another call is still changing this repository.").
			WithHint("Send the call again.").WithRetry(true)
	case err != nil:
		return nil, fault.FromOS(err, ".git")
	}
	return func() { _ = lock.Close() }, nil // Closing the file unlocks it, whatever else fails.
}

// checkIdle refuses in the middle of a merge, rebase, cherry-pick, revert or am.
func (r *Repo) checkIdle() error {
	if operation := r.operation(); operation != "" {
		return fault.New(fault.Conflict, "operation_in_progress", "git is in the middle of a %s.", operation).
			WithHint("Resolve and stage any conflicts. Then run git %s --continue (or --abort) with run_command, or ask the owner to.", operation)
	}
	return nil
}

// scratchIndex makes an index that holds tree, and returns a git that uses it
// in place of the real one. It is for the holder of the turn.
func (r *Repo) scratchIndex(ctx context.Context, tree string) (git runner, discard func(), err error) {
	path := filepath.Join(r.gitDir, ident.New(scratchPrefix))
	// Starting from the real index keeps its timestamps, so that git need not read every file again.
	err = r.git.writing().run(ctx, "read-tree", "--reset", "-i", "--no-recurse-submodules", "--index-output="+path, tree)
	return r.git.withEnv("GIT_INDEX_FILE=" + path), r.sweepScratchIndexes, err
}

// sweepScratchIndexes also sweeps up after a killed server. What stays behind is never read.
func (r *Repo) sweepScratchIndexes() {
	entries, _ := os.ReadDir(r.gitDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) {
			_ = os.Remove(filepath.Join(r.gitDir, entry.Name()))
		}
	}
}
