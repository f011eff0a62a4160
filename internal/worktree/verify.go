package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/workspace"
)

// The blocker reasons that verification gives.
const (
	scopeConflict = "scope_conflict"
	diverged      = "repository_diverged"
	toolFailure   = "tool_failure"
	environment   = "validation_environment"
)

// Verify snapshots the site, keeps the commit at Ref and judges the changes.
// The worker's processes must have ended. What cannot be inspected is a
// Finding: the only error is that of ctx.
func (s Site) Verify(ctx context.Context, rules Rules) (verdict Verdict, err error) {
	v, err := s.visit(ctx, baselineFile)
	if err == nil {
		defer v.close()
		verdict, err = v.verify(ctx, rules)
	}
	if err == nil {
		err = s.Repo.setRef(ctx, v.git, s.Ref(), verdict.Commit)
	}
	if s.InPlace && (err == nil || len(verdict.Rejected) > 0) {
		err = cmp.Or(err, s.noteRejection(len(verdict.Rejected) > 0))
	}
	if err != nil {
		verdict.Commit, verdict.Finding = "", cmp.Or(verdict.Finding, notInspected(err))
	}
	return verdict, ctx.Err()
}

// noteRejection keeps the baseline for the next run, as git calls a tree clean whose rejected files are ignored.
func (s Site) noteRejection(rejected bool) error {
	if !rejected {
		return removeAll(s.private(rejectedFile))
	}
	return s.leaveMark(rejectedFile)
}

func (s Site) leaveMark(privateFile string) error {
	if err := os.WriteFile(s.private(privateFile), nil, 0o600); err != nil {
		return fault.FromOS(err, "the task's folder")
	}
	return nil
}

// Snapshot is a look at work in progress, for Diff. It changes no ref, and may run beside a worker.
func (s Site) Snapshot(ctx context.Context) (Verdict, error) {
	v, err := s.visit(ctx, baselineFile)
	if err != nil {
		return Verdict{}, err
	}
	defer v.close()
	return v.verify(ctx, Rules{})
}

func notInspected(err error) *Finding {
	coded := fault.From(err)
	reason := toolFailure
	if coded.Details.Reason == unreadable {
		reason = scopeConflict
	}
	return &Finding{reason, unreadable, "The changes cannot be verified. " + coded.Message}
}

func (v *visit) verify(ctx context.Context, rules Rules) (verdict Verdict, err error) {
	if verdict.Finding, err = v.checkHead(ctx); err != nil {
		return verdict, err
	}
	guard, err := v.Repo.guard()
	if err != nil {
		return verdict, err
	}
	s, err := v.survey(ctx, guard)
	if err != nil {
		return verdict, err
	}
	verdict.seen, verdict.Changed, verdict.Ignored = s, v.Repo.names(s.changed), v.Repo.names(s.ignored)
	rejected, finding, err := v.judge(ctx, s, rules.Scope, guard)
	verdict.Rejected, verdict.Finding = v.Repo.names(rejected), cmp.Or(verdict.Finding, finding)
	if err != nil {
		return verdict, err
	}
	if verdict.Commit = v.Base; len(s.held) == 0 {
		return verdict, nil
	}
	snap, err := v.takeSnapshot(ctx, s.now, s.held)
	if err != nil {
		return verdict, err
	}
	var differs bool
	if verdict.ChangedLines, differs, err = v.changedLines(ctx, snap); err != nil || !differs {
		return verdict, err
	}
	if limit := rules.MaxChangedLines; limit > 0 && verdict.ChangedLines > limit && verdict.Finding == nil {
		verdict.Finding = &Finding{scopeConflict, "too_many_changed_lines", fmt.Sprintf("%d lines changed, and max_changed_lines is %d.", verdict.ChangedLines, limit)}
	}
	verdict.Commit, err = v.commit(ctx, snap.tree, "Snapshot of", v.Base)
	return verdict, err
}

// head is where the site stands, as the shared repository has it. It is zero if that has lost track.
func (s Site) head(ctx context.Context, g git.Plumbing) (Head, error) {
	ref := "HEAD"
	if !s.InPlace {
		gitDir := s.gitDir()
		if gitDir == "" {
			return Head{}, nil
		}
		ref = "worktrees/" + filepath.Base(gitDir) + "/HEAD"
	}
	head, err := headOf(ctx, g, ref)
	if fault.Is(err, fault.Conflict) {
		return Head{}, nil
	}
	return head, err
}

