package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/workspace"
)

// sniffBytes is how far git itself looks for a NUL to call a file binary.
const sniffBytes = 8000

// Shown is a page of a commit, or of a file or folder in one.
type Shown struct {
	Page
	// Revision is the query's in ids, so that a new commit does not shift the next page.
	Revision string
}

// Show is a commit with its diff from its first parent or, for
// "revision:path", a file's content or a folder's entries. ":path" is the
// index's, and ":2:path" one side of a conflict.
func (r *Repo) Show(ctx context.Context, query DiffQuery) (Shown, error) {
	revision, name, namesFile := cutFile(cmp.Or(query.Revision, "HEAD"))
	out := &pager{Window: query.Window}
	if namesFile {
		return r.showFile(ctx, out, revision, name)
	}
	paths, err := r.selection(ctx, query.Paths)
	if err != nil {
		return Shown{}, err
	}
	id, err := r.commit(ctx, revision)
	if err != nil {
		return Shown{}, err
	}
	sides, err := r.introducedBy(ctx, id)
	if err == nil {
		err = r.checkTouchesScope(ctx, sides)
	}
	if err == nil {
		err = r.git.stream(ctx, func(in *bufio.Reader) error {
			_, err := io.Copy(out, in)
			return err
		}, plainLog("--no-walk", "--format=commit %H%nParents: %p%nAuthor: %an%nDate: %aI%n%n%w(0,4,4)%B", id, "--")...)
	}
	hidden := 0
	if err == nil {
		hidden, err = r.writeDiff(ctx, out, sides, paths, query.NamesOnly)
	}
	shown := Shown{out.page(), id}
	shown.Hidden = hidden
	return shown, err
}

// FileIn returns the path in a revision of the form that Show takes for a file.
func FileIn(revision string) (name string, ok bool) {
	commit, name, ok := cutFile(revision)
	if commit == "" && hasStage(name) {
		name = name[2:]
	}
	return name, ok
}

func hasStage(name string) bool {
	return len(name) > 2 && name[1] == ':' && '0' <= name[0] && name[0] <= '3'
}

func (r *Repo) introducedBy(ctx context.Context, commit string) (comparison, error) {
	parent, err := r.lookUp(ctx, commit+"^")
	return between(cmp.Or(parent, r.emptyTree()), commit), err
}

// checkTouchesScope keeps back the commits that git_log does not list either.
func (r *Repo) checkTouchesScope(ctx context.Context, sides comparison) error {
	if r.scope == "." {
		return nil
	}
	changes, err := r.list(ctx, r.git, sides, nil, r.everything())
	if err == nil && len(changes) == 0 {
		return fault.New(fault.PathBoundary, "outside_workspace", "That commit changes nothing inside the workspace.").
			WithHint("git_log lists the commits that do.")
	}
	return err
}

func (r *Repo) showFile(ctx context.Context, out *pager, revision, name string) (shown Shown, err error) {
	prefix := ":0:"
	switch {
	case revision != "":
		if revision, err = r.commit(ctx, revision); err != nil {
			return shown, err
		}
		prefix = revision + ":"
	case hasStage(name):
		prefix, name = ":"+name[:2], name[2:]
	}
	file, err := r.file(name)
	if err != nil {
		return shown, err
	}
	id, err := r.git.line(ctx, "rev-parse", "--verify", "--quiet", prefix+"./"+file)
	if AnsweredNo(err) {
		return shown, fault.New(fault.NotFound, "path_not_found", "%q is not in that revision.", r.name(file)).
			WithHint("git_log with paths lists the commits that changed it. Paths start at the workspace.").WithPath(r.name(file))
	}
	if err == nil {
		shown.Binary, err = r.writeObject(ctx, out, revision, file, id)
	}
	page := out.page()
	shown.Text, shown.Next, shown.Revision = page.Text, page.Next, prefix+name
	return shown, err
}

func (r *Repo) writeObject(ctx context.Context, out io.Writer, commit, file, id string) (binary bool, err error) {
	kind, err := r.git.withInput(id+"\n").line(ctx, "cat-file", "--batch-check=%(objecttype)")
	switch {
	case err != nil:
		return false, err
	case kind == "tree":
		return false, r.writeFolder(ctx, out, file, id)
	case kind != "blob" && r.isPartialClone():
		return false, notFetched()
	case kind != "blob":
		return false, fault.New(fault.InvalidRequest, "not_a_file", "%q is a submodule, at commit %s.", r.name(file), id).
			WithHint("Pass it as path to look inside.").WithPath(r.name(file))
	}
	if err := r.checkContent(ctx, commit, file, id); err != nil {
		return false, err
	}
	err = r.git.stream(ctx, func(in *bufio.Reader) error {
		head, err := in.Peek(sniffBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		stored := charset.Of(head)
		if binary = stored.BOM == "" && bytes.IndexByte(head, 0) >= 0; binary {
			return errEnough
		}
		if _, err = in.Discard(len(stored.BOM)); err == nil {
			_, err = io.Copy(out, stored.Encoding.NewDecoder().Reader(in))
		}
		return err
	}, "cat-file", "blob", id)
	return binary, err
}

func (r *Repo) writeFolder(ctx context.Context, out io.Writer, folder, tree string) error {
	return r.git.records(ctx, func(record string) error {
		facts, base, _ := strings.Cut(record, "\t")
		file := folder + "/" + base
		if !r.visible(file) {
			return nil
		}
		name := r.name(file)
		if !strings.Contains(facts, "blob") {
			name += "/"
		}
		_, err := io.WriteString(out, workspace.QuoteName(name)+"\n")
		return err
	}, "ls-tree", "-z", tree)
}

func (r *Repo) isPartialClone() bool {
	_, partial := r.config.last(func(s setting) bool {
		return s.key == "extensions.partialclone" || strings.HasSuffix(s.key, ".promisor")
	})
	return partial
}
