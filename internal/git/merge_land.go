package git

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/workspace"
)

// ErrBranchMoved says that a commit's parent is no longer the branch's tip.
var ErrBranchMoved = errors.New("the branch has moved")

// ForLanding is the user's working tree, under the rules of a view. state is the state directory.
func (p Plumbing) ForLanding(view *workspace.View, state string) *Repo {
	r := *p.repo
	r.view = view
	r.scope, _ = workspace.Within(r.top, r.start.Abs)
	r.git.client = (&Client{searchPath: r.git.client.searchPath, program: r.git.client.program}).KeepLandingsIn(state)
	return &r
}

// Tip is the checked-out branch and its commit, provided that one could land on it.
func (r *Repo) Tip(ctx context.Context) (branch, commit string, err error) {
	if err := r.checkIdle(); err != nil {
		return "", "", err
	}
	ref, err := r.git.line(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !AnsweredNo(err) {
		return "", "", err
	}
	branch, named := strings.CutPrefix(ref, "refs/heads/")
	if !named {
		return "", "", fault.New(fault.Conflict, "detached_head", "HEAD is detached, so there is no branch to merge into.").
			WithHint("Call git_switch, then merge again.")
	}
	commit, err = r.commit(ctx, ref)
	return branch, commit, err
}

// Compose stores a commit in the user's name, signed if they sign, on no branch.
func (r *Repo) Compose(ctx context.Context, tree, parent, message string) (string, error) {
	git, args := r.git.writing().asUser().withInput(message), []string{"commit-tree", "-p", parent, tree}
	if r.config.isTrue("commit.gpgsign") && !r.fence.unsigned {
		args = append(args, "--gpg-sign")
	}
	commit, err := git.line(ctx, args...)
	if isUnexplained(err) && slices.Contains(args, "--gpg-sign") {
		return "", signingFailed(err)
	}
	return commit, err
}

// Holds reports whether a commit is in the history of a branch.
func (r *Repo) Holds(ctx context.Context, branch, commit string) (bool, error) {
	for _, revision := range []string{"refs/heads/" + branch, commit} {
		if id, err := r.lookUp(ctx, revision); id == "" {
			return false, err
		}
	}
	err := r.git.run(ctx, "merge-base", "--is-ancestor", commit, "refs/heads/"+branch)
	if AnsweredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// CheckLanding refuses, as Land would, a tree that changes files which the
// caller may not, or which hold uncommitted work. It changes nothing.
func (r *Repo) CheckLanding(ctx context.Context, tip, tree string) error {
	release, err := r.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	l := r.newLanding(landingRecord{From: tip, To: tree})
	return errors.Join(l.plan(ctx), l.discard())
}

// Land moves the checked-out branch from tip to commit, and with it the files
// and index entries in which they differ. All else stays as the user has it.
//
// The branch moves last. Until then a failure puts everything back, and after
// a crash whoever next takes the turn does.
func (r *Repo) Land(ctx context.Context, branch, tip, commit string) error {
	return r.land(ctx, landingRecord{Branch: branch, From: tip, To: commit})
}

func (r *Repo) land(ctx context.Context, record landingRecord) error {
	release, err := r.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	ctx = context.WithoutCancel(ctx)
	l := r.newLanding(record)
	if err := l.apply(ctx); err != nil {
		if failure := l.undo(ctx); failure != nil {
			return l.unsettled(errors.Join(err, failure))
		}
		return err
	}
	if err := l.discard(); err != nil {
		return l.unsettled(err)
	}
	r.fillLFSPointers(ctx)
	return nil
}

// Adopt is Land for a commit that was made of the files as they are. It touches none of them.
func (r *Repo) Adopt(ctx context.Context, branch, tip, commit string) error {
	return r.land(ctx, landingRecord{Branch: branch, From: tip, To: commit, Adopted: true})
}

// Settle finishes or takes back a Land that was killed, if there is one.
func (r *Repo) Settle(ctx context.Context) error {
	if !r.hasLanding() {
		return nil
	}
	release, err := r.takeTurn(ctx)
	if err == nil {
		release()
	}
	return err
}

func (l *landing) apply(ctx context.Context) error {
	if err := l.checkAtTip(ctx); err != nil {
		return err
	}
	if err := l.plan(ctx); err != nil {
		return err
	}
	for _, step := range l.steps(ctx) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// steps carry out a plan. undo can take back any number of them but the last.
func (l *landing) steps(ctx context.Context) []func() error {
	steps := []func() error{
		l.lockIndex,
		// The user's git was free to act until now.
		func() error { return l.checkAtTip(ctx) },
		func() error { return l.checkIndex(ctx) },
		func() error { return l.prepareIndex(ctx, l.Files) },
		l.save,
	}
	var arriving []landedFile
	for _, f := range l.Files {
		if isAbsent(f.After) {
			steps = append(steps, func() error { return l.arrive([]landedFile{f}) })
		} else {
			arriving = append(arriving, f)
		}
	}
	return append(steps, func() error { return l.arrive(arriving) }, l.syncFolders,
		func() error { return l.installIndex(ctx) }, func() error { return l.moveBranch(ctx) })
}

func (l *landing) arrive(files []landedFile) error {
	failed, err := atOnce(files, func(f landedFile) error {
		err := l.put(f, oldSide, newSide)
		if err == nil && strings.HasPrefix(f.After, modeSubmodule) && !f.Unwritten {
			_ = l.makeFolders(string(f.File) + "/.git") // Without its folder, git shows a submodule as deleted.
		}
		return err
	})
	if err != nil {
		return l.explainPut(err, failed.File)
	}
	return nil
}

func (l *landing) checkAtTip(ctx context.Context) error {
	branch, tip, err := l.Tip(ctx)
	if err == nil && (branch != l.Branch || tip != l.From) {
		return ErrBranchMoved
	}
	return err
}

func (l *landing) moveBranch(ctx context.Context) error {
	if err := os.WriteFile(l.at(movingMark), nil, 0o600); err != nil {
		return err
	}
	err := l.plumbing().run(ctx, "update-ref", "-m", "gangway: add the work of a task", "refs/heads/"+l.Branch, l.To, l.From)
	if err == nil {
		return nil
	}
	// git may have been killed, before or after it did its work.
	l.clearRefLocks()
	if landed, _ := l.Holds(ctx, l.Branch, l.To); landed {
		return nil
	}
	if said(err, "but expected") {
		return ErrBranchMoved
	}
	return err
}

// unsettled keeps the record for the next try, and frees the user's git meanwhile.
func (l *landing) unsettled(cause error) error {
	cause = errors.Join(cause, l.unlockIndex())
	return fault.New(fault.Conflict, "merge_unsettled", "A merge was cut short, and could not be finished or taken back yet: %s", fault.From(cause).Message).
		WithHint("Remove the cause, then send the call again. Or ask the owner to look at git status, and to delete landings/%s in the state directory.", digest(l.gitDir)).
		WithCause(cause).AfterSideEffects()
}
