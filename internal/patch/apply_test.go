package patch

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/fault"
)

type memoryFile struct {
	name    string
	exists  bool
	content []byte
}

func (m *memoryFile) Exists() bool         { return m.exists }
func (m *memoryFile) Content() []byte      { return m.content }
func (m *memoryFile) Write(content []byte) { m.exists, m.content = true, content }
func (m *memoryFile) Delete()              { m.exists, m.content = false, nil }
func (m *memoryFile) Inherit(*memoryFile)  {}
func (m *memoryFile) SetExecutable(bool)   {}

func (m *memoryFile) MustExist() error {
	if !m.exists {
		return fault.FromOS(fs.ErrNotExist, m.name)
	}
	return nil
}

type files map[string]string

func (f files) apply(text string) (files, error) {
	parsed, err := Parse(text)
	if err != nil {
		return nil, err
	}
	opened := map[string]*memoryFile{}
	for name, content := range f {
		opened[name] = &memoryFile{name, true, []byte(content)}
	}
	err = Apply(parsed, func(name string, use Use) (*memoryFile, error) {
		if opened[name] == nil {
			opened[name] = &memoryFile{name: name}
		}
		if use == ToCopy {
			return new(*opened[name]), nil
		}
		return opened[name], nil
	})
	result := files{}
	for name, file := range opened {
		if file.exists {
			result[name] = string(file.content)
		}
	}
	return result, err
}

func unified(hunks string) string { return "--- a/f\n+++ b/f\n" + hunks }

func envelope(body string) string { return "*** Begin Patch\n" + body + "*** End Patch" }

func update(hunks string) string { return envelope("*** Update File: f\n" + hunks) }

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

const (
	noNewline = "\\ No newline at end of file\n"
	twoFuncs  = "func a\n\tx\n\ty\nfunc b\n\tx\n\ty\n"
)

var hunkCases = []struct{ name, file, patch, want string }{
	{"offset", "0\n0\na\nb\nc\n", unified("@@ -2,3 +2,3 @@\n a\n-b\n+B\n c\n"), "0\n0\na\nB\nc\n"},
	{"counts too low", "a\nb\nc\n", unified("@@ -1,1 +1,1 @@\n a\n-b\n+B\n+C\n c\n"), "a\nB\nC\nc\n"},
	{"counts too high", "a\nb\nc\nd\n", unified("@@ -9,7 +9,8 @@\n a\n-b\n+B\n\n"), "a\nB\nc\nd\n"},
	{"bare", "a\nb\nc\nd\n", unified("@@\n-a\n+A\n@@ ... @@\n c\n-d"), "A\nb\nc\n"},
	{"bare twins in order", "x\nx\n", unified("@@\n-x\n+1\n@@\n-x\n+2\n"), "1\n2\n"},
	{"trimmed blank context", "a\n\nb\n", unified("@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n"), "a\n\nB\n"},
	{"no context", "}\n}\n}\n", unified("@@ -1,0 +2 @@\n+a\n@@ -2 +3 @@\n-}\n+b\n"), "}\na\nb\n}\n"},
	{"out of order", "a\nb\n", unified("@@ -2 +2 @@\n-b\n+B\n@@ -1 +1 @@\n-a\n+A\n"), "A\nB\n"},
	{"lines like headers", "-- a\nz\n", unified("@@ -1,2 +1,2 @@\n--- a\n+++ b\n z\n"), "++ b\nz\n"},
	{"fenced", "a\n", "Here:\n- one fix\n```diff\n" + unified("@@\n-a\n+b\n") + "```\nDone.", "b\n"},
	{"spaces after the patch", "a\n", unified("@@ -1 +1 @@\n-a\n+b\n   \n"), "b\n"},
	{"CRLF patch", "a\n", crlf(unified("@@ -1 +1,2 @@\n a\n+b\n")), "a\nb\n"},
	{"CRLF file", "p\r\nq\r\n", unified("@@ -1,2 +1,3 @@\n p\n+r\n q\n"), "p\r\nr\r\nq\r\n"},
	{"mixed file", "a\r\nb\nc\r\n", update(" a\n-b\n+B\n c\n+d\n"), "a\r\nB\nc\r\nd\r\n"},
	{"endings changed on purpose", "a\r\n", unified("@@ -1 +1 @@\n-a\r\n+a\n"), "a\n"},
	{"newline added", "a", unified("@@ -1 +1 @@\n-a\n" + noNewline + "+a\n"), "a\n"},
	{"newline removed", "a\r\n", unified("@@ -1 +1 @@\n-a\n+a\n" + noNewline), "a"},
	{"missing newline unmentioned", "a\r\nb", update(" b\n+c\n"), "a\r\nb\r\nc"},
	{"BOM", "\ufeffa\n", update("-a\n+b\n"), "\ufeffb\n"},
	{"BOM from git", "\ufeffa\n", unified("@@ -1 +1 @@\n-\ufeffa\n+\ufeffb\n"), "\ufeffb\n"},
	{"UTF-16", "\xff\xfea\x00\n\x00", update("-a\n+b\n"), "\xff\xfeb\x00\n\x00"},
	{"foreign bytes", "\xe8\r\ncaf\xe9 1\r\n", update(" \ufffd\n-caf\ufffd 1\n+caf\ufffd 2\n"), "\xe8\r\ncaf\xe9 2\r\n"},
	{"anchor", twoFuncs, update("@@ func a\n-\tx\n+\tz\n"), "func a\n\tz\n\ty\nfunc b\n\tx\n\ty\n"},
	{"nested anchors", twoFuncs, update("@@ func b\n@@ x\n-\ty\n"), "func a\n\tx\n\ty\nfunc b\n\tx\n"},
	{"anchor repeated", twoFuncs, update("@@ func b\n func b\n-\tx\n@@ func b\n-\ty\n"), "func a\n\tx\n\ty\nfunc b\n"},
	{"End of File", "x\nx\n", update("@@\n-x\n+y\n*** End of File\n\n"), "x\ny\n"},
	{"append", "a\n", update("@@\n+b\n"), "a\nb\n"},
	{"trailing space in context", "a \nb\n", update("\n@@\n a\n-b\n\n"), "a \n"},
	{"context like a marker", "*** End Patch\na\n", update(" *** End Patch\n-a\n"), "*** End Patch\n"},
	{"heredoc", "a\n", crlf("apply_patch <<'EOF'\n" + update("-a\n+b\n") + "\nEOF\n"), "b\n"},
}

