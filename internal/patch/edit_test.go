package patch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/fault"
)

func one(old, replacement string) []Edit { return []Edit{{Old: old, New: replacement}} }

func every(old, replacement string) []Edit { return []Edit{{Old: old, New: replacement, All: true}} }

func TestEdits(t *testing.T) {
	for _, c := range []struct {
		name, file string
		edits      []Edit
		want       string
	}{
		{"literal", "k=V", one("V", `$&$$\1`), `k=$&$$\1`},
		{"in order", "a b", []Edit{{Old: "a", New: "c"}, {Old: "c b", New: "d"}}, "d"},
		{"all, not rescanned", "aaaaa", every("aa", "a"), "aaa"},
		{"everything", "a\n", one("a\n", ""), ""},
		{"LF edit in a CRLF file", "p\r\nq\r\n", one("p\n", "p\nr\n"), "p\r\nr\r\nq\r\n"},
		{"one line becomes two", "p\r\nq", one("q", "q\nr"), "p\r\nq\r\nr"},
		{"match starts at an ending", "p\r\nq\r\n", one("\nq", ""), "p\r\n"},
		{"mixed endings", "a\r\nb\nc\r\nd\n", one("a\nb\nc\nd\n", "A\nb\nc\nD\ne\n"), "A\r\nb\nc\r\nD\ne\n"},
		{"each match takes its line's ending", "x\r\nx\n", every("x", "y\nz"), "y\r\nz\r\ny\nz\n"},
		{"CRLF edit in an LF file", "p\nq\n", one("p\r\nq", "p\r\nr\r\nq"), "p\nr\nq\n"},
		{"to LF on purpose", "a\r\nb\nc\r\n", every("\r\n", "\n"), "a\nb\nc\n"},
		{"to CRLF on purpose", "a\r\nb\n", every("\n", "\r\n"), "a\r\nb\r\n"},
		{"lone CR", "a\rb\r", one("a\rb", "a\rc"), "a\rc\r"},
		{"foreign byte elsewhere", "a\ncaf\xe9\n", one("a\n", "b\n"), "b\ncaf\xe9\n"},
		{"foreign bytes as shown", "caf\xe9 1\n\xe9\xa0 2\n", one("caf\ufffd 1\n\ufffd 2", "caf\ufffd 3\n\ufffd 4"), "caf\xe9 3\n\xe9\xa0 4\n"},
		{"foreign byte removed", "caf\xe9\n", one("f\ufffd", "fe"), "cafe\n"},
		{"real U+FFFD", "\ufffd a", one("\ufffd a", "b \ufffd"), "b \ufffd"},
		{"characters that share bytes", "é ü", one("é ü", "è ļ"), "è ļ"},
		{"BOM", "\ufeffa\n", one("a", "b"), "\ufeffb\n"},
		{"BOM spelled out", "\ufeffa\n", one("\ufeffa", "a"), "a\n"},
		{"UTF-16LE", "\xff\xfea\x00\r\x00\n\x00", one("a\n", "é\nb\n"), "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"UTF-16BE", "\xfe\xff\x00a", one("a", "😀"), "\xfe\xff\xd8\x3d\xde\x00"},
	} {
		got, err := ApplyEdits("f", []byte(c.file), "", c.edits)
		if err != nil || string(got.Content) != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got.Content, err, c.want)
		}
	}
}

func expectRefusal(t *testing.T, name string, err error, reason, words string, lines []int) {
	t.Helper()
	if err == nil {
		t.Errorf("%s: no error", name)
		return
	}
	got := fault.From(err)
	if got.Details.Reason != reason || !slices.Equal(got.Details.Lines, lines) || !strings.Contains(got.Message, words) ||
		got.Hint == "" || strings.Contains(got.Message+got.Hint, "secret") {
		t.Errorf("%s: got %+v; want %s, %q, lines %v", name, *got, reason, words, lines)
	}
}

