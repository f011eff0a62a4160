package git

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/fault"
)

const maxHookOutput = 1500

// Committed is a new commit.
type Committed struct {
	Commit string `json:"commit"`
	Branch string `json:"branch"`
	Touched
}

// Commit records what is staged or, given paths, just those as they are in
// the working tree. If it fails, the index is as it was.
func (r *Repo) Commit(ctx context.Context, message string, names []string) (Committed, error) {
	if strings.TrimSpace(message) == "" || strings.ContainsRune(message, 0) {
		return Committed{}, fault.New(fault.InvalidRequest, "invalid_message", "The message is blank or holds a NUL character.").
			WithHint("Say what the commit changes.")
	}
	release, err := r.takeTurn(ctx)
	if err != nil {
		return Committed{}, err
	}
	defer release()
	if err := r.checkIdle(); err != nil {
		return Committed{}, err
	}
	if len(names) > 0 {
		return r.commitPaths(ctx, message, names)
	}
	var files []string
	// The whole repository, since git would commit all of it.
	position, err := r.scan(ctx, func(e entry) error {
		switch {
		case e.kind == 'u':
			return unresolvedConflicts()
		case !e.staged():
			return nil
		case !r.visible(e.file):
			return fault.New(fault.PolicyDenied, "staged_out_of_reach", "The index holds changes to files that are hidden or outside the workspace.").
				WithHint("Pass paths to commit only those; the rest stays staged.")
		}
		files = append(files, e.file)
		return r.checkRecordable(e.file)
	}, "--untracked-files=no", "--no-renames", "--no-ahead-behind")
	if err != nil {
		return Committed{}, err
	}
	return r.record(ctx, r.git, message, position, r.touched(files, 0))
}

// commitPaths commits from an index of its own, and tells the real one only afterwards.
func (r *Repo) commitPaths(ctx context.Context, message string, names []string) (Committed, error) {
	chosen, err := r.pick(ctx, names, func(entry) bool { return true })
	if err != nil {
		return Committed{}, err
	}
	base := cmp.Or(chosen.Head, r.emptyTree())
	git, discard, err := r.scratchIndex(ctx, base)
	defer discard()
	if err != nil {
		return Committed{}, err
	}
	// What is staged and unchanged since is taken as it is: a mode or a submodule may be in the index alone.
	var asStaged []string
	var fromDisk []entry
	for _, e := range chosen.entries {
		if e.kind != '?' && e.kind != 'u' {
			asStaged = append(asStaged, indexLine(e.file, e.inIndex))
		}
		if e.worktree != '.' {
			fromDisk = append(fromDisk, e)
		}
	}
	if err := setInIndex(ctx, git, asStaged); err != nil {
		return Committed{}, err
	}
	filters, err := r.add(ctx, git, fromDisk)
	if err != nil {
		return Committed{}, err
	}
	changes, err := r.list(ctx, git, staged(base), nil, nil)
	if err != nil {
		return Committed{}, err
	}
	files := make([]string, len(changes))
	for i, c := range changes {
		// A new file can push out a folder of its name, with all that it held.
		if files[i] = c.file; !r.visible(c.file) {
			return Committed{}, fault.New(fault.PolicyDenied, "denied_path", "The commit would remove a hidden file.").WithHint("Ask the owner to make it.")
		}
	}
	touched := r.touched(files, chosen.hidden)
	touched.Filters = filters
	result, err := r.record(ctx, git, message, chosen.Position, touched)
	if err != nil {
		return Committed{}, err
	}
	return result, r.catchUp(context.WithoutCancel(ctx), chosen.entries, base, result.Commit)
}

// catchUp makes the real index agree with a commit, which a hook may have added to.
func (r *Repo) catchUp(ctx context.Context, chosen []entry, base, commit string) error {
	changes, err := r.list(ctx, r.git, between(base, commit), nil, nil)
	lines := asInHead(chosen)
	for _, c := range changes {
		lines = append(lines, indexLine(c.file, c.after))
	}
	if err == nil {
		err = setInIndex(ctx, r.git, lines)
	}
	if err != nil {
		return fault.New(fault.Conflict, "index_not_updated", "Commit %s was made, but the index could not be updated.", commit).
			WithHint("Do not commit again. Call git_stage with the same paths.").WithCause(err).AfterSideEffects()
	}
	return nil
}

func (r *Repo) record(ctx context.Context, git runner, message string, before Position, touched Touched) (Committed, error) {
	if touched.Count == 0 {
		return Committed{}, fault.New(fault.Conflict, "nothing_to_commit", "There is no change to commit.").
			WithHint("Pass the changed files as paths, or git_stage them first. git_status lists them.")
	}
	if head, err := r.lookUp(ctx, "HEAD"); err != nil {
		return Committed{}, err
	} else if head != before.Head {
		return Committed{}, fault.New(fault.Conflict, "head_moved", "Another commit was made meanwhile.").WithHint("Send the call again.").WithRetry(true)
	}
	hooks := r.installedHooks("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
	args := []string{"commit", "--quiet", "--file=-", "--cleanup=whitespace"}
	if !r.trusted {
		touched.Hooks, touched.Signing = hooks, r.fence.unsigned
		// It is not empty. But a git that thought so would print a status, and enter submodules for it.
		args = append(args, "--allow-empty")
	}
	failure := r.withHooks(git).asUser().withInput(message).run(ctx, args...)
	head, err := r.lookUp(context.WithoutCancel(ctx), "HEAD")
	// A call that was cancelled during the last hook has made its commit.
	if _, refused := errors.AsType[*exitError](failure); refused || failure != nil && head == before.Head {
		return Committed{}, r.explainCommit(failure, hooks)
	}
	if err != nil {
		return Committed{}, fault.From(err).AfterSideEffects()
	}
	return Committed{Commit: head, Branch: before.Branch, Touched: touched}, nil
}

func (r *Repo) explainCommit(err error, hooks []string) error {
	exit, _ := errors.AsType[*exitError](err)
	switch {
	case r.trusted && len(hooks) > 0 && AnsweredNo(err):
		output := strings.TrimSpace(charset.Tail(exit.stderr, maxHookOutput))
		return fault.New(fault.ExecutionFailed, "hook_failed", "A hook refused the commit: %s", output).
			WithHint("Fix what it reports, then commit again. The hook may have changed files.").WithCause(err).AfterSideEffects()
	case said(err, "failed to sign", "failed to write commit object", "user.signingkey") && r.config.isTrue("commit.gpgsign"):
		return signingFailed(err)
	}
	return err
}

func signingFailed(cause error) error {
	return fault.New(fault.ExecutionFailed, "signing_failed", "git could not sign the commit, so none was made.").
		WithHint("Ask the owner to unlock their signing key; Gangway cannot ask for a passphrase.").WithCause(cause)
}
