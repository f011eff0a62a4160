package job

import (
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"gangway/internal/fault"
	"gangway/internal/screen"
)

const (
	// markerBytes is room for the line that stands for an omitted middle.
	markerBytes = 128
	// readAttempts is how often a reader races a flood for a segment before it gives up.
	readAttempts = 16
)

// Selection says which output to read. A stream with an offset is read in
// order from there. One without is shown whole, or else by its head and tail.
type Selection struct {
	StdoutOffset, StderrOffset *int64
	// After is where the whole of each stream begins.
	After Offsets
	// Budget bounds the two texts together, as JSON encodes them.
	Budget int
}

// Output is a part of what a job wrote.
type Output struct {
	Stdout, Stderr Excerpt
	// Gone says that the job's spool is no longer there.
	Gone bool
	// Terminal says that errors are in Stdout too.
	Terminal bool
}

// Excerpt is a part of one stream. Offsets count the bytes that the command wrote.
type Excerpt struct {
	// Text never starts or ends inside a character.
	Text string
	// Next is the offset that follows Text, and Size the end of the stream so far.
	Next, Size int64
	// Omitted is the range before Next that Text leaves out, if any.
	Omitted []int64
	// More says that a read from Next has something to give now.
	More bool

	// drawn says that Text is not the very bytes between the offsets.
	drawn bool
}

// Truncated reports whether the excerpt lacks some of what was asked for.
func (e Excerpt) Truncated() bool { return e.More || e.Omitted != nil }

// Output reads what a job has written.
func (e *Engine) Output(j Job, selection Selection) (Output, error) {
	terminal := e.Input(j) == Terminal
	for range readAttempts {
		stdout, stderr, err := e.streams(j.ID)
		stdout.terminal = terminal
		stdout.begins, stderr.begins = min(selection.After.Stdout, stdout.size), min(selection.After.Stderr, stderr.size)
		var output Output
		if err == nil {
			output, err = selection.from(stdout, stderr, j.Status.Final())
			output.Terminal = terminal
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return output, err
		}
		if _, err := e.spool(j.ID).checked("").Lstat(); errors.Is(err, fs.ErrNotExist) {
			return Output{Gone: true}, nil
		}
	}
	return Output{}, fault.New(fault.Unavailable, "output_moving", "Job %s writes faster than its output can be read.", j.ID).
		WithHint("Call read_job again, or stop it with cancel_job.")
}

// from gives each stream half the budget, and what the other does not need.
func (s Selection) from(stdout, stderr storedStream, final bool) (output Output, err error) {
	if output.Stderr, err = stderr.excerpt(s.StderrOffset, s.Budget/2, final); err != nil {
		return output, err
	}
	if output.Stdout, err = stdout.excerpt(s.StdoutOffset, s.Budget-encodedSize(output.Stderr.Text), final); err != nil {
		return output, err
	}
	if output.Stderr.Truncated() && !output.Stdout.Truncated() {
		output.Stderr, err = stderr.excerpt(s.StderrOffset, s.Budget-encodedSize(output.Stdout.Text), final)
	}
	return output, err
}

func (s storedStream) excerpt(offset *int64, budget int, final bool) (Excerpt, error) {
	if offset != nil {
		return s.page(*offset, budget, final)
	}
	whole, err := s.page(s.begins, budget, final)
	if err != nil || !whole.More {
		return whole, err
	}
	// The end of a command's output usually says the most.
	head, err := s.page(s.begins, budget/4, final)
	if err != nil {
		return Excerpt{}, err
	}
	findTail := s.tail
	if whole.drawn {
		findTail = s.drawnTail
	}
	tail, to, err := findTail(head.Next, budget-encodedSize(head.Text)-markerBytes, final)
	marker := fmt.Sprintf("\n[%d bytes omitted: read_job with %s_offset=%d]\n", to-head.Next, s.name, head.Next)
	if to == head.Next {
		return Excerpt{Text: head.Text + tail.Text, Next: tail.Next, Size: tail.Size, Omitted: head.Omitted}, err
	}
	return Excerpt{Text: head.Text + marker + tail.Text, Next: tail.Next, Size: tail.Size, Omitted: []int64{head.Next, to}}, err
}

