package git

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

// Switched is where a switch ended.
type Switched struct {
	Branch  string `json:"branch"`
	Head    string `json:"head"`
	Created bool   `json:"created,omitempty"`
	// Warning is what went wrong after the switch was made.
	Warning string `json:"warning,omitempty"`
	Skipped
}

// destination is the commit that a switch goes to, and how git is told.
type destination struct {
	commit  string
	args    []string
	created bool
}

// Switch checks out a branch, or creates one at start ("" is HEAD). It
// refuses if that would lose work, or change a file that the caller may not.
func (r *Repo) Switch(ctx context.Context, branch string, create bool, start string) (Switched, error) {
	release, err := r.takeTurn(ctx)
	if err != nil {
		return Switched{}, err
	}
	defer release()
	if err := r.checkIdle(); err != nil {
		return Switched{}, err
	}
	head, err := r.lookUp(ctx, "HEAD")
	if err != nil {
		return Switched{}, err
	}
	to, err := r.destination(ctx, branch, create, start)
	if err != nil {
		return Switched{}, err
	}
	result := Switched{Branch: branch, Head: cmp.Or(to.commit, head), Created: to.created}
	if to.commit != "" {
		if err := r.checkNothingStranded(ctx, head, to.commit); err != nil {
			return Switched{}, err
		}
		if result.Filters, err = r.checkCheckout(ctx, head, to.commit); err != nil {
			return Switched{}, err
		}
	}
	if !r.trusted {
		result.Hooks = r.installedHooks("post-checkout")
	}
	// A checkout that is stopped halfway leaves a mixture of two branches.
	ctx = context.WithoutCancel(ctx)
	err = r.withHooks(r.git).run(ctx, append([]string{"switch", "--quiet", "--no-guess", "--no-overwrite-ignore", "--no-recurse-submodules"}, to.args...)...)
	if isUnexplained(err) && r.trusted {
		if now, _ := r.git.line(ctx, "symbolic-ref", "--quiet", "HEAD"); now == "refs/heads/"+branch {
			result.Warning, err = fault.From(err).Message, nil
		}
	}
	if err == nil && result.Head != head {
		result.Warning = cmp.Or(r.fillLFSPointers(ctx), result.Warning)
	}
	return result, r.explainSwitch(err, branch)
}

func (r *Repo) destination(ctx context.Context, branch string, create bool, start string) (to destination, err error) {
	if err := r.checkBranchName(ctx, branch, create); err != nil {
		return to, err
	}
	existing, err := r.lookUp(ctx, "refs/heads/"+branch)
	switch {
	case err != nil:
		return to, err
	case !create && start != "":
		return to, fault.New(fault.InvalidRequest, "revision_without_create", "revision is where a new branch starts.").
			WithHint("Send it with create, or leave it out.")
	case create && existing != "":
		return to, fault.New(fault.Conflict, "branch_exists", "Branch %q already exists.", branch).
			WithHint("Leave out create to switch to it, or choose another name.")
	case existing != "":
		return destination{commit: existing, args: []string{"--", branch}}, nil
	case !create:
		return r.remoteBranch(ctx, branch)
	}
	to = destination{args: []string{"--create=" + branch}, created: true}
	if start != "" {
		to.commit, err = r.commit(ctx, start)
		to.args = append(to.args, to.commit)
	}
	return to, err
}

func (r *Repo) checkBranchName(ctx context.Context, branch string, create bool) error {
	invalid := fault.New(fault.InvalidRequest, "invalid_branch_name", "%.100q is not a valid branch name.", branch).
		WithHint("Use a name such as fix/empty-input: no leading dash, and no spaces, two dots or ~^:?*[\\.")
	if slices.Contains([]string{"-", "@", "HEAD"}, branch) || create && strings.HasPrefix(branch, "-") ||
		len(branch) > maxRevisionBytes/2 || strings.ContainsRune(branch, 0) {
		return invalid
	}
	err := r.git.run(ctx, "check-ref-format", "refs/heads/"+branch)
	if AnsweredNo(err) {
		return invalid
	}
	return err
}

