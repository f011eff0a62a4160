package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/workspace"
)

// DiffQuery selects changes.
type DiffQuery struct {
	// Revision is a commit to compare with, or a range.
	Revision string
	Staged   bool
	Paths    []string
	// NamesOnly lists the changed files without their content.
	NamesOnly bool
	Window
}

// comparison is two states of the files. It uses git's plumbing, which takes
// no lock, runs no diff program and has one format whatever the configuration.
type comparison struct {
	command []string
	// trees are the sides that are commits, and not the index or the working tree.
	trees []string
}

func between(from, to string) comparison {
	return comparison{[]string{"diff-tree", "-r"}, []string{from, to}}
}

func staged(since string) comparison {
	return comparison{[]string{"diff-index", "--cached"}, []string{since}}
}

func (c comparison) args(options, paths []string) []string {
	return slices.Concat(c.command, []string{"--raw", "-z", "--no-abbrev", "--no-ext-diff", "--no-textconv", "--submodule=short",
		"--ignore-submodules=dirty", "--ita-invisible-in-index", "--diff-filter=u"}, options, c.trees, paths)
}

// change is one file's difference. Unless it was renamed or copied, oldFile is file.
type change struct {
	status        byte
	oldFile, file string
	before, after object
}

// mayBeUnchanged reports a file that git lists by its timestamp, before it has read it.
func (c change) mayBeUnchanged() bool { return c.status == 'M' && strings.Trim(c.after.id, "0") == "" }

// Diff is the unified diff of what the caller may see, with workspace paths.
func (r *Repo) Diff(ctx context.Context, query DiffQuery) (Page, error) {
	paths, err := r.selection(ctx, query.Paths)
	if err != nil {
		return Page{}, err
	}
	sides, err := r.sides(ctx, query)
	if err != nil {
		return Page{}, err
	}
	out := &pager{Window: query.Window}
	hidden, err := r.writeDiff(ctx, out, sides, paths, query.NamesOnly)
	page := out.page()
	page.Hidden = hidden
	return page, err
}

func (r *Repo) sides(ctx context.Context, query DiffQuery) (comparison, error) {
	if query.Revision == "" && !query.Staged {
		// With --ours a conflict is an ordinary diff, which shows its markers.
		return comparison{command: []string{"diff-files", "--ours"}}, nil
	}
	var commits span
	var err error
	if query.Revision == "" || query.Revision == "HEAD" {
		commits.to, err = r.lookUp(ctx, "HEAD")
		commits.to = cmp.Or(commits.to, r.emptyTree())
	} else {
		commits, err = r.span(ctx, query.Revision)
	}
	switch {
	case err != nil:
		return comparison{}, err
	case commits.dots == "" && query.Staged:
		return staged(commits.to), nil
	case commits.dots == "":
		return comparison{[]string{"diff-index"}, []string{commits.to}}, nil
	case query.Staged:
		return comparison{}, fault.New(fault.InvalidRequest, "staged_with_range", "A range has two sides already, so staged cannot be a third.").
			WithHint("Send staged with one revision, or the range alone.")
	case commits.dots == "...":
		if commits.from, err = r.git.line(ctx, "merge-base", commits.from, commits.to); AnsweredNo(err) {
			err = fault.New(fault.NotFound, "no_merge_base", "The two commits have no common ancestor.").WithHint("Compare them with two dots.")
		}
	}
	return between(commits.from, commits.to), err
}

// writeDiff has git list the changes and then print them, in one run, so that
// the list which decides what is hidden is the list of what is printed.
func (r *Repo) writeDiff(ctx context.Context, out io.Writer, sides comparison, paths []string, namesOnly bool) (hidden int, err error) {
	git := r.git.withConfig("core.quotePath=false", "diff.suppressBlankEmpty=false")
	err = git.stream(ctx, func(in *bufio.Reader) error {
		changes, err := readChanges(in)
		if err != nil {
			return err
		}
		concealed, err := r.concealed(ctx, sides, changes)
		if err != nil {
			return err
		}
		p := patch{repo: r, out: out, namesOnly: namesOnly, sections: map[string]*change{}, unsure: map[string]bool{}}
		for i, c := range changes {
			header := sectionHeader(c.oldFile, c.file)
			if concealed(c) {
				if c.mayBeUnchanged() {
					p.unsure[header] = true
				} else {
					p.hidden++
				}
				p.sections[header] = nil
			} else if _, taken := p.sections[header]; !taken {
				p.sections[header] = &changes[i]
			}
		}
		err = p.copy(in)
		hidden = p.hidden
		return err
	}, sides.args([]string{"--patch", "--find-renames"}, paths)...)
	return hidden, err
}

// list is the changes without their content.
func (r *Repo) list(ctx context.Context, git runner, sides comparison, options, paths []string) (changes []change, err error) {
	err = git.stream(ctx, func(in *bufio.Reader) (err error) {
		changes, err = readChanges(in)
		return err
	}, sides.args(options, paths)...)
	return changes, err
}

// readChanges reads raw records, up to the end or the empty one before the patch.
func readChanges(in *bufio.Reader) ([]change, error) {
	var changes []change
	for {
		record, err := nextField(in)
		if err != nil || record == "" {
			return changes, unlessEOF(err)
		}
		fields := strings.Fields(strings.TrimPrefix(record, ":"))
		if len(fields) != 5 {
			return nil, fmt.Errorf("unexpected record of %d bytes from git diff", len(record))
		}
		c := change{status: fields[4][0], before: object{fields[0], fields[2]}, after: object{fields[1], fields[3]}}
		c.oldFile, err = nextField(in)
		if c.file = c.oldFile; err == nil && (c.status == 'R' || c.status == 'C') {
			c.file, err = nextField(in)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
}

func (r *Repo) nameLine(c *change) string {
	if c.oldFile == c.file {
		return fmt.Sprintf("%c\t%s\n", c.status, workspace.QuoteName(r.name(c.file)))
	}
	return fmt.Sprintf("%c\t%s\t%s\n", c.status, workspace.QuoteName(r.name(c.oldFile)), workspace.QuoteName(r.name(c.file)))
}
