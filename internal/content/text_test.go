package content

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"gangway/e2e/harness"
	"gangway/internal/charset"
)

func sourceOf(data []byte) source {
	return source{ReaderAt: bytes.NewReader(data), size: int64(len(data)), name: "file"}
}

// readAll follows Next as a caller would, and checks each piece's bounds.
func readAll(t *testing.T, data []byte, request Request) string {
	t.Helper()
	var all strings.Builder
	for {
		piece, err := newText(sourceOf(data), charset.Of(data)).read(t.Context(), request)
		if err != nil {
			t.Fatalf("%+v: %v", request, err)
		}
		if !utf8.ValidString(piece.Text) || len(piece.Text) > max(request.Limit, utf8.UTFMax) {
			t.Fatalf("%+v gave %q", request, piece.Text)
		}
		if all.WriteString(piece.Text); piece.Next == nil {
			return all.String()
		}
		if piece.Next.Offset <= request.Offset {
			t.Fatalf("%+v made no progress", request)
		}
		request.Offset, request.StartLine = piece.Next.Offset, piece.Next.Line
	}
}

func TestAgreesWithSplittingTheWholeText(t *testing.T) {
	harness.Slow(t)
	random := rand.New(rand.NewPCG(1, 2))
	// U+0A0A, U+0A00 and U+0100 put line-feed bytes in odd places of UTF-16.
	alphabet := []string{"a", "bc ", "\n", "\r\n", "é", "😀", "\u0A0A", "\u0A00", "\u0100", "\uFEFF"}
	for round := range 600 {
		length, limit := random.IntN(40), 1+random.IntN(24)
		if round%50 < 4 {
			length, limit = 200_000, 70_000
		}
		var built strings.Builder
		built.WriteString("x")
		for range length {
			built.WriteString(alphabet[random.IntN(len(alphabet))])
		}
		whole := built.String()
		set := charset.Of([]byte([]string{"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}[round%4]))
		data, _ := set.Encode(whole)
		lines := strings.SplitAfter(whole, "\n")
		if lines[len(lines)-1] == "" {
			lines = lines[:len(lines)-1]
		}
		first, count := random.IntN(len(lines)), 1+random.IntN(len(lines)+2)
		var numbered strings.Builder
		for i, line := range lines[first:] {
			fmt.Fprintf(&numbered, "%d\t%s", first+i+1, line)
		}
		for request, want := range map[Request]string{
			{Limit: limit}: whole,
			{Limit: limit, StartLine: first + 1, EndLine: first + count}:               strings.Join(lines[first:min(first+count, len(lines))], ""),
			{Limit: limit, TailLines: count}:                                           strings.Join(lines[max(len(lines)-count, 0):], ""),
			{Limit: max(limit, 200), TailLines: len(lines) - first, LineNumbers: true}: numbered.String(),
		} {
			if got := readAll(t, data, request); got != want {
				t.Fatalf("%s %+v of %.200q:\n got %.200q\nwant %.200q", set.Name, request, whole, got, want)
			}
		}
		request := Request{Limit: limit, Offset: random.Int64N(int64(len(data)))}
		if got := readAll(t, data, request); got == "" || !strings.HasSuffix(whole, got) {
			t.Fatalf("%s %+v of %.200q split a character: %.200q", set.Name, request, whole, got)
		}
	}
}

func TestDamagedTextIsTheSameInPages(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 2000 {
		data := []byte([]string{"x", "\xFF\xFE", "\xFE\xFF"}[round%3])
		for range random.IntN(30) {
			data = append(data, "a\n\x00\xC3\xA9\xE2\x82\xF0\x9F\xD8\xDC"[random.IntN(11)])
		}
		if got, want := readAll(t, data, Request{Limit: 1 + random.IntN(8)}), readAll(t, data, Request{Limit: 1000}); got != want {
			t.Fatalf("%q: got %q, want %q", data, got, want)
		}
	}
}

func TestTheShortCutForCleanTextChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	taken := 0
	for range 20_000 {
		var data []byte
		for range random.IntN(20) {
			data = append(data, []string{"a", "bc", "\n", "\n", "\r\n", "é", "😀", "\uFFFD", "d", "\xC3"}[random.IntN(10)]...)
		}
		text := newText(sourceOf(data), charset.Of(nil))
		from := Position{Offset: random.Int64N(int64(len(data)) + 1), Line: random.IntN(4)}
		request := Request{Limit: 1 + random.IntN(30)}
		if from.Line != 0 {
			request.EndLine = random.IntN(7)
		}
		raw := data[from.Offset:min(len(data), int(from.Offset)+window(request.Limit))]
		if got, clean := text.cutClean(raw, from, request); clean {
			if taken++; !reflect.DeepEqual(got, text.cut(raw, from, request)) {
				t.Fatalf("%q from %+v, %+v: got %+v, want %+v", data, from, request, got, text.cut(raw, from, request))
			}
		}
	}
	if taken < 2000 {
		t.Errorf("only %d pages took it", taken)
	}
}

type countingReader struct {
	io.ReaderAt
	read *int
}

func (r countingReader) ReadAt(data []byte, at int64) (int, error) {
	*r.read += len(data)
	return r.ReaderAt.ReadAt(data, at)
}

func TestGoingOnDoesNotRescan(t *testing.T) {
	src, read := sourceOf(bytes.Repeat([]byte("line\n"), 1<<20)), 0
	src.ReaderAt = countingReader{src.ReaderAt, &read}
	piece, err := Reader{}.read(t.Context(), src, Request{Offset: 5_000_000, StartLine: 1_000_001, LineNumbers: true, Limit: 13})
	if err != nil || piece.Text != "1000001\tline\n" || read > 2*sniffBytes {
		t.Fatalf("got %q after reading %d bytes: %v", piece.Text, read, err)
	}
}
