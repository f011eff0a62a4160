package git

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The modes that need telling apart.
const (
	modeAbsent    = "000000"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// object is a file's content as a tree or the index holds it.
type object struct{ mode, id string }

// entry is one line of git status.
type entry struct {
	// kind is '1' changed, '2' renamed or copied, 'u' unmerged or '?' untracked.
	kind byte
	// index and worktree are git's letters, '.' for unchanged.
	index, worktree byte
	file, oldFile   string
	inHead, inIndex object
	worktreeMode    string
}

func (e entry) staged() bool { return e.kind != '?' && e.kind != 'u' && e.index != '.' }

// Position is where HEAD is.
type Position struct {
	// Branch is "" when HEAD is detached, and Head before the first commit.
	Branch   string `json:"branch"`
	Head     string `json:"head"`
	Detached bool   `json:"detached,omitempty"`
	Upstream string `json:"upstream,omitempty"`
	Ahead    int    `json:"ahead,omitempty"`
	Behind   int    `json:"behind,omitempty"`
	// Operation is the merge, rebase, cherry-pick, revert or am in progress.
	Operation string `json:"operation,omitempty"`
}

// scan streams git status. It looks at the commits of submodules but not
// into them, where git would obey their configuration.
func (r *Repo) scan(ctx context.Context, visit func(entry) error, args ...string) (Position, error) {
	position := Position{Operation: r.operation()}
	err := r.git.stream(ctx, func(out *bufio.Reader) error {
		for {
			record, err := nextField(out)
			if err != nil {
				return unlessEOF(err)
			}
			if header, ok := strings.CutPrefix(record, "# "); ok {
				position.read(header)
				continue
			}
			e, err := parseEntry(record, out)
			if err == nil {
				err = visit(e)
			}
			if err != nil {
				return err
			}
		}
	}, slices.Concat([]string{"status", "--porcelain=v2", "-z", "--branch", "--ignore-submodules=dirty"}, args)...)
	return position, err
}

func (p *Position) read(header string) {
	switch key, value, _ := strings.Cut(header, " "); {
	case key == "branch.oid" && value != "(initial)":
		p.Head = value
	case key == "branch.head" && value == "(detached)":
		p.Detached = true
	case key == "branch.head":
		p.Branch = value
	case key == "branch.upstream":
		p.Upstream = value
	case key == "branch.ab":
		// They are "?" when git was told not to count.
		ahead, behind, _ := strings.Cut(value, " -")
		p.Ahead, _ = strconv.Atoi(ahead)
		p.Behind, _ = strconv.Atoi(behind)
	}
}

func parseEntry(record string, out *bufio.Reader) (entry, error) {
	kind, _, _ := strings.Cut(record, " ")
	count := map[string]int{"?": 2, "1": 9, "2": 10, "u": 11}[kind]
	fields := strings.SplitN(record, " ", count)
	if count == 0 || len(fields) != count || kind != "?" && len(fields[1]) != 2 {
		return entry{}, fmt.Errorf("unexpected line from git status: %q", record)
	}
	e := entry{kind: kind[0], index: '.', worktree: '?', file: fields[count-1]}
	if e.kind == '?' {
		return e, nil
	}
	e.index, e.worktree = fields[1][0], fields[1][1]
	if e.kind == 'u' {
		// Stage 2 is HEAD's side of a conflict.
		e.inHead, e.worktreeMode = object{fields[4], fields[8]}, fields[6]
		return e, nil
	}
	e.inHead, e.inIndex, e.worktreeMode = object{fields[3], fields[6]}, object{fields[4], fields[7]}, fields[5]
	var err error
	if e.kind == '2' {
		e.oldFile, err = nextField(out)
	}
	return e, err
}

// listed streams the files of a tree, or of the index if tree is "".
func (r *Repo) listed(ctx context.Context, tree string, visit func(file string, content object)) error {
	args, idField := []string{"ls-files", "--stage", "-z"}, 1
	if tree != "" {
		args, idField = []string{"ls-tree", "-r", "-z", tree}, 2
	}
	return r.git.records(ctx, func(record string) error {
		facts, file, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(facts); len(fields) == 3 {
			visit(file, object{fields[0], fields[idField]})
		}
		return nil
	}, append(args, r.everything()...)...)
}
