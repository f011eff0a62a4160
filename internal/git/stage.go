package git

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gangway/internal/fault"
)

// maxListed bounds the files that the result of a change names.
const maxListed = 50

// Touched is the files that a change was about.
type Touched struct {
	// Files are the first of Count.
	Files []string `json:"files"`
	Count int      `json:"count"`
	// Hidden counts the changed files in the named folders that were left alone.
	Hidden int `json:"hidden_files,omitempty"`
	Skipped
}

func (r *Repo) touched(files []string, hidden int) Touched {
	t := Touched{Files: []string{}, Count: len(files), Hidden: hidden}
	for _, file := range files[:min(len(files), maxListed)] {
		t.Files = append(t.Files, r.name(file))
	}
	return t
}

// picked is the changed files at or below the caller's paths. git is only
// ever given these exact files, never a folder, which could hold hidden ones.
type picked struct {
	Position
	entries []entry
	hidden  int
}

// Stage puts the changes at these paths into the index, or takes them out.
func (r *Repo) Stage(ctx context.Context, names []string, unstage bool) (Touched, error) {
	release, err := r.takeTurn(ctx)
	if err != nil {
		return Touched{}, err
	}
	defer release()
	wanted := func(e entry) bool { return e.worktree != '.' }
	if unstage {
		wanted = entry.staged
	}
	chosen, err := r.pick(ctx, names, wanted)
	if err != nil {
		return Touched{}, err
	}
	result := r.touched(filesOf(chosen.entries), chosen.hidden)
	if unstage {
		return result, setInIndex(ctx, r.git, asInHead(chosen.entries))
	}
	result.Filters, err = r.add(ctx, r.git, chosen.entries)
	return result, err
}

func (r *Repo) pick(ctx context.Context, names []string, wanted func(entry) bool) (picked, error) {
	files, err := r.files(names)
	if err != nil {
		return picked{}, err
	}
	matched := map[string]bool{}
	for _, file := range files {
		matched[file] = false
	}
	paths, fits := pathspec(files...)
	if !fits {
		paths = r.everything()
	}
	var chosen picked
	chosen.Position, err = r.scan(ctx, func(e entry) error {
		switch {
		case strings.HasSuffix(e.file, "/"): // A repository of its own.
		case !markMatches(matched, e.file) || !wanted(e):
		case !r.visible(e.file):
			chosen.hidden++
		default:
			chosen.entries = append(chosen.entries, e)
			return r.checkRecordable(e.file)
		}
		return nil
	}, append([]string{"--untracked-files=all", "--no-renames", "--no-ahead-behind"}, paths...)...)
	if err != nil {
		return chosen, err
	}
	var unchanged []string
	for _, file := range files {
		if !matched[file] && file != "." {
			unchanged = append(unchanged, file)
		}
	}
	return chosen, r.checkUnchanged(ctx, unchanged)
}

// markMatches marks each of the asked paths that is file or a folder above it.
func markMatches(asked map[string]bool, file string) (found bool) {
	for ; ; file = path.Dir(file) {
		if _, ok := asked[file]; ok {
			asked[file], found = true, true
		}
		if file == path.Dir(file) {
			return found
		}
	}
}

// checkRecordable lets a caller record a change to a protected file, which
// leaves the file itself alone, but not to one that the workspace rules out.
func (r *Repo) checkRecordable(file string) error {
	if p := r.path(file); !r.view.FullyWritable(p) {
		return r.view.CheckWrite(p)
	}
	return nil
}

// checkUnchanged tells a path that has no changes from one that git cannot take.
func (r *Repo) checkUnchanged(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	for i, file := range files {
		p := r.path(file)
		if _, err := p.Lstat(); errors.Is(err, fs.ErrNotExist) {
			return r.view.Missing(p)
		} else if err != nil {
			return err
		}
		if err := r.checkNotNested(ctx, file); err != nil {
			return err
		}
		if strings.Contains("/"+strings.ToLower(file)+"/", "/.git/") {
			return fault.New(fault.PolicyDenied, "protected_path", "%q is git's own data.", p).WithHint("Leave it out.").WithPath(p.String())
		}
		files[i] = "./" + file // So that a leading colon is no pathspec magic.
	}
	err := r.git.withInput(nulTerminated(files)).records(ctx, func(file string) error {
		return fault.New(fault.InvalidRequest, "ignored_path", "git ignores %q.", r.name(file)).
			WithHint("Leave it out, or change .gitignore first.").WithPath(r.name(file))
	}, "check-ignore", "--stdin", "-z")
	if AnsweredNo(err) {
		return nil
	}
	return err
}

// add records files as they are in the working tree. Unlike git add, update-index enters no submodule.
func (r *Repo) add(ctx context.Context, git runner, entries []entry) (skippedFilters []string, err error) {
	var present, gone []string
	for _, e := range entries {
		if e.worktreeMode == modeAbsent {
			gone = append(gone, e.file)
		} else {
			present = append(present, e.file)
		}
	}
	if skippedFilters, err = r.skippedFilters(ctx, git, present); err != nil {
		return nil, err
	}
	// A file taken out of the index but still on disk is both gone and present, and stays.
	kept := map[string]bool{}
	for _, file := range present {
		kept[file] = true
	}
	gone = slices.DeleteFunc(gone, func(file string) bool { return kept[file] })
	if len(present) > 0 {
		err = git.writing().withInput(nulTerminated(present)).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	if err == nil && len(gone) > 0 {
		err = git.writing().withInput(nulTerminated(gone)).run(ctx, "update-index", "--force-remove", "-z", "--stdin")
	}
	return skippedFilters, err
}

func indexLine(file string, content object) string {
	return content.mode + " " + content.id + "\t" + file
}

func asInHead(entries []entry) (lines []string) {
	for _, e := range entries {
		if e.kind != '?' {
			lines = append(lines, indexLine(e.file, e.inHead))
		}
	}
	return lines
}

// setInIndex applies index lines in order. An absent mode removes the file.
func setInIndex(ctx context.Context, git runner, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	if err := git.writing().withInput(nulTerminated(lines)).run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	// Reads never write the index, so without this each would hash these files again. It changes no content.
	_ = git.writing().start(ctx, nil, []string{"update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"})
	return nil
}

func filesOf(entries []entry) []string {
	files := make([]string, len(entries))
	for i, e := range entries {
		files[i] = e.file
	}
	return files
}