func (v *visit) checkHead(ctx context.Context) (*Finding, error) {
	want := Head{Commit: v.Base}
	if v.InPlace {
		want.Branch = v.Branch
	}
	head, err := v.head(ctx, v.git)
	if err != nil || head == want {
		return nil, err
	}
	return &Finding{diverged, "unexpected_head_change", fmt.Sprintf("HEAD was %s and is now %s. A worker must not commit, reset or switch.", want, head)}, nil
}

func (h Head) String() string {
	switch {
	case h.Commit == "":
		return "no commit"
	case h.Branch == "":
		return fmt.Sprintf("%.12s", h.Commit)
	}
	return fmt.Sprintf("%.12s on %.100s", h.Commit, h.Branch)
}

// judge returns the files that break any rule, and a finding for the first rule that is broken.
func (v *visit) judge(ctx context.Context, s *survey, scope Scope, guard guard) (rejected []string, finding *Finding, err error) {
	isGit := func(file string) bool { return isGitName(path.Base(file)) }
	guarded, err := v.guarded(ctx, s, guard)
	for _, rule := range []struct {
		reason, code, summary string
		broken                func(file string) bool
	}{
		{scopeConflict, "scope_violation", "Changed outside the task's scope", func(file string) bool { return file != ".git" && !scope.Permits(v.name(file)) }},
		{diverged, "git_entry_changed", "The link to the repository, or what git obeys in it, was changed", func(file string) bool { return file == ".git" }},
		{scopeConflict, "submodule_changed", "A task cannot change a submodule", v.base.inSubmodule},
		{scopeConflict, "embedded_repository", "A repository inside the tree was added or changed", isGit},
		{scopeConflict, "protected_path", "Changed although protected, secret or not writable", func(file string) bool { return guarded[file] }},
		{scopeConflict, "protected_path", "Protected files were written and set aside, and must be deleted", func(file string) bool {
			_, wasSetAside := confine.PlantedAs(file)
			return wasSetAside && s.now.holds(file)
		}},
		{scopeConflict, unreadable, "Neither a file, a folder nor a link", func(file string) bool { return s.now.holds(file) && !s.now[file].hasContent() }},
	} {
		broken := slices.DeleteFunc(slices.Clone(s.changed), func(file string) bool { return !rule.broken(file) })
		if rejected = append(rejected, broken...); len(broken) > 0 && finding == nil {
			finding = &Finding{rule.reason, rule.code, rule.summary + ": " + v.some(broken) + "."}
		}
	}
	slices.Sort(rejected)
	return slices.Compact(rejected), finding, err
}

// guarded finds the changed files that no file tool could have written.
// Installed packages hold names such as cacert.pem. In a worktree they are never
// merged, so a new file is let through if an ordinary, ignored folder holds it.
func (v *visit) guarded(ctx context.Context, s *survey, guard guard) (map[string]bool, error) {
	guarded, holder := map[string]bool{}, map[string]string{}
	for _, file := range s.changed {
		if guard.permits(file, s.now[file].isLink()) {
			continue
		}
		guarded[file] = true
		_, ignored := slices.BinarySearch(s.ignored, file)
		if dir := path.Dir(file); ignored && !v.InPlace && s.now.holds(file) && !v.base.Files.holds(file) && dir != "." && guard.permits(dir, true) {
			holder[file] = dir
		}
	}
	ignored, err := v.ignoredOf(ctx, slices.Collect(maps.Values(holder)))
	for file, dir := range holder {
		guarded[file] = !ignored[dir]
	}
	return guarded, err
}

// some names the first few files.
func (v *visit) some(files []string) string {
	const few = 5
	var shown []string
	for _, name := range v.Repo.names(files[:min(len(files), few)]) {
		shown = append(shown, fmt.Sprintf("%.200q", name))
	}
	if len(files) > few {
		shown = append(shown, fmt.Sprintf("and %d more", len(files)-few))
	}
	return strings.Join(shown, ", ")
}

// Diff is a page of the changes from Base to a Verdict's Commit, as git_diff
// would show them to the view of the task's workspace.
func (s Site) Diff(ctx context.Context, client *git.Client, view *workspace.View, commit string, window git.Window) (git.Page, error) {
	root, err := view.Resolve(s.Repo.Workspace)
	if err != nil {
		return git.Page{}, err
	}
	repo, err := client.Open(ctx, view, root)
	if err != nil {
		return git.Page{}, err
	}
	return repo.Diff(ctx, git.DiffQuery{Revision: s.Base + ".." + commit, Window: window})
}