func TestRefusedEdits(t *testing.T) {
	for _, c := range []struct {
		name, file    string
		edits         []Edit
		reason, words string
		lines         []int
	}{
		{"four times", "secret\nb\nsecret secret\nsecret", one("secret", ""), "text_ambiguous", "4 times", []int{1, 3, 4}},
		{"overlapping", "aaa", one("aa", "b"), "text_ambiguous", "2 times", []int{1}},
		{"in both endings", "a\r\na\n", one("a\n", "b"), "text_ambiguous", "2 times", []int{1, 2}},
		{"empty", "a", every("", "b"), "empty_old_text", "edits[0]", nil},
		{"tabs", "x\n\n\tif secret {\n\t\tgo\n", one("    if secret {\n        go", ""), "text_not_found", "whitespace", []int{3}},
		{"no-break space", "a\u00a0b", one("a b", ""), "text_not_found", "whitespace", []int{1}},
		{"near miss", "x\nthe secret line\nend\n", one("the secret line\nstop", ""), "text_not_found", "not found", []int{2}},
		{"second edit", "a", []Edit{{Old: "a", New: "b"}, {Old: "a", All: true}}, "text_not_found", "edits[1]", nil},
		{"CR file", "a\rb\r", one("a\nb", ""), "text_not_found", "lone CR", nil},
		{"empty file", "", one("a", ""), "text_not_found", "is empty", nil},
		{"half a CRLF", "a\r\n", every("\r", ""), "text_not_found", "CRLF", nil},
		{"read in another charset", "caf\xe9", one("café", ""), "text_not_found", "not UTF-8", nil},
		{"would lose a foreign byte", "a\xe9b", one("a\ufffdb", "c\ufffdd"), "foreign_bytes", "U+FFFD", nil},
		{"binary", "a\x00b", one("a", "b"), "binary_file", "NUL", nil},
		{"lone surrogate", "\xff\xfea\x00\x00\xd8", one("a", "b"), "unsupported_encoding", "utf-16le", nil},
		{"odd UTF-16", "\xff\xfea\x00b", one("a", "b"), "unsupported_encoding", "utf-16le", nil},
		{"explosion", strings.Repeat("a", 1<<12), every("a", strings.Repeat("b", 1<<20)), "write_limit", "64 MiB", nil},
	} {
		_, err := ApplyEdits("f", []byte(c.file), "", c.edits)
		expectRefusal(t, c.name, err, c.reason, c.words, c.lines)
	}
}

func TestEditInNamedCharset(t *testing.T) {
	got, err := ApplyEdits("f", []byte("caf\xe9\n"), "latin1", one("café", "thé à"))
	if err != nil || string(got.Content) != "th\xe9 \xe0\n" {
		t.Errorf("got %q, %v", got.Content, err)
	}
	_, err = ApplyEdits("f", []byte("a"), "latin1", one("a", "字"))
	expectRefusal(t, "unstorable", err, "unsupported_encoding", "cannot store", nil)
	_, err = ApplyEdits("f", []byte("a"), "klingon", one("a", "b"))
	expectRefusal(t, "unknown", err, "unknown_encoding", "klingon", nil)
}

func TestRawLengthAgreesWithShown(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const alphabet = "a\r\n\x80\x90\xa0\xbd\xbf\xc3\xe0\xe9\xed\xef\xf0\xf4\xff"
	for range 20_000 {
		raw := make([]byte, random.IntN(8))
		for i := range raw {
			raw[i] = alphabet[random.IntN(len(alphabet))]
		}
		text := shown(string(raw))
		for at := range text {
			if cut := rawLength(string(raw), at); shown(string(raw[:cut])) != text[:at] || shown(string(raw[cut:])) != text[at:] {
				t.Fatalf("%q at %d: cut at %d", raw, at, cut)
			}
		}
	}
}

