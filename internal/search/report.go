package search

import (
	"bytes"
	"slices"
	"strings"

	"gangway/internal/charset"
)

const (
	// shownBytes is the most that is shown of a line, and leadBytes how much
	// of that comes before the match.
	shownBytes = 400
	leadBytes  = 120
	cutMark    = "…"
)

// Line is a hit, or a line of context.
type Line struct {
	Number int
	// Text is valid UTF-8, with no line ending. A long line is cut, with a mark at each cut.
	Text string
	Hit  bool
}

// report numbers the lines of a file, and keeps the hits with their context.
type report struct {
	context int
	// hitRoom and byteRoom are what is left of a page. Going below zero shows that there is more.
	hitRoom, byteRoom int

	// after is the last line that an earlier page has dealt with.
	after int
	// seen counts the lines so far, and owed the context that the latest hit still needs.
	seen, owed int
	// recent are the latest lines, which are shown if a hit follows.
	recent []Line
	lines  []Line
}

func (r *report) startFile(after int) {
	r.after, r.seen, r.owed, r.recent, r.lines = after, 0, 0, r.recent[:0], nil
}

func (r *report) full() bool { return r.hitRoom < 0 || r.byteRoom < 0 }

func (r *report) keep(line Line) {
	if line.Number <= r.after || r.full() {
		return
	}
	r.lines = append(r.lines, line)
	// A line takes at least this much of a page.
	r.byteRoom -= len(line.Text) + len("a:1:\n")
	if line.Hit {
		r.hitRoom--
	}
}

// skipsAll counts lines that lie too far before the cursor to matter.
func (r *report) skipsAll(lines []byte) bool {
	if r.seen >= r.after {
		return false
	}
	last := r.seen + bytes.Count(lines, []byte("\n"))
	if last >= r.after-r.context {
		return false
	}
	r.seen, r.owed, r.recent = last, 0, r.recent[:0]
	return true
}

func (r *report) hit(text string) {
	for _, line := range r.recent {
		r.keep(line)
	}
	r.seen, r.owed, r.recent = r.seen+1, r.context, r.recent[:0]
	r.keep(Line{Number: r.seen, Text: text, Hit: true})
}

// pass takes lines that do not match.
func (r *report) pass(lines []byte, last bool) {
	for ; r.owed > 0 && len(lines) > 0; r.owed-- {
		end := lineEnd(lines, 0)
		r.seen++
		r.keep(contextLine(r.seen, lines[:end]))
		lines = lines[end:]
	}
	if last || len(lines) == 0 {
		return
	}
	r.seen += bytes.Count(lines[:len(lines)-1], []byte("\n")) + 1
	earlier := len(r.recent)
	for back := 0; back < r.context && len(lines) > 0; back++ {
		start := bytes.LastIndexByte(lines[:len(lines)-1], '\n') + 1
		r.recent = append(r.recent, contextLine(r.seen-back, lines[start:]))
		lines = lines[:start]
	}
	slices.Reverse(r.recent[earlier:])
	r.recent = slices.Delete(r.recent, 0, max(0, len(r.recent)-r.context))
}

func contextLine(number int, line []byte) Line {
	return Line{Number: number, Text: excerpt(withoutEnding(line), 0)}
}

func withoutEnding(line []byte) []byte {
	if content, ended := bytes.CutSuffix(line, []byte("\n")); ended {
		return bytes.TrimSuffix(content, []byte("\r"))
	}
	return line
}

// excerpt is what is shown of a line whose match starts at the given place.
func excerpt(line []byte, at int) string {
	start := max(0, min(at-leadBytes, len(line)-shownBytes))
	end := min(len(line), start+shownBytes)
	before, after := "", ""
	if start > 0 {
		start, before = charset.RuneStart(line, start), cutMark
	}
	if end < len(line) {
		end, after = charset.RuneStart(line, end), cutMark
	}
	return before + strings.ToValidUTF8(string(line[start:end]), "\uFFFD") + after
}
