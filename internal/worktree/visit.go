package worktree

import (
	"context"
	"crypto/sha256"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// visit is an open site, for the length of one operation.
type visit struct {
	Site
	reader
	// git is the user's repository. It never reads the site's .git entry or index.
	git    git.Plumbing
	base   baseline
	caches *policy.Patterns
	// scratch is a private folder, made on first use.
	scratch string
}

// visit opens the site with the baseline in a private file.
func (s Site) visit(ctx context.Context, record string) (*visit, error) {
	base, err := loadBaseline(s.private(record))
	if err != nil || base.Base != s.Base {
		return nil, fault.New(fault.IntegrityError, "baseline_missing", "There is no record of how the task's files were before the worker started.").
			WithHint("Look at the files yourself, and create the task again.").WithCause(err)
	}
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return nil, err
	}
	return s.visitWith(g, base)
}

func (s Site) visitWith(g git.Plumbing, base baseline) (*visit, error) {
	caches, err := policy.CompilePatterns(s.Caches)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "invalid_pattern", "A cache pattern is wrong: %v.", err).WithHint("Ask the owner to correct the configuration.")
	}
	if info, err := os.Lstat(s.Top()); err != nil || !info.IsDir() {
		return nil, cannotInspect(".", "is gone, or is no longer a folder").WithHint("Create the task again.").WithCause(err)
	}
	root, err := os.OpenRoot(s.Top())
	if err != nil {
		return nil, cannotInspect(".", "is a folder that cannot be read").WithCause(err)
	}
	return &visit{Site: s, reader: reader{root, s.Repo.Name, len(s.Base) == 2*sha256.Size}, git: g, base: base, caches: caches}, nil
}

func (v *visit) close() {
	_ = v.root.Close() // Nothing was written through it that is not closed already.
	if v.scratch != "" {
		_ = removeAll(v.scratch) // Create and Remove sweep up.
	}
}

// stage is an empty working tree whose index holds Base. There git finds no
// attributes but those of Base.
type stage struct {
	git.Plumbing
	dir string
}

func (v *visit) newStage(ctx context.Context) (stage, error) {
	var err error
	if v.scratch == "" {
		if err = os.MkdirAll(v.private(scratchDir), 0o700); err == nil {
			v.scratch, err = os.MkdirTemp(v.private(scratchDir), "")
		}
	}
	var dir string
	if err == nil {
		dir, err = os.MkdirTemp(v.scratch, "")
	}
	if err != nil {
		return stage{}, fault.FromOS(err, "the task's folder")
	}
	g := v.git.In(dir).WithIndex(dir + ".index").WithConfig("core.safecrlf=false")
	return stage{g, dir}, g.Run(ctx, "read-tree", v.Base)
}

// isCache reports a file that is neither judged nor merged.
func (v *visit) isCache(file string) bool {
	tracked := v.base.Tracked[file] || v.base.inSubmodule(file) && v.base.Files.holds(file)
	return !v.InPlace && !tracked && v.caches.Match(policy.Fold(v.name(file)))
}

// scan lists the site as it is now.
func (v *visit) scan(ctx context.Context) (inventory, error) {
	s := scanner{root: v.root, name: v.name}
	if !v.InPlace {
		return s.scan(ctx, len(v.base.Files))
	}
	s.skip = v.skippedInPlace()
	found, err := s.scan(ctx, len(v.base.Files))
	if err != nil {
		return nil, err
	}
	for _, sub := range v.Repo.Submodules {
		file, _ := workspace.Within(v.Repo.Top, sub.Top)
		if e := found[file]; e.isFolder() {
			// One that has lost its HEAD differs from every commit.
			head, _ := Repo{Frozen: sub}.Head(ctx)
			found[file] = entry{Stamp: e.Stamp, Digest: head.Commit}
		}
	}
	return found, ctx.Err()
}

