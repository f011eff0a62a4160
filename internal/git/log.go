package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Commit is one line of history.
type Commit struct {
	// ID is abbreviated.
	ID      string `json:"id"`
	Date    string `json:"date"`
	Author  string `json:"author"`
	Subject string `json:"subject"`
}

// LogQuery selects commits.
type LogQuery struct {
	// Revision is a commit or a range; "" is HEAD.
	Revision    string
	Paths       []string
	Skip, Count int
	// Limit bounds the text in bytes.
	Limit int
}

// Log is one page of history, a commit a line.
type Log struct {
	Text  string
	Count int
	// Rest, unless "", says that there is more. It is the query's revision in
	// ids, so that a new commit does not shift the next page.
	Rest string
}

// Log lists the commits that touch what the caller may see, latest first.
func (r *Repo) Log(ctx context.Context, query LogQuery) (Log, error) {
	paths, err := r.selection(ctx, query.Paths)
	if err != nil {
		return Log{}, err
	}
	var commits span
	if query.Revision == "" {
		commits.to, err = r.lookUp(ctx, "HEAD")
	} else {
		commits, err = r.span(ctx, query.Revision)
	}
	if err != nil || commits.to == "" {
		return Log{}, err
	}
	var log Log
	var text strings.Builder
	err = r.commits(ctx, func(c Commit) error {
		line := fmt.Sprintf("%s %s %s: %s\n", c.ID, c.Date, c.Author, c.Subject)
		if log.Count == query.Count || log.Count > 0 && text.Len()+len(line) > query.Limit {
			log.Rest = commits.String()
			return errEnough
		}
		log.Count++
		text.WriteString(line)
		return nil
	}, append([]string{"--skip=" + strconv.Itoa(query.Skip), "--max-count=" + strconv.Itoa(min(query.Count, query.Limit)+1), commits.String()}, paths...))
	log.Text = wholeRunes(text.String(), query.Limit)
	return log, err
}

// plainLog is git log without what configuration may add to it, such as the check of signatures.
func plainLog(args ...string) []string {
	return slices.Concat([]string{"log", "--no-show-signature", "--no-notes", "--no-color", "--no-patch", "--encoding=UTF-8"}, args)
}

func (r *Repo) commits(ctx context.Context, visit func(Commit) error, args []string) error {
	// Following renames could lead out of the workspace, or to a hidden file.
	git := r.git.withConfig("log.follow=false")
	return git.records(ctx, func(record string) error {
		fields := strings.SplitN(record, "\n", 4)
		if len(fields) != 4 {
			return fmt.Errorf("unexpected record from git log: %.100q", record)
		}
		return visit(Commit{fields[0], fields[1], oneLine(fields[2]), oneLine(fields[3])})
	}, append(plainLog("-z", "--format=%h%n%as%n%an%n%s"), args...)...)
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.300s", text))
}
