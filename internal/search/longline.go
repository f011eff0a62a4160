package search

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// overlapBytes holds any match of fixed text, where another case of a letter can take three times its bytes.
const overlapBytes = 3 * maxQueryBytes

// longLine is a line that does not fit in the buffer. Its numbers are places in the text.
type longLine struct {
	start, end, next int64
	// found is where the first sign of a match is, or -1.
	found int64
}

// scanLongLine reports the line at start, and returns where the next one starts.
func (s *scanner) scanLongLine(ctx context.Context, text io.ReaderAt, start int64) (int64, error) {
	line, err := s.measure(ctx, text, start)
	if err != nil || s.report.skipsAll([]byte("\n")) {
		return line.next, err
	}
	if !s.matcher.fixed && line.found >= 0 {
		if line.found, err = s.matcher.indexStream(ctx, io.NewSectionReader(text, start, line.end-start)); err != nil {
			return 0, err
		} else if line.found >= 0 {
			line.found += start
		}
	}
	// One byte more on each side than can be shown tells excerpt to mark the cuts.
	at := max(line.found, start)
	from, to := max(start, at-shownBytes-1), min(line.end, at+shownBytes+1)
	n, err := text.ReadAt(s.buffer[:to-from], from)
	if int64(n) < to-from {
		return 0, errors.Join(errReplaced, err)
	}
	if line.found >= 0 {
		s.report.hit(excerpt(s.buffer[:n], int(at-from)))
	} else {
		s.report.pass(s.buffer[:n], false)
	}
	return line.next, nil
}

// measure reads to the end of the line, a window at a time.
func (s *scanner) measure(ctx context.Context, text io.ReaderAt, start int64) (longLine, error) {
	line := longLine{start: start, found: -1}
	for offset, filled := start, len(s.buffer); ctx.Err() == nil; {
		window, _, ended := bytes.Cut(s.buffer[:filled], []byte("\n"))
		if line.found < 0 {
			if at, err := s.firstSign(ctx, window); err != nil {
				return line, err
			} else if at >= 0 {
				line.found = offset + int64(at)
			}
		}
		line.end = offset + int64(len(window))
		line.next = line.end
		if ended {
			line.next++
			line.end = offset + int64(len(bytes.TrimSuffix(window, []byte("\r"))))
		}
		if ended || filled < len(s.buffer) {
			return line, nil
		}
		kept := copy(s.buffer, s.buffer[filled-overlapBytes:])
		offset += int64(filled - kept)
		n, err := text.ReadAt(s.buffer[kept:], offset+int64(kept))
		if err != nil && !errors.Is(err, io.EOF) {
			return line, err
		}
		filled = kept + n
	}
	return line, ctx.Err()
}

// firstSign is where fixed text matches, or where a regex might, or -1.
func (s *scanner) firstSign(ctx context.Context, window []byte) (int, error) {
	at := 0
	if s.sieve.probes != nil {
		s.sieve.reset(window)
		if at = s.sieve.index(0); at == len(window) {
			return -1, nil
		}
	}
	if s.matcher.fixed {
		return s.matcher.index(ctx, window)
	}
	return at, nil
}

// watchedReader ends with its context, and keeps the error that a regexp would swallow.
type watchedReader struct {
	ctx    context.Context
	reader io.Reader
	err    error
}

func (r *watchedReader) Read(buffer []byte) (int, error) {
	if r.err = r.ctx.Err(); r.err != nil {
		return 0, r.err
	}
	n, err := r.reader.Read(buffer)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