// skippedInPlace leaves out what changes with no help from a worker: Gangway's
// own folders, git's data apart from what git runs or obeys, and the untracked
// folders around a workspace that is only a part of its repository.
func (v *visit) skippedInPlace() func(file string, folder bool) bool {
	own, gitDirs := map[string]bool{}, map[string]bool{}
	add := func(to map[string]bool, abs string) {
		if file, inside := workspace.Within(v.Repo.Top, workspace.RealPath(abs)); inside && abs != "" {
			to[file] = true
		}
	}
	for _, abs := range append([]string{v.Private, v.Shared}, v.Repo.Rules.Reserved...) {
		add(own, abs)
	}
	for _, repo := range append([]git.Frozen{v.Repo.Frozen}, v.Repo.Submodules...) {
		add(gitDirs, repo.GitDir)
		add(gitDirs, repo.CommonDir)
	}
	var tracked map[string]bool
	if v.Repo.Prefix != "." {
		tracked = foldersOf(v.base.Tracked)
	}
	return func(file string, folder bool) bool {
		switch {
		case own[file]:
			return true
		case gitDirs[path.Dir(file)]:
			return !slices.Contains([]string{"config", "config.worktree", "commondir", "hooks"}, path.Base(file))
		case tracked == nil || !folder || tracked[file] || gitDirs[file] || v.base.Tracked[file]:
			return false
		}
		return !strings.HasPrefix(file, v.Repo.Prefix+"/") && !strings.HasPrefix(v.Repo.Prefix+"/", file+"/")
	}
}

// differences lists the files that are not as they were, and gives the others
// their digests. It reads only those whose stamp has moved while their size has not.
func (v *visit) differences(ctx context.Context, before, now inventory) (changed []string, err error) {
	// A folder counts only where it is more than the place of its files.
	counts := func(file string, e entry) bool {
		return !e.isFolder() || v.base.Gitlinks[file] != "" || isGitName(path.Base(file))
	}
	var suspects []string
	for file, e := range now {
		switch old, had := before[file]; {
		case e.isFolder() && (!had || old.isFolder()):
			if counts(file, e) && (!had || old.Digest != e.Digest) {
				changed = append(changed, file)
			}
		case had && old.Stamp == e.Stamp:
			now[file] = old
		case had && !e.hasContent() && old.Stamp.Mode == e.Stamp.Mode && old.Stamp.Inode == e.Stamp.Inode:
			// Using a socket or a FIFO moves its times.
		case had && old.Stamp.Mode == e.Stamp.Mode && old.Stamp.Size == e.Stamp.Size && old.Digest != "":
			suspects = append(suspects, file)
		default:
			changed = append(changed, file)
		}
	}
	for file, old := range before {
		if _, has := now[file]; !has && counts(file, old) && !old.Leftover {
			changed = append(changed, file)
		}
	}
	edited, err := v.edited(ctx, before, now, suspects)
	changed = append(changed, edited...)
	slices.Sort(changed)
	return changed, err
}

// edited tells an edit from a touch.
func (v *visit) edited(ctx context.Context, before, now inventory, suspects []string) ([]string, error) {
	if err := v.digest(ctx, now, suspects); err != nil {
		return nil, err
	}
	suspects = slices.DeleteFunc(suspects, func(file string) bool { return now[file].Digest == before[file].Digest })
	converted := slices.DeleteFunc(slices.Clone(suspects), func(file string) bool { return !before[file].CheckedOut })
	if len(converted) == 0 {
		return suspects, nil
	}
	original, err := v.checkOutAgain(ctx, converted)
	return slices.DeleteFunc(suspects, func(file string) bool {
		return original[file].Digest != "" && original[file].Digest == now[file].Digest
	}), err
}

// checkOutAgain finds the bytes that a checkout gave some files. Cleaning the
// new bytes instead would miss an edit that the filter drops.
func (v *visit) checkOutAgain(ctx context.Context, files []string) (original inventory, err error) {
	st, err := v.newStage(ctx)
	if err != nil {
		return nil, err
	}
	if err := st.WithFields(files).Run(ctx, "checkout-index", "-z", "--stdin"); err != nil {
		return nil, err
	}
	err = inFolder(st.dir, func(root *os.Root) error {
		s := scanner{root: root, name: v.name}
		if original, err = s.scan(ctx, len(files)); err != nil {
			return err
		}
		return reader{root, v.name, v.sha256}.digest(ctx, original, files)
	})
	return original, err
}

func isGitName(base string) bool { return policy.Fold(base) == ".git" }

// gitEntry returns the .git that a file is, or lies in.
func gitEntry(file string) (string, bool) {
	parts := strings.Split(file, "/")
	i := slices.IndexFunc(parts, isGitName)
	return strings.Join(parts[:i+1], "/"), i >= 0
}

func native(file string) string { return filepath.FromSlash(file) }
