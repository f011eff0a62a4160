package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gangway/e2e/harness"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// tree is a workspace with a Memory that learns only when told to.
type tree struct {
	*testing.T
	dir    string
	set    *workspace.Set
	memory *Memory
}

func treeIn(t *testing.T, parent string) *tree {
	t.Helper()
	dir := filepath.Join(workspace.RealPath(parent), "tree")
	harness.Check(t, os.Mkdir(dir, 0o755))
	set, err := workspace.NewSet([]workspace.Spec{{Alias: "tree", Dir: dir}}, workspace.Rules{Secrets: policy.SecretPatterns()})
	harness.Check(t, err)
	return &tree{T: t, dir: dir, set: set, memory: &Memory{budget: memoryBudget, delay: time.Hour, period: time.Hour}}
}

func newTree(t *testing.T) *tree {
	t.Helper()
	tr := treeIn(t, t.TempDir())
	handle, err := openHandle(tr.scope(policy.Full).Root)
	harness.Check(t, err)
	defer handle.close()
	if !handle.stampsTell() {
		harness.Lacking(t, "TMPDIR is not on ext4, XFS, Btrfs or F2FS")
	}
	return tr
}

func (t *tree) path(name string) string { return filepath.Join(t.dir, name) }

func (t *tree) write(name, text string) {
	harness.Check(t, os.MkdirAll(filepath.Dir(t.path(name)), 0o755))
	harness.Check(t, os.WriteFile(t.path(name), []byte(text), 0o644))
}

func (t *tree) scope(profile policy.Profile) Scope {
	view, err := t.set.View(policy.Caller{Account: policy.LocalAccount, Profile: profile}, "")
	harness.Check(t, err)
	root, err := view.Resolve("")
	harness.Check(t, err)
	return Scope{View: view, Root: root, Memory: t.memory}
}

// learn first waits for the stamps of all that was written to settle.
func (t *tree) learn(profile policy.Profile) {
	for written := time.Now().UnixNano(); fileClock() <= written; {
		time.Sleep(time.Millisecond)
	}
	harness.Check(t, t.memory.Learn(t.Context(), t.scope(profile)))
}

// answer is all that a search and a listing tell the caller.
func (t *tree) answer(scope Scope, query Query) string {
	var out strings.Builder
	query.MaxHits, query.MaxBytes = 1<<30, 1<<30
	skipped, err := Find(t.Context(), scope, query, func(name string, lines []Line) error {
		for _, line := range lines {
			fmt.Fprintf(&out, "%s:%d:%s\n", name, line.Number, line.Text)
		}
		return nil
	})
	harness.Check(t, err)
	listed, err := Walk(t.Context(), scope, func(entry Entry) error {
		fmt.Fprintln(&out, entry.Name, entry.Type)
		return nil
	})
	harness.Check(t, err)
	return fmt.Sprint(out.String(), skipped, listed)
}

// agree returns the answer of a fresh scan, and fails unless memory gives the same.
func (t *tree) agree(scope Scope, query Query) string {
	t.Helper()
	got := t.answer(scope, query)
	scope.Memory = nil
	want := t.answer(scope, query)
	if got != want {
		t.Fatalf("%+v from memory:\n%s\nand by a fresh scan:\n%s", query, got, want)
	}
	return want
}

// ruledOut lists the files whose summaries, true or not, say that they have no match.
func (t *tree) ruledOut(query Query) (names []string) {
	m, err := newMatcher(query)
	harness.Check(t, err)
	w := &walker{Scope: t.scope(policy.Full), purpose: toSearch, visit: func(entry Entry) error {
		if entry.summary().rulesOut(m.demand) {
			names = append(names, entry.Name)
		}
		return nil
	}}
	harness.Check(t, w.run(t.Context()))
	return names
}

