package search

import (
	"bytes"
	"context"
	"errors"
	"io"

	"gangway/internal/charset"
)

const (
	// headBytes is the start of a file, where a NUL marks it as binary.
	headBytes = 64 << 10
	// bufferBytes is all of a file that a worker holds. A longer line is streamed.
	bufferBytes = 512 << 10
	// blockBytes is how much text a pattern with no needles is tried on at once.
	blockBytes = 8 << 10
)

var errBinary = errors.New("the file is binary")

// scanner searches one file at a time.
type scanner struct {
	matcher *matcher
	sieve   sieve
	buffer  []byte
	block   []byte
	report  report
}

func newScanner(m *matcher) *scanner {
	return &scanner{matcher: m, sieve: sieve{probes: m.probes}, buffer: make([]byte, bufferBytes)}
}

// readHead returns the text of a file, and reads its start into the buffer.
func readHead(file io.ReaderAt, buffer []byte) (text io.ReaderAt, filled int, err error) {
	text = file
	filled, err = text.ReadAt(buffer[:headBytes], 0)
	if set := charset.Of(buffer[:filled]); set.BOM != "" {
		text = &decodedText{file: file, charset: set}
		filled, err = text.ReadAt(buffer[:headBytes], 0)
	}
	if bytes.IndexByte(buffer[:filled], 0) >= 0 {
		err = errBinary
	}
	return text, filled, err
}

// scan adds the lines of a file to s.report, until that is full.
func (s *scanner) scan(ctx context.Context, file io.ReaderAt) error {
	text, filled, err := readHead(file, s.buffer)
	// start is the place in the text of the buffer, which always begins with a line.
	for start := int64(0); err == nil && !s.report.full(); {
		whole := bytes.LastIndexByte(s.buffer[:filled], '\n') + 1
		if whole == 0 && filled == len(s.buffer) {
			start, err = s.scanLongLine(ctx, text, start)
			filled = 0
		} else {
			err = s.scanLines(ctx, s.buffer[:whole], false)
			start, filled = start+int64(whole), copy(s.buffer, s.buffer[whole:filled])
		}
		if err != nil {
			return err
		}
		var n int
		n, err = text.ReadAt(s.buffer[filled:], start+int64(filled))
		filled += n
	}
	if errors.Is(err, io.EOF) {
		return s.scanLines(ctx, s.buffer[:filled], true)
	}
	return err
}

// scanLines takes whole lines. After the last ones, nothing needs counting.
func (s *scanner) scanLines(ctx context.Context, text []byte, last bool) error {
	if err := ctx.Err(); err != nil || s.report.skipsAll(text) {
		return err
	}
	s.sieve.reset(text)
	reported := 0
	for from := 0; from < len(text) && !s.report.full(); {
		start, end := s.candidates(text, from)
		for line := range bytes.Lines(text[start:end]) {
			if err := ctx.Err(); err != nil || s.report.full() {
				return err
			}
			content := withoutEnding(line)
			if at, err := s.matcher.index(ctx, content); err != nil {
				return err
			} else if at >= 0 {
				s.report.pass(text[reported:start], false)
				s.report.hit(excerpt(content, at))
				reported = start + len(line)
			}
			start += len(line)
		}
		from = end
	}
	s.report.pass(text[reported:], last)
	return nil
}

// candidates returns the next run of lines that may match. It can be empty.
func (s *scanner) candidates(text []byte, from int) (start, end int) {
	if s.sieve.probes != nil {
		at := s.sieve.index(from)
		if at == len(text) {
			return at, at
		}
		return from + bytes.LastIndexByte(text[from:at], '\n') + 1, lineEnd(text, at)
	}
	end = lineEnd(text, min(from+blockBytes, len(text)))
	if s.matcher.rulesOut(s.withoutCarriageReturns(text[from:end])) {
		return end, end
	}
	return from, end
}

// lineEnd is the place after the line break that follows at.
func lineEnd(text []byte, at int) int {
	if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n + 1
	}
	return len(text)
}

// withoutCarriageReturns turns CRLF into LF, so that $ holds in a block of lines.
func (s *scanner) withoutCarriageReturns(block []byte) []byte {
	if bytes.IndexByte(block, '\r') < 0 {
		return block
	}
	s.block = s.block[:0]
	for line := range bytes.Lines(block) {
		s.block = append(append(s.block, withoutEnding(line)...), '\n')
	}
	return s.block
}
