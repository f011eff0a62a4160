package worktree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/policy"
)

const (
	// maxSnapshotBytes limits the new content of one snapshot.
	maxSnapshotBytes = 2 << 30
	// maxRulesBytes limits an ignore file, which git holds in memory.
	maxRulesBytes = 16 << 20
)

// survey is a site's changes, sorted by what can become of them.
type survey struct {
	now     inventory
	changed []string
	// Each changed file is in one of these: those that a commit holds, those that git ignores,
	// and those that it cannot hold or must not.
	held, ignored, leftOut []string
}

func (v *visit) survey(ctx context.Context, guard guard) (*survey, error) {
	now, err := v.scan(ctx)
	if err != nil {
		return nil, err
	}
	changed, err := v.differences(ctx, v.base.Files, now)
	if err != nil {
		return nil, err
	}
	// A repository inside the tree is named once, and not by each of its files.
	for i, file := range changed {
		if entry, inside := gitEntry(file); inside {
			changed[i] = entry
		}
	}
	slices.Sort(changed)
	s := &survey{now: now, changed: slices.DeleteFunc(slices.Compact(changed), v.isCache)}
	var untracked []string
	special := false
	for _, file := range s.changed {
		_, isGit := gitEntry(file)
		switch isSpecial := now.holds(file) && !now[file].hasContent(); {
		case policy.Fold(path.Base(file)) == ".gitignore" && now[file].Stamp.Size > maxRulesBytes:
			return nil, cannotInspect(v.name(file), "is an ignore file of over 16 MiB")
		case isSpecial || isGit || v.base.inSubmodule(file):
			s.leftOut, special = append(s.leftOut, file), special || isSpecial
		case v.base.Tracked[file]:
			s.held = append(s.held, file)
		case !now.holds(file):
			// What set-up made and the worker removed was never in a commit.
			s.ignored = append(s.ignored, file)
		default:
			untracked = append(untracked, file)
		}
	}
	// git would wait for ever on a FIFO that is called .gitignore.
	if special {
		s.leftOut = append(s.leftOut, untracked...)
		return s, nil
	}
	ignored, err := v.ignoredOf(ctx, untracked)
	for _, file := range untracked {
		switch {
		case ignored[file]:
			s.ignored = append(s.ignored, file)
		case guard.hidden(file):
			s.leftOut = append(s.leftOut, file)
		default:
			s.held = append(s.held, file)
		}
	}
	slices.Sort(s.ignored)
	return s, err
}

// ignoredOf asks git about the site's own ignore files. They decide only what
// is merged: an ignored file is judged like any other, and no check sees it.
func (v *visit) ignoredOf(ctx context.Context, files []string) (map[string]bool, error) {
	ignored := map[string]bool{}
	if len(files) == 0 {
		return ignored, nil
	}
	paths := make([]string, len(files))
	for i, file := range files {
		// So that no name is read as a pathspec's magic.
		paths[i] = "./" + file
	}
	err := v.git.In(v.Top()).WithFields(paths).Records(ctx, func(path string) error {
		ignored[strings.TrimPrefix(path, "./")] = true
		return nil
	}, "check-ignore", "--no-index", "-z", "--stdin")
	if git.AnsweredNo(err) {
		err = nil
	}
	return ignored, err
}

// snapshot is Base with some files as they are now.
type snapshot struct {
	tree string
	// stage has the tree in its index. lineFeeds counts them in each file that was read.
	stage     stage
	lineFeeds map[string]int
}

// takeSnapshot copies the files out before git sees them, so that git reads
// neither a worker's attributes nor a file that is still changing.
func (v *visit) takeSnapshot(ctx context.Context, now inventory, files []string) (snap snapshot, err error) {
	var size int64
	for _, file := range files {
		if size += min(now[file].Stamp.Size, maxSnapshotBytes+1); size > maxSnapshotBytes {
			return snap, cannotInspect(v.name(file), "brings the changed files to over 2 GiB")
		}
	}
	if snap.stage, err = v.newStage(ctx); err != nil {
		return snap, err
	}
	snap.lineFeeds = map[string]int{}
	var plain, attributes []string
	for _, file := range files {
		// One whose folder is gone may be in a new file's way.
		if dir := path.Dir(file); isAttributes(file) && (dir == "." || now[dir].isFolder()) {
			attributes = append(attributes, file)
		} else {
			plain = append(plain, file)
		}
	}
	for _, batch := range [][]string{plain, attributes} {
		if err := v.stageFiles(ctx, snap, now, batch); err != nil {
			return snap, err
		}
	}
	// git passes over a name that it thinks unsafe, such as git~1, with no failure.
	missing := maps.Clone(snap.lineFeeds)
	if err := snap.stage.Records(ctx, func(file string) error {
		delete(missing, file)
		// On macOS git composes the names that it stores.
		delete(missing, norm.NFD.String(file))
		return nil
	}, "ls-files", "-z"); err != nil {
		return snap, err
	}
	if len(missing) > 0 {
		return snap, cannotInspect(v.name(slices.Min(slices.Collect(maps.Keys(missing)))), "has a name that git cannot hold")
	}
	// A partial clone lacks the objects of files that were never checked out.
	snap.tree, err = snap.stage.Line(ctx, "write-tree", "--missing-ok")
	return snap, err
}