// The file spans several blocks, and the edits are enough to build their filters.
func TestEditsAgreeWithStringsReplace(t *testing.T) {
	harness.Slow(t)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 2))
		var words strings.Builder
		separator, ending := []string{"\n", " "}[seed%2], []string{"\n", "\r\n"}[seed/2%2]
		for words.WriteString("first\n"); words.Len() < 4*blockBytes; {
			fmt.Fprint(&words, random.IntN(1e6), separator)
		}
		file, want := strings.ReplaceAll(words.String(), "\n", ending), words.String()
		var edits []Edit
		for len(edits) < 60 {
			length := []int{2, 12, 40, 3000, blockBytes + 99}[random.IntN(4+int(seed)/8)]
			start := random.IntN(len(want) - length)
			if seam := start / blockBytes * blockBytes; seam > 0 && random.IntN(2) == 0 {
				start = seam - random.IntN(12)
			}
			old := want[start : start+length]
			cut := random.IntN(length)
			edit := Edit{Old: old, New: fmt.Sprint(old[:cut], "<\n", len(edits), ">", old[min(length, cut+3):]), All: length == 2}
			if edit.All || strings.Index(want, old) == strings.LastIndex(want, old) {
				edits, want = append(edits, edit), strings.ReplaceAll(want, edit.Old, edit.New)
			}
		}
		got, err := ApplyEdits("f", []byte(file), "", edits)
		if err != nil || string(got.Content) != strings.ReplaceAll(want, "\n", ending) {
			t.Fatalf("seed %d: the results differ, %v", seed, err)
		}
	}
}

func numberedLines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "setting number %d = off\n", i)
	}
	return text.String()
}

func TestManyEditsDoNotEachReadTheFile(t *testing.T) {
	const lines, edits = 100_000, 1000
	text := newBuffer(numberedLines(lines), 0)
	for i := range edits {
		old := fmt.Sprintf("number %d = off", i*lines/edits)
		if err := (&editor{Edit: Edit{Old: old, New: "on"}, text: text, needle: newNeedle(old)}).run(); err != nil {
			t.Fatal(err)
		}
	}
	if passes := text.scanned / int64(text.size); passes > edits/5 {
		t.Errorf("%d edits cost as much as %d passes", edits, passes)
	}
}

func TestShownDiff(t *testing.T) {
	got := diff("1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\n9", "1\r\nB\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\n9\r\n")
	want := "@@ -1,4 +1,4 @@\n 1\n-2\n+B\n 3\n 4\n@@ -7,3 +7,3 @@\n 7\n 8\n-9\n\\ No newline at end of file\n+9\n"
	if got.Text != want || got.Truncated {
		t.Errorf("got %+v", got)
	}
	long := strings.Repeat("é", 1<<20)
	if got := diff(long+"old"+long, long+"new"+long); !got.Truncated || len(got.Text) > 1000 || !strings.Contains(got.Text, "énewé") {
		t.Errorf("one long line: %d bytes, %.500s", len(got.Text), got.Text)
	}
	many := numberedLines(200_000)
	if got := diff(many, strings.ReplaceAll(many, "off", "on")); !got.Truncated || len(got.Text) > maxDiffBytes+longestDiffLine ||
		!strings.Contains(got.Text, "+setting number 0 = on") {
		t.Errorf("every line: %d bytes", len(got.Text))
	}
}

func TestEditsThatEachRewriteTheFileAreLimited(t *testing.T) {
	harness.Slow(t)
	file := []byte(strings.Repeat("a"+strings.Repeat(".", blockBytes-2)+"\n", 32))
	there, back := Edit{Old: "a", New: "b", All: true}, Edit{Old: "b", New: "a", All: true}
	edits := slices.Repeat([]Edit{there, back}, 500)
	_, err := ApplyEdits("f", file, "", edits)
	expectRefusal(t, "all of them", err, "edit_limit", "No edit was made", nil)

	var allowed int
	if _, err := fmt.Sscanf(fault.From(err).Hint, "Send at most %d", &allowed); err != nil {
		t.Fatal(err)
	}
	if _, err := ApplyEdits("f", file, "", edits[:allowed]); err != nil {
		t.Errorf("the %d edits that the hint allows: %v", allowed, err)
	}
}
