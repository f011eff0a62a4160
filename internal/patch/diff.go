package patch

import (
	"fmt"
	"strings"

	"gangway/internal/charset"
)

const (
	maxDiffBytes = 8 << 10
	diffContext  = 2
	// longestDiffLine keeps one minified line from filling the diff.
	longestDiffLine = 400
)

// Diff is the hunks of a unified diff, in the shown form.
type Diff struct {
	Text string
	// Truncated says that hunks, or parts of long lines, are left out.
	Truncated bool
}

type diffWriter struct {
	before, after string
	out           strings.Builder
	shortened     bool
	// counted is how far before's lines are counted, and oldLine their number.
	counted, oldLine int
	// growth is how many lines the hunks so far have added.
	growth int
}

// diff stops working as soon as its output is full.
func diff(before, after string) Diff {
	w := &diffWriter{before: before, after: after}
	var hunk []difference
	for d := range differences(before, after) {
		if len(hunk) > 0 {
			gap := before[hunk[len(hunk)-1].end:d.start]
			if len(firstLines(gap, 2*diffContext)) < len(gap) || len(hunk) > maxDiffBytes {
				w.writeHunk(hunk)
				hunk = nil
			}
		}
		if w.full() {
			break
		}
		hunk = append(hunk, d)
	}
	if len(hunk) > 0 {
		w.writeHunk(hunk)
	}
	return Diff{Text: w.out.String(), Truncated: w.shortened || w.full()}
}

func (w *diffWriter) full() bool { return w.out.Len() >= maxDiffBytes }

func (w *diffWriter) writeHunk(hunk []difference) {
	first, last := hunk[0], hunk[len(hunk)-1]
	start := first.start
	for range diffContext {
		start = charset.LineStart(w.before, max(0, start-1))
	}
	end := last.end + len(firstLines(w.before[last.end:], diffContext))
	oldCount := countLines(w.before[start:end])
	newCount := countLines(w.after[first.newStart-(first.start-start) : last.newEnd+(end-last.end)])
	w.oldLine += strings.Count(w.before[w.counted:start], "\n")
	w.counted = start
	// An empty side is numbered after the line before it.
	fmt.Fprintf(&w.out, "@@ -%d,%d +%d,%d @@\n", w.oldLine+min(1, oldCount), oldCount, w.oldLine+w.growth+min(1, newCount), newCount)
	w.growth += newCount - oldCount

	for _, d := range hunk {
		removed, added := w.before[d.start:d.end], w.after[d.newStart:d.newEnd]
		focus := charset.CommonPrefix(removed, added)
		w.writeLines(' ', w.before[start:d.start], 0)
		w.writeLines('-', removed, focus)
		w.writeLines('+', added, focus)
		start = d.end
	}
	w.writeLines(' ', w.before[start:end], 0)
}

// writeLines shows a long first line around the offset focus.
func (w *diffWriter) writeLines(mark byte, text string, focus int) {
	start := w.out.Len()
	for line := range strings.Lines(text) {
		if w.full() {
			return
		}
		// A long run of removed lines must leave room for what replaces them.
		if mark == '-' && w.out.Len()-start > maxDiffBytes/2 {
			w.out.WriteString("-…\n")
			w.shortened = true
			return
		}
		content, ending := cutEnding(line)
		if len(content) > longestDiffLine {
			content, w.shortened = excerpt(content, focus), true
		}
		fmt.Fprintf(&w.out, "%c%s\n", mark, shown(content))
		if ending == "" {
			w.out.WriteString("\\ No newline at end of file\n")
		}
		focus = 0
	}
}

func excerpt(line string, focus int) string {
	start := max(0, min(focus-longestDiffLine/4, len(line)-longestDiffLine))
	start, end := charset.RuneStart(line, start), charset.RuneStart(line, start+longestDiffLine)
	part := line[start:end]
	if start > 0 {
		part = "…" + part
	}
	if end < len(line) {
		part += "…"
	}
	return part
}

func countLines(text string) int {
	count := strings.Count(text, "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		count++
	}
	return count
}