func (v *visit) stageFiles(ctx context.Context, snap snapshot, now inventory, files []string) error {
	var present, gone []string
	for _, file := range files {
		if now.holds(file) {
			present = append(present, file)
		} else {
			gone = append(gone, file)
		}
	}
	if len(gone) > 0 {
		if err := snap.stage.WithFields(gone).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if len(present) == 0 {
		return nil
	}
	if err := snap.stage.CheckFilters(ctx, present); err != nil {
		return err
	}
	if err := inFolder(snap.stage.dir, func(to *os.Root) error {
		for _, file := range present {
			var lines lineCounter
			digest, err := v.copyTo(ctx, to, file, now[file], &lines)
			if err != nil {
				return err
			}
			now[file], snap.lineFeeds[file] = entry{Stamp: now[file].Stamp, Digest: digest}, int(lines)
		}
		return nil
	}); err != nil {
		return fault.FromOS(err, "the snapshot")
	}
	// With --replace, a new file could take the place of a folder that a sparse checkout left out, and nobody would judge that.
	if err := snap.stage.WithFields(present).Run(ctx, "update-index", "--add", "-z", "--stdin"); err != nil {
		return err
	}
	// Else git would look at the copies again, under the attributes that come next.
	return errors.Join(removeAll(snap.stage.dir), os.Mkdir(snap.stage.dir, 0o700))
}

// copyTo makes a file or link of the same name under another root, and shows its bytes to also.
func (r reader) copyTo(ctx context.Context, to *os.Root, file string, e entry, also io.Writer) (digest string, err error) {
	if err := to.MkdirAll(filepath.Dir(native(file)), 0o777); err != nil {
		return "", err
	}
	if e.isLink() {
		var target strings.Builder
		if digest, err = r.read(ctx, file, e, &target); err != nil {
			return "", err
		}
		return digest, to.Symlink(target.String(), native(file))
	}
	out, err := to.OpenFile(native(file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Stamp.Mode.Perm()|0o400)
	if err != nil {
		return "", err
	}
	digest, err = r.read(ctx, file, e, io.MultiWriter(out, also))
	return digest, errors.Join(err, out.Close())
}

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte{'\n'}))
	return len(text), nil
}

func (v *visit) treeOf(ctx context.Context, commit string) (string, error) {
	return v.git.Line(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

func (v *visit) commit(ctx context.Context, tree, subject string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", subject + " " + v.ID}
	for _, parent := range slices.Compact(parents) {
		args = append(args, "-p", parent)
	}
	return v.git.AsGangway().Line(ctx, append(args, tree)...)
}

// changedLines counts as git diff --numstat does, and reports whether anything
// differs. A binary file counts its line feeds, so that a NUL hides nothing.
func (v *visit) changedLines(ctx context.Context, snap snapshot) (total int, differs bool, err error) {
	st := snap.stage
	if slices.ContainsFunc(slices.Collect(maps.Keys(snap.lineFeeds)), isAttributes) {
		if st, err = v.newStage(ctx); err != nil {
			return 0, false, err
		}
	}
	// A rename is three records: the counts, and the two names.
	pending, binary := 0, false
	err = st.Records(ctx, func(record string) error {
		file := record
		if differs = true; pending > 0 {
			pending--
		} else if fields := strings.SplitN(record, "\t", 3); len(fields) == 3 {
			added, _ := strconv.Atoi(fields[0]) // "-" stands for a binary file.
			deleted, _ := strconv.Atoi(fields[1])
			total, binary, file = total+added+deleted, fields[0] == "-", fields[2]
			if file == "" {
				pending = 2
			}
		}
		if binary && pending == 0 {
			total += max(1, snap.lineFeeds[file])
		}
		return nil
	}, "diff-tree", "-r", "-z", "--numstat", "--find-renames", "--no-ext-diff", "--no-textconv", v.Base, snap.tree)
	return total, differs, err
}

func isAttributes(file string) bool { return strings.Contains(policy.Fold(file), ".gitattributes") }
