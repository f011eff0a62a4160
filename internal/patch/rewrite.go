package patch

import (
	"strings"
	"unicode/utf8"

	"gangway/internal/charset"
)

// rewrite turns any raw spelling of one shown text into another, and leaves
// the raw bytes of all that the two share.
type rewrite struct {
	splices []splice
}

// splice keeps some bytes of the shown form, drops some, and then inserts text.
type splice struct {
	keep, drop int
	insert     string
}

func newRewrite(before, after string) rewrite {
	var r rewrite
	done := 0
	add := func(start int, removed, added string) {
		head := charset.RuneStart(removed, charset.CommonPrefix(removed, added))
		tail := charset.CommonSuffix(removed[head:], added[head:])
		for tail > 0 && !utf8.RuneStart(removed[len(removed)-tail]) {
			tail--
		}
		r.splices = append(r.splices, splice{keep: start + head - done, drop: len(removed) - head - tail, insert: added[head : len(added)-tail]})
		done = start + len(removed) - tail
	}
	for d := range differences(before, after) {
		removed, added := before[d.start:d.end], after[d.newStart:d.newEnd]
		if countLines(removed) != countLines(added) {
			add(d.start, removed, added)
			continue
		}
		for line := range strings.Lines(removed) {
			counterpart := firstLine(added)
			add(d.start, line, counterpart)
			d.start, added = d.start+len(line), added[len(counterpart):]
		}
	}
	return r
}

// write ends new lines like the line that they join, or with ending if raw has
// none. It reports false if it would save U+FFFD in place of a foreign byte.
func (r rewrite) write(out *strings.Builder, raw, ending string) bool {
	dropsForeign, insertsUnknown := false, false
	for _, s := range r.splices {
		kept := raw[:rawLength(raw, s.keep)]
		raw = raw[len(kept):]
		dropped := raw[:rawLength(raw, s.drop)]
		ending = firstEnding(raw, lastEnding(kept, ending))
		out.WriteString(kept)
		out.WriteString(strings.ReplaceAll(s.insert, "\n", ending))
		dropsForeign = dropsForeign || !utf8.ValidString(dropped)
		insertsUnknown = insertsUnknown || strings.Contains(s.insert, unknownRune)
		raw = raw[len(dropped):]
	}
	out.WriteString(raw)
	return !dropsForeign || !insertsUnknown
}