// tail returns as much of the end of the stream as fits, and where that starts.
func (s storedStream) tail(earliest int64, budget int, final bool) (tail Excerpt, start int64, err error) {
	if tail, err = s.page(max(earliest, s.size-int64(budget)), unlimited(budget), final); tail.drawn {
		return s.drawnTail(earliest, budget, final)
	}
	tail.Text = fittingEnd(tail.Text, budget)
	return tail, tail.Next - int64(len(tail.Text)), err
}

func (s storedStream) page(offset int64, budget int, final bool) (Excerpt, error) {
	if offset > s.size {
		return Excerpt{}, fault.New(fault.InvalidRequest, "offset_out_of_range", "%s_offset is past the end, which is at %d.", s.name, s.size).
			WithHint("Send the offset that the last reply gave, or none.")
	}
	start := s.keptFrom(offset)
	before, err := s.context(start)
	if err != nil {
		return Excerpt{}, err
	}
	raw, err := s.read(start, budget+utf8.UTFMax)
	if err != nil {
		return Excerpt{}, err
	}
	if screen.Plain(append(before, raw...), s.terminal) {
		return s.plainPage(offset, start, raw, budget, final)
	}
	page, err := s.drawnPage(start, len(before), budget, final)
	if start > offset {
		page.Omitted = []int64{offset, start}
	}
	return page, err
}

func (s storedStream) plainPage(offset, start int64, raw []byte, budget int, final bool) (Excerpt, error) {
	end := start + int64(len(raw))
	inside, err := s.restOfCharacter(start, raw)
	if err != nil {
		return Excerpt{}, err
	}
	text := string(raw[inside:])
	if end < s.size || !final {
		text = withoutOpenCharacter(text)
	}
	fits := fitting(text, budget)
	if fits > 0 && text[fits-1] == '\r' {
		fits-- // CRLF stays in one page, as the next may be drawn.
	}
	page := Excerpt{Text: text[:fits], Next: start + int64(inside+fits), Size: s.size, More: fits < len(text) || end < s.size}
	if fits == len(text) && s.keptFrom(end) > end {
		// The rest of an open character was dropped, so no later page could show it.
		page.Next = end
	}
	if start > offset {
		page.Omitted = []int64{offset, start + int64(inside)}
	}
	return page, nil
}

// restOfCharacter counts the bytes at the start of raw that belong to a
// character which began before offset. Stray bytes are not among them.
func (s storedStream) restOfCharacter(offset int64, raw []byte) (int, error) {
	continuing := 0
	for continuing < min(len(raw), utf8.UTFMax-1) && !utf8.RuneStart(raw[continuing]) {
		continuing++
	}
	if continuing == 0 || offset == 0 {
		return 0, nil
	}
	from := max(0, offset-utf8.UTFMax+1)
	before, err := s.read(from, int(offset-from))
	if err != nil || len(before) == 0 {
		return continuing, err
	}
	open := string(before[len(withoutOpenCharacter(string(before))):])
	_, size := utf8.DecodeRuneInString(open + string(raw[:continuing]))
	return max(0, size-max(1, len(open))), nil
}

// withoutOpenCharacter holds back a character whose last bytes are still to come.
func withoutOpenCharacter(text string) string {
	for start := len(text) - 1; start >= max(0, len(text)-utf8.UTFMax+1); start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRuneInString(text[start:]) {
			return text[:start]
		}
	}
	return text
}

// fitting is the length of the longest start of text that JSON encodes within budget.
func fitting(text string, budget int) int {
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if budget -= encodedRuneSize(r, size); budget < 0 {
			return at
		}
		at += size
	}
	return len(text)
}

// fittingEnd is the longest end of text that JSON encodes within budget.
func fittingEnd(text string, budget int) string {
	for excess := encodedSize(text) - budget; excess > 0 && text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		text, excess = text[size:], excess-encodedRuneSize(r, size)
	}
	return text
}

func encodedSize(text string) (total int) {
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		text, total = text[size:], total+encodedRuneSize(r, size)
	}
	return total
}

const longestEscape = len(`\u0000`)

// unlimited is a budget that any text of this many bytes fits.
func unlimited(bytes int) int { return bytes * longestEscape }

func encodedRuneSize(r rune, size int) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
		return 2
	case r < ' ', r == '\u2028', r == '\u2029', r == utf8.RuneError && size == 1:
		return longestEscape
	}
	return size
}