func TestHunks(t *testing.T) {
	for _, c := range hunkCases {
		if got, err := (files{"f": c.file}).apply(c.patch); err != nil || got["f"] != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestFileActions(t *testing.T) {
	const change = "@@ -1 +1 @@\n-1\n+2\n"
	commit := "From " + strings.Repeat("a", 40) + " Mon Sep 17 00:00:00 2001\nSubject: x\n\n- why\n---\n f | 2 +-\n\n"
	for _, c := range []struct {
		name, patch   string
		before, after files
	}{
		{"no prefix", "diff --git src/f src/f\n--- src/f\n+++ src/f\n" + change, files{"src/f": "1\n"}, files{"src/f": "2\n"}},
		{"a folder called a", "--- a/f\n+++ a/f\n" + change, files{"a/f": "1\n"}, files{"a/f": "2\n"}},
		{"other prefixes", "diff --git i/f w/f\n--- i/f\n+++ w/f\n" + change, files{"f": "1\n"}, files{"f": "2\n"}},
		{"backup name", "--- f.orig\t2026-01-01\n+++ f\t2026-01-02\n" + change, files{"f": "1\n"}, files{"f": "2\n"}},
		{"created in a folder called b", "diff --git b/f b/f\nnew file mode 100644\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+1\n", nil, files{"b/f": "1\n"}},
		{"plain create and delete", "--- /dev/null\n+++ b/n\n@@\n+1\n--- a/f\n+++ /dev/null\n@@\n-1\n", files{"f": "1\n"}, files{"n": "1\n"}},
		{"diff -N", "--- old/n\t1970-01-01 00:00:00\n+++ new/n\t2026-01-01\n@@ -0,0 +1 @@\n+1\n" +
			"diff -Nu old/f new/f\n--- old/f\t2026-01-01\n+++ new/f\t1970-01-01 00:00:00\n@@ -1 +0,0 @@\n-1\n", files{"f": "1\n"}, files{"n": "1\n"}},
		{"swap", "diff --git a/x b/y\nrename from x\nrename to y\ndiff --git a/y b/x\nrename from y\nrename to x\n", files{"x": "\x00", "y": "2"}, files{"x": "2", "y": "\x00"}},
		{"series", commit + unified(change) + "-- \n2.39\n\n" + commit + "diff --git a/f b/g\ncopy from f\ncopy to g\n-- \n2.39\n", files{"f": "1\n"}, files{"f": "2\n", "g": "2\n"}},
		{"envelope", envelope("*** Add File: d/n\n+1\n\n+2\n\n*** Add File: empty\n*** Delete File: x\n*** Update File: f\n*** Move to: x\n@@\n-1\n+2\n*** Update File: x\n-2\n+3\n"),
			files{"f": "1\n", "x": "old"}, files{"d/n": "1\n\n2\n", "empty": "", "x": "3\n"}},
		{"move alone", envelope("*** Update File: f\n*** Move to: g\n\n"), files{"f": "1"}, files{"g": "1"}},
	} {
		if got, err := c.before.apply(c.patch); err != nil || !maps.Equal(got, c.after) {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
	}
}

var refusedPatches = []struct {
	name, file, patch, reason, words string
	lines                            []int
}{
	{"wrong context", "a\nsecret\n", unified("@@\n-a\n+A\n@@\n secret\n-c\n"), "context_not_found", `Hunk 2 of "f" does not match the file: line 2`, nil},
	{"bare and twice", twoFuncs, unified("@@\n-\tx\n"), "context_ambiguous", "Hunk 1", []int{2, 5}},
	{"anchor twice", twoFuncs, update("@@ x\n-\ty\n"), "context_ambiguous", "Hunk 1", []int{3, 6}},
	{"equally near", "0\na\nb\n0\n0\na\nb\n", unified("@@ -4,2 +4,1 @@\n-a\n b\n"), "context_ambiguous", "Hunk 1", []int{2, 6}},
	{"made-up numbers", twoFuncs, unified("@@ -40,7 +40,7 @@\n-\tx\n \ty\n"), "context_ambiguous", "Hunk 1", []int{2, 5}},
	{"insertion with no place", twoFuncs, update("@@ func a\n+z\n"), "context_ambiguous", "only adds", nil},
	{"insertion after a hunk of context", twoFuncs, update(" func a\n@@\n+z\n"), "context_ambiguous", "only adds", nil},
	{"insertion past the end", "a\n", unified("@@ -7,0 +8 @@\n+z\n"), "context_ambiguous", "only adds", nil},
	{"spaces for tabs", twoFuncs, update(" func b\n-    x\n"), "context_not_found", "whitespace", []int{4}},
	{"unknown anchor", twoFuncs, update("@@ func c\n-\tx\n"), "context_not_found", "@@ line", nil},
	{"order", "a\nb\n", update("-b\n@@\n-a\n"), "context_not_found", "above", []int{1}},
	{"not the end", "a\nb\n", update("-a\n*** End of File\n"), "context_not_found", "end of the file", []int{1}},
	{"appended already", "a\nb\n", unified("@@ -1 +1,2 @@\n a\n+b\n"), "context_not_found", "already", nil},
	{"prepended already", "a\nb\n", unified("@@ -1 +1,2 @@\n+a\n b\n"), "context_not_found", "already", nil},
	{"overlap", "a\nb\n", unified("@@ -1,2 +1 @@\n-a\n b\n@@ -2 +1,0 @@\n-b\n"), "hunks_overlap", "Hunk 2", []int{2}},
	{"deletes less", "a\nb\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "context_not_found", "holds more", nil},
	{"no longer empty", "a", "diff --git a/f b/f\ndeleted file mode 100644\nindex e69de29..0000000\n", "context_not_found", "holds more", nil},
	{"exists", "a", envelope("*** Add File: f\n+b\n"), "already_exists", `"f"`, nil},
	{"foreign byte lost", "a\xe9b\n", update("-a\ufffdb\n+c\ufffdd\n"), "foreign_bytes", "Hunk 1", nil},
	{"CR file", "a\rb\r", update("-a\n"), "context_not_found", "lone CR", nil},
	{"CR patch", "a\n", strings.ReplaceAll(update("-a\n"), "\n", "\r"), "invalid_patch", "lone CR", nil},
	{"empty file", "", update("-a\n"), "context_not_found", "is empty", nil},
	{"binary file", "a\n\x00", update("-a\n"), "binary_file", "NUL", nil},
	{"binary patch", "", "diff --git a/f b/f\nindex 1..2 100644\nGIT binary patch\nliteral 1\n", "unsupported_patch", "binary", nil},
	{"binary notice", "a\n", "Binary files x and y differ\n" + unified("@@\n-a\n"), "unsupported_patch", "binary", nil},
	{"link", "", "diff --git a/l b/l\nnew file mode 120000\n", "unsupported_patch", "link", nil},
	{"submodule", "", "diff --git a/s b/s\nindex 1..2 160000\n", "unsupported_patch", "submodule", nil},
	{"merge", "", "diff --cc f\n", "unsupported_patch", "merge", nil},
	{"prose", "", "hello", "invalid_patch", "no file", nil},
	{"no header", "a\n", "@@ -1 +1 @@\n-a\n+b\n", "invalid_patch", "Line 1", nil},
	{"lost space", "a\nb\nc\n", unified("@@\n-a\nb\n-c\n"), "invalid_patch", "Line 5", nil},
	{"lost space after the count", "a\nb\nc\n", unified("@@ -1 +0,0 @@\n-a\nb\n-c\n"), "invalid_patch", "Line 6", nil},
	{"cut short", "a\n", "*** Begin Patch\n*** Update File: f\n-a\n", "invalid_patch", "cut short", nil},
	{"after the end", "a\n", update("-a\n") + "\n*** Delete File: f\n", "invalid_patch", "Line 5", nil},
	{"empty update", "a\n", update(""), "invalid_patch", "hunk", nil},
}

func TestRefusedPatches(t *testing.T) {
	for _, c := range refusedPatches {
		_, err := files{"f": c.file}.apply(c.patch)
		expectRefusal(t, c.name, err, c.reason, c.words, c.lines)
	}
}

func TestPlacingHunksComparesFewLines(t *testing.T) {
	const lines = 50_000
	var bare, shifted strings.Builder
	for i := 0; i < lines; i += 10 {
		fmt.Fprintf(&bare, "@@\n-setting number %d = off\n", i)
		fmt.Fprintf(&shifted, "@@ -%d +1,0 @@\n-setting number %d = off\n", i+lines/2, i)
	}
	nearlyAlike := strings.Repeat(strings.Repeat("x\n", 999)+"y\n", lines/1000) + strings.Repeat("x\n", 1000)
	for name, c := range map[string][2]string{
		"bare":       {numberedLines(lines), bare.String()},
		"shifted":    {numberedLines(lines), shifted.String()},
		"repetitive": {nearlyAlike, "@@\n" + strings.Repeat("-x\n", 1000)},
	} {
		parsed, err := Parse(unified(c[1]))
		if err != nil {
			t.Fatal(err)
		}
		s := newSource(c[0], parsed.Files[0].hunks)
		allowed := s.comparisonsLeft
		if _, err := locate("f", s); err != nil || allowed-s.comparisonsLeft > 4*lines {
			t.Errorf("%s: %d comparisons, %v", name, allowed-s.comparisonsLeft, err)
		}
	}
}

func TestSearchOfARepetitiveFileIsLimited(t *testing.T) {
	harness.Slow(t)
	const hunks, hunkLines, apart = 400, 64, 500
	random := rand.New(rand.NewPCG(1, 1))
	lines := make([]string, hunks*apart)
	for i := range lines {
		lines[i] = fmt.Sprintln(random.IntN(2))
	}
	offBy := func(shift int) error {
		var text strings.Builder
		for at := 0; at < len(lines); at += apart {
			fmt.Fprintf(&text, "@@ -%d,%d +1,0 @@\n-%s", at+1+shift, hunkLines, strings.Join(lines[at:at+hunkLines], "-"))
		}
		_, err := files{"f": strings.Join(lines, "")}.apply(unified(text.String()))
		return err
	}
	expectRefusal(t, "wrong line numbers", offBy(1), "patch_limit", "too repetitive", nil)
	if err := offBy(0); err != nil {
		t.Errorf("exact line numbers, as the hint asks: %v", err)
	}
}

func TestComingBackToAFileIsLimited(t *testing.T) {
	harness.Slow(t)
	const size = 1 << 20
	file := files{"f": "a\n" + strings.Repeat("x", size-2)}
	section := unified("@@ -1 +1 @@\n-a\n+a\n")
	if _, err := file.apply(strings.Repeat(section, 3)); err != nil {
		t.Error(err)
	}
	_, err := file.apply(strings.Repeat(section, maxRereadBytes/size+2))
	expectRefusal(t, "one too many", err, "patch_limit", "too often", nil)
}

func FuzzPatch(f *testing.F) {
	for _, c := range hunkCases {
		f.Add(c.file, c.patch)
	}
	for _, c := range refusedPatches {
		f.Add(c.file, c.patch)
	}
	f.Fuzz(func(t *testing.T, file, text string) {
		if _, err := (files{"f": file}).apply(text); err != nil && (fault.From(err).Code == fault.Internal || fault.From(err).Hint == "") {
			t.Fatalf("an error with no code or hint: %v", err)
		}
	})
}

// FuzzEdit also checks that the shown diff is a patch for the same change.
func FuzzEdit(f *testing.F) {
	f.Add("a\nb\nc\n", "b\n", "x\ny")
	f.Add("a\r\n\xe9\n", "\n\ufffd", "\ufffd\n")
	f.Fuzz(func(t *testing.T, file, old, replacement string) {
		got, err := ApplyEdits("f", []byte(file), "", every(old, replacement))
		all := file + " " + old + " " + replacement + " " + string(got.Content)
		if err != nil || all != shown(all) || strings.ContainsAny(all, "\r\ufeff") {
			return
		}
		if want := strings.ReplaceAll(file, old, replacement); string(got.Content) != want {
			t.Fatalf("got %q, want %q", got.Content, want)
		}
		if got.Diff.Truncated || got.Diff.Text == "" {
			return
		}
		if patched, err := (files{"f": file}).apply(unified(got.Diff.Text)); err != nil || patched["f"] != string(got.Content) {
			t.Fatalf("the diff %q gives %q, %v", got.Diff.Text, patched, err)
		}
	})
}
