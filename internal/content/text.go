package content

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"

	"gangway/internal/charset"
	"gangway/internal/fault"
)

// text is a source that is read as lines of characters.
type text struct {
	source
	set charset.Charset
	// start is the offset after the byte order mark.
	start   int64
	newline newline
	// unfinished says that more text may follow the end of the source.
	unfinished bool
}

func newText(src source, set charset.Charset) text {
	t := text{source: src, set: set, start: int64(len(set.BOM))}
	t.newline = t.stored("\n")
	return t
}

// stored is how the charset spells s, or nil if it cannot.
func (t text) stored(s string) []byte {
	spelling, _ := t.set.Encoding.NewEncoder().Bytes([]byte(s))
	return spelling
}

func (t text) read(ctx context.Context, request Request) (Piece, error) {
	from, err := t.locate(ctx, request)
	if err != nil {
		return Piece{}, err
	}
	raw, err := t.slice(from.Offset, window(request.Limit))
	if err != nil {
		return Piece{}, err
	}
	page, clean := t.cutClean(raw, from, request)
	if !clean {
		page = t.cut(raw, from, request)
	}
	// Nothing else holds these bytes, and a copy of a large page costs more than reading it.
	piece := Piece{Text: unsafe.String(unsafe.SliceData(page.text), len(page.text))}
	if t.set.Name != "utf-8" {
		piece.Encoding = t.set.Name
	}
	if piece.Replaced = t.countReplaced(page.text, raw[:page.used]); piece.Replaced > 0 {
		piece.Note = fmt.Sprintf("U+FFFD stands for bytes that are not %s. If the file is in another charset, name it in encoding.", t.set.Name)
	}
	end := from.Offset + int64(page.used)
	if end < t.size && (request.EndLine == 0 || page.nextLine <= request.EndLine) {
		piece.Next = &Position{Offset: end, Line: page.nextLine}
	}
	if whole := from.Offset == t.start && end == t.size; whole {
		return piece, nil
	}
	if page.lastLine != 0 {
		piece.StartLine, piece.EndLine = from.Line, page.lastLine
	}
	if request.Offset == 0 && t.size <= MaxHashedBytes && !t.unfinished {
		piece.TotalLines, err = t.lineAt(ctx, t.lastUnit())
	}
	return piece, err
}

// window is more than the bytes that any charset needs for limit bytes of text.
func window(limit int) int { return 2*limit + 4*utf8.UTFMax }

// locate finds the start of the piece. Its line stays 0, for unknown, where
// counting would cost a scan that nobody asked for.
func (t text) locate(ctx context.Context, request Request) (from Position, err error) {
	count := request.LineNumbers || request.EndLine != 0
	switch {
	case request.Offset != 0:
		from.Line = request.StartLine
		from.Offset, err = t.characterAt(request.Offset)
	case request.TailLines != 0:
		count = count || t.size <= MaxHashedBytes
		from.Offset, err = t.findTail(ctx, request.TailLines)
	default:
		var found bool
		from.Line = max(request.StartLine, 1)
		if from.Offset, found, err = t.findLine(ctx, from.Line); err == nil && !found {
			err = t.noSuchLine(ctx)
		}
	}
	if err == nil && from.Line == 0 && count {
		from.Line, err = t.lineAt(ctx, from.Offset)
	}
	return from, err
}

func (t text) noSuchLine(ctx context.Context) error {
	last, err := t.lineAt(ctx, t.lastUnit())
	if err != nil {
		return err
	}
	return fault.New(fault.InvalidRequest, "line_out_of_range", "start_line is past the end of %q, whose last line is %d.", t.name, last).
		WithHint("Ask for an earlier line, or use tail_lines.").WithPath(t.name).WithLines(last)
}

