package git

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
)

const (
	indexLocked = "index.lock': File exists"
	unexplained = "git_failed"
)

// exitError is git's own account of a failure. It is only ever a cause: its
// text may hold host paths.
type exitError struct {
	command string
	code    int
	stderr  string
}

func (e *exitError) Error() string {
	return fmt.Sprintf("git %s exited with %d: %s", e.command, e.code, e.stderr)
}

// said reports whether git failed with one of these phrases.
func said(err error, phrases ...string) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(exit.stderr, phrase) })
}

// AnsweredNo reports exit code 1, which is git's "no" or "none". Its failures have other codes.
func AnsweredNo(err error) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && exit.code == 1
}

func isUnexplained(err error) bool {
	return err != nil && fault.From(err).Details.Reason == unexplained
}

func explain(exit *exitError) error { return classify(exit).WithCause(exit) }

func classify(exit *exitError) *fault.Error {
	switch {
	case said(exit, "dubious ownership", "unsafe repository"):
		return fault.New(fault.PermissionDenied, "dubious_ownership", "Another user owns this repository, so git does not trust it.").
			WithHint("Ask the owner to fix its ownership, or to add it to safe.directory in their global git configuration.")
	case said(exit, indexLocked):
		return fault.New(fault.Conflict, "index_locked", "Another git process holds the repository's index.lock.").
			WithHint("Send the call again. If no git is running, ask the owner to delete .git/index.lock.").WithRetry(true)
	case said(exit, ".lock': File exists", "but expected"):
		return fault.New(fault.Conflict, "ref_locked", "Another git process is changing the branch.").
			WithHint("Check git_status, then send the call again. If no git is running, ask the owner to delete the .lock file in .git.")
	case said(exit, "identity unknown", "empty ident name", "auto-detection is disabled"):
		return fault.New(fault.Unavailable, "identity_missing", "git has no name and email to commit with.").
			WithHint("Ask the owner to set user.name and user.email with git config --global.").WithRetry(false)
	case said(exit, "promisor remote", "lazy fetching disabled"):
		return notFetched()
	case said(exit, "No space left on device", "Disk quota exceeded", "Out of diskspace"):
		return fault.DiskFull(exit)
	case said(exit, "not a git repository", "cannot use bare repository"):
		return noRepository()
	case said(exit, "bad config", "bad boolean config", "bad numeric config"):
		return fault.New(fault.ExecutionFailed, "git_config_invalid", "git cannot read its configuration.").
			WithHint("Ask the owner to run git status, which names the line to fix.")
	case said(exit, "Permission denied", "insufficient permission", "Read-only file system"):
		return fault.New(fault.PermissionDenied, "os_permission", "The operating system denied git access to a file.").
			WithHint("Ask the owner to check the permissions of the repository and its files.")
	}
	return fault.New(fault.ExecutionFailed, unexplained, "git %s failed: %s", exit.command, lastWords(exit.stderr)).
		WithHint("Check git_status. If the cause is unclear, ask the owner to look at the repository.")
}

// lastWords is git's last line, with each host path cut down to its last part.
func lastWords(stderr string) string {
	stderr = strings.TrimSpace(stderr)
	words := strings.Fields(stderr[strings.LastIndexByte(stderr, '\n')+1:])
	for i, word := range words {
		if bare := strings.TrimLeft(word, `'"(`); filepath.IsAbs(bare) {
			words[i] = word[:len(word)-len(bare)] + filepath.Base(bare)
		}
	}
	return fmt.Sprintf("%.300s", strings.Join(words, " "))
}

func noRepository() *fault.Error {
	return fault.New(fault.NotFound, "not_a_repository", "This folder is not in a git repository.").
		WithHint("If the repository is in a subfolder, pass it as path. git_init makes a new one.")
}

func notFetched() *fault.Error {
	return fault.New(fault.Unavailable, "object_not_fetched", "This partial clone lacks the content, and git tools never use the network.").
		WithHint("Run the same git command with run_command, or ask the owner to; git then fetches it.").WithRetry(false)
}

func unresolvedConflicts() *fault.Error {
	return fault.New(fault.Conflict, "unresolved_conflicts", "Some files still have conflicts.").
		WithHint("git_status lists them. Resolve each, then git_stage it.")
}