// mapped maps a file for writing, and closes it.
func (t *tree) mapped(path string) []byte {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	harness.Check(t, err)
	defer file.Close()
	text, err := unix.Mmap(int(file.Fd()), 0, wordBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	harness.Check(t, err)
	return text
}

const wordBytes = 12

func literal(text string) Query { return Query{Text: text, CaseSensitive: true} }

// outsider changes a tree behind its Memory's back. Every file is one word and some padding.
type outsider struct {
	*tree
	*rand.Rand
}

func (o *outsider) word() string {
	word := make([]byte, wordBytes)
	for i := range word {
		word[i] = 'a' + byte(o.IntN(26))
	}
	return string(word)
}

func (o *outsider) folder() string { return fmt.Sprint("d", o.IntN(3)) }

func (o *outsider) file() string { return fmt.Sprint(o.folder(), "/f", o.IntN(4)) }

func padded(word string) string { return word + strings.Repeat("\n", 400) }

// existing is the path of a file that is there.
func (o *outsider) existing() string {
	name := o.file()
	if _, err := os.Stat(o.path(name)); err != nil {
		o.write(name, padded(o.word()))
	}
	return o.path(name)
}

func (o *outsider) keepingTime(path string, change func()) {
	before, err := os.Stat(path)
	harness.Check(o, err)
	change()
	harness.Check(o, os.Chtimes(path, before.ModTime(), before.ModTime()))
}

func (o *outsider) overwrite(path, word string) {
	o.keepingTime(path, func() { harness.Check(o, os.WriteFile(path, []byte(padded(word)), 0o644)) })
}

// edit brings a word into the tree. Those that trap leave a summary that denies it.
type edit struct {
	name  string
	traps bool
	apply func(word string)
}

func (o *outsider) edits() []edit {
	aside := func() string { return o.path("../" + o.word()) }
	return []edit{
		{"the same size and time", true, func(word string) { o.overwrite(o.existing(), word) }},
		{"a hard link from outside", true, func(word string) {
			link := aside()
			harness.Check(o, os.Link(o.existing(), link))
			o.learn(policy.Full)
			o.overwrite(link, word)
		}},
		{"a new mapping", true, func(word string) {
			text := o.mapped(o.existing())
			copy(text, word+string(text[:1])) // The read comes first, which on tmpfs would hide the write.
			harness.Check(o, unix.Munmap(text))
		}},
		{"a mapping that is dirty already", false, func(word string) {
			text := o.mapped(o.existing())
			copy(text, o.word())
			o.learn(policy.Full)
			copy(text, word)
			harness.Check(o, unix.Munmap(text))
		}},
		{"a file moved over another", true, func(word string) {
			from, to := aside(), o.existing()
			harness.Check(o, os.WriteFile(from, []byte(padded(word)), 0o644))
			o.keepingTime(to, func() { harness.Check(o, os.Rename(from, to)) })
		}},
		{"a binary file that becomes text", true, func(word string) {
			path := o.existing()
			o.overwrite(path, "\x00"+word[1:])
			o.learn(policy.Full)
			o.overwrite(path, word)
		}},
		{"a new file, and the folder's time put back", false, func(word string) {
			dir := filepath.Dir(o.existing())
			o.keepingTime(dir, func() { harness.Check(o, os.WriteFile(filepath.Join(dir, "n"+word[:1]), []byte(word), 0o644)) })
		}},
		{"folders that change places", false, func(word string) {
			path, other := o.existing(), o.existing()
			o.overwrite(path, word)
			harness.Check(o, unix.Renameat2(unix.AT_FDCWD, filepath.Dir(path), unix.AT_FDCWD, filepath.Dir(other), unix.RENAME_EXCHANGE))
		}},
		{"a folder made anew", false, func(word string) {
			name := o.file()
			harness.Check(o, os.RemoveAll(o.path(filepath.Dir(name))))
			o.write(name, padded(word))
		}},
		{"a folder moved into another", false, func(word string) {
			path, into := o.existing(), filepath.Dir(o.existing())
			if o.overwrite(path, word); into != filepath.Dir(path) {
				harness.Check(o, os.Rename(filepath.Dir(path), filepath.Join(into, word)))
			}
		}},
		{"an ignore file", false, func(word string) {
			sources := []string{".gitignore", ".git/info/exclude", "../.ignore", "../config/git/ignore", o.folder() + "/.rgignore"}
			o.write(sources[o.IntN(len(sources))], []string{"f0", "f1", "!*", "d2", "##"}[o.IntN(5)])
			o.overwrite(o.existing(), word)
		}},
		{"a secret", false, func(word string) { o.write(o.folder()+"/.env", padded(word)) }},
	}
}

func (o *outsider) query(word string) Query {
	return []Query{
		literal(word),
		{Text: strings.ToUpper(word[2:])},
		{Text: `^\w` + word[1:6] + "." + word[7:], Regex: true, CaseSensitive: true},
		{Text: "(" + o.word() + "|" + word + ")+$", Regex: true},
	}[o.IntN(4)]
}

func TestMemoryAgreesWithAFreshScan(t *testing.T) {
	harness.Slow(t)
	trapped, spared := map[string]int{}, 0
	for seed := range uint64(4) {
		o := &outsider{tree: newTree(t), Rand: rand.New(rand.NewPCG(seed, 2))}
		t.Setenv("HOME", o.path("../home"))
		t.Setenv("XDG_CONFIG_HOME", o.path("../config"))
		t.Setenv("GIT_CONFIG_GLOBAL", "")
		o.write(".git/info/exclude", "")
		edits := o.edits()
		for range 80 {
			edit, word := edits[o.IntN(len(edits))], o.word()
			edit.apply(word)
			query, profile := o.query(word), []policy.Profile{policy.Full, policy.Edit}[o.IntN(2)]
			t.Logf("seed %d: %s", seed, edit.name)
			answer := o.agree(o.scope(profile), query)
			for _, name := range o.ruledOut(query) {
				if spared++; strings.Contains(answer, name+":1:") {
					trapped[edit.name]++
				}
			}
			if o.IntN(3) > 0 {
				o.learn(profile)
			}
		}
	}
	for _, edit := range new(outsider).edits() {
		if edit.traps && trapped[edit.name] < 3 || spared < 1000 {
			t.Fatalf("this tests little: %d files were ruled out, and wrongly so after %v", spared, trapped)
		}
	}
}

func TestSummariesNeverDenyAMatch(t *testing.T) {
	tr := newTree(t)
	filler := strings.Repeat("-", 2000) + "\n"
	for name, text := range map[string]string{
		"kelvin": "\u212ai\u017f\u017fing", "cyrillic": "Привет, мир", "sigma": "ΟΔΌΣ", "invalid": "caf\xe9 noir", "crlf": "one\r\ntwo words\r\n", "digits": "one٣two",
	} {
		tr.write(name, filler+text)
	}
	tr.write("utf16", "\xff\xfe"+strings.Join(strings.Split(filler+"wide text", ""), "\x00")+"\x00")
	tr.write("empty", "")
	for shift := range 8 {
		tr.write(fmt.Sprint("cut", shift), strings.Repeat("\n", headBytes-shift)+"日本語")
	}
	tr.learn(policy.Full)
	for want, query := range map[string]Query{
		"kelvin": {Text: "kissing"}, "cyrillic": {Text: "пРИВЕТ"}, "sigma": {Text: "οδός"}, "utf16": literal("wide text"), "cut1": literal("日本語"),
		"invalid": {Text: "caf\ufffd noir", Regex: true}, "crlf": {Text: "(absent)?two(absent){0,2} (words|x)$", Regex: true},
		"digits": {Text: `one[^\D1-9]two`, Regex: true, CaseSensitive: true},
	} {
		if len(tr.ruledOut(query)) == 0 {
			t.Errorf("%+v rules nothing out", query)
		}
		if answer := tr.agree(tr.scope(policy.Full), query); !strings.Contains(answer, want+":") {
			t.Errorf("%+v: %s", query, answer)
		}
	}
	for r := range rune(len(upperASCII)) {
		if rune(upperASCII[r]) != foldCase(r) {
			t.Errorf("%q is folded in two ways", r)
		}
	}
}

func TestAStampSettlesAfterItsTick(t *testing.T) {
	const second = int64(time.Second)
	for _, c := range []struct {
		changed, now int64
		want         bool
	}{
		{5*second + 7, 5*second + 7, false}, {5*second + 7, 5*second + 8, true}, {5*second + 7, 4 * second, false},
		{5 * second, 6*second - 1, false}, {5 * second, 6 * second, true},
	} {
		if got := (stamp{changed: c.changed}).settledAt(c.now); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestLearningReadsOnlyWhatTheCallerMay(t *testing.T) {
	tr := newTree(t)
	tr.write(".env", padded("secret"))
	tr.write("plain", padded("public"))
	tr.learn(policy.Edit)
	if got := tr.ruledOut(literal("something else")); !slices.Equal(got, []string{"plain"}) {
		t.Fatalf("there are summaries of %q", got)
	}
}

func TestATreeBeyondTheBudgetIsPartlyRemembered(t *testing.T) {
	tr := newTree(t)
	tr.memory.budget = 8 << 10
	for i := range 100 {
		tr.write(fmt.Sprintf("d%d/f%d", i%10, i), padded(fmt.Sprint("number ", i)))
	}
	tr.learn(policy.Full)
	if known := len(tr.ruledOut(literal("something else"))); known == 0 || known > 80 || tr.memory.bytes > tr.memory.budget {
		t.Fatalf("%d summaries take %d bytes", known, tr.memory.bytes)
	}
	if answer := tr.agree(tr.scope(policy.Full), literal("number 9")); strings.Count(answer, ":1:") != 11 {
		t.Fatal(answer)
	}
	if tr.memory.next != nil {
		t.Fatal("a full memory went on learning")
	}
}

func TestIdleFoldersAreForgotten(t *testing.T) {
	tr := newTree(t)
	tr.write("busy/f", padded("one"))
	tr.write("idle/f", padded("two"))
	tr.learn(policy.Full)
	tr.memory.sweep()
	busy := tr.scope(policy.Full)
	busy.Root = busy.Root.Child("busy")
	tr.agree(busy, literal("one"))
	tr.memory.sweep()
	if got := tr.ruledOut(literal("something else")); !slices.Equal(got, []string{"busy/f"}) {
		t.Fatalf("there are summaries of %q", got)
	}

	m := &Memory{budget: memoryBudget, period: time.Millisecond}
	harness.Check(t, m.Learn(t.Context(), busy))
	harness.Eventually(t, "all is forgotten, and no timer is left", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.folders == nil && m.bytes == 0 && !m.sweepDue
	})
}

func TestNothingIsRememberedOnTmpfs(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "gangway-test-")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(dir)) })
	tr := treeIn(t, dir)
	tr.write("f", padded("some old text"))
	tr.learn(policy.Full)
	text := tr.mapped(tr.path("f"))
	copy(text, "new"+string(text[:1]))
	harness.Check(t, unix.Munmap(text))
	if answer := tr.agree(tr.scope(policy.Full), literal("news")); !strings.HasPrefix(answer, "f:1:") || tr.memory.bytes > 0 || tr.memory.next != nil {
		t.Fatalf("%s, with %d bytes remembered", answer, tr.memory.bytes)
	}
}

func TestAWalkThatStopsReadsLittleAhead(t *testing.T) {
	tr := newTree(t)
	for i := range 600 {
		harness.Check(t, os.MkdirAll(tr.path(fmt.Sprintf("d%d/e%d", i%30, i)), 0o755))
	}
	// A walk that learns leaves a trace of each folder that it has read.
	w := &walker{Scope: tr.scope(policy.Full), purpose: toLearn, visit: func(Entry) error { return fs.SkipAll }}
	harness.Check(t, w.run(t.Context()))
	if read := len(tr.memory.folders); read < 2 || read > 3*maxAhead {
		t.Fatalf("%d folders were read", read)
	}
}

func TestASlowPatternEndsAtTheDeadline(t *testing.T) {
	tr := newTree(t)
	// The line fits in the buffer, and would take an hour.
	tr.write("slow", string(bytes.Repeat([]byte("ab"), bufferBytes/2-1))+"\n")
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	query := Query{Text: strings.Repeat("[ab]{1000}", 200) + "[cd]", Regex: true, MaxHits: 1, MaxBytes: 1 << 10}
	_, err := Find(ctx, tr.scope(policy.Full), query, func(string, []Line) error { return errors.New("the file was reported as searched") })
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}
