package git

import (
	"bytes"
	"unicode/utf8"
)

// Window is the part of a long text that one reply carries.
type Window struct{ Offset, Limit int }

// Page is the text inside a Window.
type Page struct {
	Text string
	// Next is the offset of the rest, or 0 at the end.
	Next int
	// Hidden counts the files that were left out.
	Hidden int
	// Binary marks a file that is no text, and is not shown.
	Binary bool
}

// PageOf is the part of a text that falls inside a window.
func PageOf(text []byte, window Window) Page {
	p := pager{Window: window}
	_, _ = p.Write(text) // It fails only to say that it has enough.
	return p.page()
}

// pager keeps what falls inside a window, and ends the writing with errEnough once it is full.
type pager struct {
	Window
	skipped int
	kept    []byte
}

func (p *pager) Write(text []byte) (int, error) {
	skip := min(p.Offset-p.skipped, len(text))
	p.skipped += skip
	// One character beyond the limit shows where the last one inside it ends.
	room := p.Limit + utf8.UTFMax - len(p.kept)
	if p.kept = append(p.kept, text[skip:min(len(text), skip+room)]...); len(text)-skip >= room {
		return len(text), errEnough
	}
	return len(text), nil
}

// page ends with a whole line if one fits, and else with a whole character.
func (p *pager) page() Page {
	if len(p.kept) <= p.Limit {
		return Page{Text: string(p.kept)}
	}
	text := string(p.kept[:bytes.LastIndexByte(p.kept[:p.Limit], '\n')+1])
	if text == "" {
		text = wholeRunes(string(p.kept), p.Limit)
	}
	return Page{Text: text, Next: p.Offset + len(text)}
}

// wholeRunes cuts text to limit bytes, but never to nothing, so that paging always advances.
func wholeRunes(text string, limit int) string {
	end := 0
	for end < len(text) {
		_, size := utf8.DecodeRuneInString(text[end:])
		if end > 0 && end+size > limit {
			break
		}
		end += size
	}
	return text[:end]
}