// remoteBranch starts a local branch from the one remote's that has its name, as git does.
func (r *Repo) remoteBranch(ctx context.Context, branch string) (destination, error) {
	out, err := r.git.line(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes/*/"+branch)
	if err != nil {
		return destination{}, err
	}
	if found := strings.Fields(out); len(found) == 2 && !strings.HasPrefix(branch, "-") {
		return destination{commit: found[0], args: []string{"--create=" + branch, found[1]}, created: true}, nil
	}
	return destination{}, fault.New(fault.NotFound, "branch_not_found", "There is no branch called %q.", branch).
		WithHint("Pass create to make it, with revision to start it at a tag, a commit or a remote's branch. git_status lists the branches.")
}

// checkNothingStranded refuses to leave commits that only a detached HEAD leads to.
func (r *Repo) checkNothingStranded(ctx context.Context, head, target string) error {
	if head == "" || head == target {
		return nil
	}
	stranded, err := r.git.line(ctx, "rev-list", "--max-count=1", head, "--not", target, "--branches", "--tags", "--remotes", "--")
	if err == nil && stranded != "" {
		return fault.New(fault.Conflict, "detached_commits", "HEAD is detached at commit %.12s, which no branch holds.", stranded).
			WithHint("Keep it first: git_switch with create and a new name.")
	}
	return err
}

// checkCheckout looks at every file that going from one commit to the other would write or remove.
func (r *Repo) checkCheckout(ctx context.Context, head, target string) (skippedFilters []string, err error) {
	if head == "" || !exists(r.gitDir, "index") {
		head = r.emptyTree() // With no index, git writes every file.
	}
	changes, err := r.list(ctx, r.git, between(head, target), nil, nil)
	if err != nil {
		return nil, err
	}
	var written, blobs []string
	for _, c := range changes {
		if err := r.checkRewrite(c); err != nil {
			return nil, r.explainRewrite(err, c)
		}
		if c.after.mode != modeAbsent && c.after.mode != modeSubmodule {
			written, blobs = append(written, c.file), append(blobs, c.after.id)
		}
	}
	if r.isPartialClone() && len(blobs) > 0 {
		// git would find out only after it had removed the old files.
		kinds, err := r.git.withInput(strings.Join(blobs, "\n")+"\n").line(ctx, "cat-file", "--batch-check=%(objecttype)")
		if err != nil {
			return nil, err
		}
		if strings.Contains(kinds, "missing") {
			return nil, notFetched()
		}
	}
	if len(r.fence.filters) == 0 {
		return nil, nil
	}
	git, discard, err := r.scratchIndex(ctx, target)
	defer discard()
	if err != nil {
		return nil, err
	}
	return r.skippedFilters(ctx, git, written, "--cached")
}

func (r *Repo) checkRewrite(c change) error {
	p := r.path(c.file)
	switch {
	case !r.inScope(c.file):
		return fault.New(fault.PathBoundary, "outside_workspace", "The switch would change files outside the workspace.").
			WithHint("Create a branch from HEAD instead, or ask the owner to switch.")
	case r.hidden(c.file):
		return fault.New(fault.PolicyDenied, "denied_path", "The switch would change a hidden file.").
			WithHint("Create a branch from HEAD instead, or ask the owner to switch.")
	case c.before.mode == modeSubmodule && c.after.mode != modeSubmodule && c.after.mode != modeAbsent && r.holdsFiles(c.file):
		// git would delete the submodule's folder without looking inside.
		return wouldLose([]string{p.Name}).WithHint("A file takes this submodule's place. Ask the owner to switch.")
	case c.after.mode == modeLink && !r.trusted && r.leadsToProtected(c.file):
		return fault.New(fault.PolicyDenied, "protected_path", "The switch would put a link at %q, the folder of files that git or a host obeys unasked.", p).
			WithHint("Ask the owner to switch.").WithPath(p.String())
	case c.after.mode == modeLink:
		return r.view.CheckWriteLink(p)
	}
	return r.view.CheckWrite(p)
}

// explainRewrite words a refusal for a caller who asked for a branch, and not for this file.
func (r *Repo) explainRewrite(err error, c change) error {
	if fault.From(err).Details.Reason != "protected_path" || c.after.mode == modeLink {
		return err
	}
	p := r.path(c.file)
	return fault.New(fault.PolicyDenied, "protected_path", "The switch would change %q, which git or a host obeys unasked.", p).
		WithHint("Ask the owner to switch, or to list the path under [protected] allow. git_show and git_diff read that branch from here.").WithPath(p.String())
}

// leadsToProtected reports whether a link at file would decide the content of a file below it that git obeys.
func (r *Repo) leadsToProtected(file string) bool {
	link := r.path(file)
	around := r.git.client.surroundingsOf(link.Parent().Abs, map[string]*surroundings{})
	return slices.ContainsFunc(around.obeyed, func(obeyed string) bool { return within(policy.Fold(link.Abs), obeyed) })
}

func (r *Repo) explainSwitch(err error, branch string) error {
	switch exit, _ := errors.AsType[*exitError](err); {
	case said(err, "would be overwritten", "would be removed", "would lose untracked files"):
		var names []string
		for line := range strings.SplitSeq(exit.stderr, "\n") {
			if file, listed := strings.CutPrefix(line, "\t"); listed && len(names) < maxListed && r.visible(file) {
				names = append(names, r.name(file))
			}
		}
		return wouldLose(names).WithCause(err)
	case said(err, "resolve your current index"):
		return unresolvedConflicts()
	case said(err, "already checked out", "already used by worktree"):
		return fault.New(fault.Conflict, "branch_in_use", "Branch %q is checked out in another worktree.", branch).
			WithHint("Work there, or create a branch with it as revision.").WithCause(err)
	case said(err, "exists; cannot create"):
		return fault.New(fault.Conflict, "branch_exists", "Branch %q clashes with another: one name is a folder of the other.", branch).
			WithHint("Choose another name.").WithCause(err)
	case isUnexplained(err):
		return fault.From(err).AfterSideEffects()
	}
	return err
}

func wouldLose(names []string) *fault.Error {
	return fault.New(fault.Conflict, "would_lose_work", "The switch would overwrite changed, untracked or ignored files, so nothing was done.").
		WithHint("Commit or move the files in details.candidates first.").WithCandidates(names...)
}