// characterAt moves an offset back to the start of the character that holds
// it. Only the Unicode encodings show where that is.
func (t text) characterAt(offset int64) (int64, error) {
	if err := t.checkOffset(offset); err != nil || offset <= t.start || offset == t.size {
		return max(offset, t.start), err
	}
	offset = t.start + t.wholeUnits(offset-t.start)
	from := max(t.start, offset-(utf8.UTFMax-1))
	around, err := t.slice(from, 2*utf8.UTFMax)
	if err != nil {
		return 0, err
	}
	at := int(offset - from)
	if len(t.newline) == 2 {
		high := 1 - bytes.IndexByte(t.newline, '\n')
		if at >= 2 && at+1 < len(around) && around[at-2+high]&0xFC == 0xD8 && around[at+high]&0xFC == 0xDC {
			return offset - 2, nil
		}
	}
	for i := 0; i < at && t.set.Encoding == encoding.Nop; i++ {
		if _, width := utf8.DecodeRune(around[i:]); i+width > at {
			return from + int64(i), nil
		}
	}
	return offset, nil
}

// page is the text made from the first used bytes of a window.
type page struct {
	text               []byte
	used               int
	lastLine, nextLine int
}

// cutClean is cut for whole lines of valid UTF-8 with no labels, which are their own text.
func (t text) cutClean(raw []byte, from Position, request Request) (p page, ok bool) {
	if request.LineNumbers || t.set.Encoding != encoding.Nop {
		return p, false
	}
	if len(raw) > request.Limit || from.Offset+int64(len(raw)) < t.size {
		raw = raw[:bytes.LastIndexByte(raw[:min(len(raw), request.Limit)], '\n')+1]
	}
	lines := t.newline.count(raw)
	if wanted := request.EndLine - from.Line + 1; request.EndLine != 0 && wanted <= lines {
		raw, lines = raw[:t.newline.skip(raw, wanted)], wanted
	}
	if len(raw) == 0 || !utf8.Valid(raw) {
		return p, false
	}
	if raw[len(raw)-1] != '\n' {
		lines++
	}
	p = page{text: raw, used: len(raw)}
	if from.Line != 0 {
		p.lastLine, p.nextLine = from.Line+lines-1, from.Line+lines
	}
	return p, true
}

// cut takes as many whole lines as fit. Only a line that is longer than a
// page is split, and never inside a character.
func (t text) cut(raw []byte, from Position, request Request) page {
	p := page{nextLine: from.Line}
	decoder := t.set.Displayer()
	// One byte gives at most three of text, and a page holds at least one character.
	scratch := make([]byte, min(request.Limit, 3*len(raw))+utf8.UTFMax)
	for p.used < len(raw) && (request.EndLine == 0 || p.nextLine <= request.EndLine) {
		line := raw[p.used:]
		length := t.newline.after(line)
		if length >= 0 {
			line = line[:length]
		}
		var label []byte
		if request.LineNumbers {
			label = append(strconv.AppendInt(nil, int64(p.nextLine), 10), '\t')
		}
		room := min(max(request.Limit-len(p.text)-len(label), 0), len(scratch))
		ended := length >= 0 || from.Offset+int64(len(raw)) == t.size
		// Its only errors say that it stopped early, which the counts show too.
		made, used, _ := decoder.Transform(scratch[:room], line, ended)
		for ; p.used == 0 && used == 0 && room < len(scratch); room++ {
			made, used, _ = decoder.Transform(scratch[:room+1], line, ended)
		}
		fits := ended && used == len(line)
		if !fits && p.used > 0 {
			break
		}
		p.text = append(append(p.text, label...), scratch[:made]...)
		p.used, p.lastLine = p.used+used, p.nextLine
		if !fits {
			break
		}
		if p.nextLine != 0 {
			p.nextLine++
		}
	}
	return p
}

func (t text) countReplaced(shown, raw []byte) int {
	const replacement = "\uFFFD"
	count := bytes.Count(shown, []byte(replacement))
	if count == 0 {
		return 0
	}
	if genuine := t.stored(replacement); len(genuine) > 0 {
		count -= bytes.Count(raw, genuine)
	}
	return max(count, 0)
}
