package git

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// bench is a repository on main, whose branch "task" is one commit ahead.
type bench struct {
	*harness.Machine
	plumbing    Plumbing
	repo        *Repo
	tip, commit string
}

func (b *bench) sh(script string) string {
	b.T.Helper()
	output := b.Finish(b.Command(harness.Need(b.T, "sh"), "-ec", script))
	if output.Exit != 0 {
		b.T.Fatalf("%s: %s", script, output.Stderr)
	}
	return strings.TrimSpace(output.Stdout)
}

func newBench(t *testing.T, task, user string) *bench {
	b := &bench{Machine: harness.NewMachine(t)}
	t.Setenv("HOME", b.Home)
	b.sh(`git init -q; seq 9 >a; echo b >b; mkdir d; echo c >d/c; ln -s a link; echo '*.log' >.gitignore
		git add .; git commit -qm Start; git switch -qc task; ` + task + `; git add -Af; git commit -qm Task; git switch -q main; ` + user)
	b.tip, b.commit = b.sh("git rev-parse main"), b.sh("git rev-parse task")
	specs := []workspace.Spec{{Alias: "work", Dir: b.Work}}
	set, err := workspace.NewSet(specs, workspace.Rules{})
	harness.Check(t, err)
	view, err := set.View(policy.Caller{Profile: policy.Agent}, "")
	harness.Check(t, err)
	root, err := view.Resolve("")
	harness.Check(t, err)
	opened, err := New(specs).Open(t.Context(), view, root)
	harness.Check(t, err)
	b.plumbing, err = opened.Freeze().Open(t.Context())
	harness.Check(t, err)
	b.repo = b.plumbing.ForLanding(view, b.State)
	return b
}

// state is all that the user could notice.
func (b *bench) state() map[string]string {
	state := map[string]string{"git": b.sh("git rev-parse HEAD; git ls-files -t --stage; ls .git | grep -e lock -e gangway-index || :")}
	dir, err := os.OpenRoot(b.Work)
	harness.Check(b.T, err)
	defer dir.Close()
	harness.Check(b.T, filepath.WalkDir(b.Work, func(abs string, _ fs.DirEntry, err error) error {
		name, _ := workspace.Within(b.Work, abs)
		if name == ".git" {
			return fs.SkipDir
		}
		state[name] = fingerprint(dir, name)
		return err
	}))
	return state
}

func (b *bench) expectState(want map[string]string) {
	b.T.Helper()
	if got := b.state(); !maps.Equal(got, want) {
		b.T.Fatalf("got  %v\nwant %v", got, want)
	}
}

const everyKindOfChange = `echo 10 >>a; chmod +x a; rm b; mkdir -p b/deep; echo x >b/deep/x; rm -r d; echo d >d; rm link; ln -s d link
	echo odd >"$(printf 'caf\303\251 *\n')"; echo '*.bat eol=crlf' >.gitattributes; echo run >go.bat`

const otherWork = `echo s >staged; git add staged; echo more >>staged; echo '*.tmp~' >>.gitignore; echo u >untracked; echo i >x.log`

func TestLandEndsWhereGitWould(t *testing.T) {
	harness.Slow(t)
	for name, c := range map[string]struct{ task, user string }{
		"every kind of change": {everyKindOfChange, otherWork},
		"a split index":        {everyKindOfChange, "git update-index --split-index"},
		"a sparse checkout":    {"echo 10 >>a; echo new >d/c", "git sparse-checkout set none"},
		"deleted by both":      {"rm b", "rm b"},
		"staged already":       {"echo 10 >>a", "echo 10 >>a; git add a"},
		"a touched file":       {"echo 10 >>a", "touch -t 200001010000 a"},
		"empty folders":        {"echo n >new", "mkdir -p new/empty"},
	} {
		t.Run(name, func(t *testing.T) {
			peer := newBench(t, c.task, c.user)
			peer.sh("git merge -q --ff-only task")
			b := newBench(t, c.task, c.user)
			harness.Check(t, b.repo.Land(t.Context(), "main", b.tip, b.commit))
			want := peer.state()
			want["git"] = strings.Replace(want["git"], peer.commit, b.commit, 1)
			b.expectState(want)
		})
	}
}

func TestLandRefusesToOverwrite(t *testing.T) {
	for name, c := range map[string]struct{ task, user, file string }{
		"unstaged":                {"echo 10 >>a", "echo mine >>a", "a"},
		"staged only":             {"echo 10 >>a", "echo mine >>a; git add a; seq 9 >a", "a"},
		"assumed unchanged":       {"echo 10 >>a", "git update-index --assume-unchanged a; echo mine >>a", "a"},
		"skipped":                 {"echo 10 >>a", "git update-index --skip-worktree a; echo mine >>a", "a"},
		"same size and time":      {"rm b", "cp -p b ../b; echo B >b; touch -r ../b b", "b"},
		"a mode":                  {"echo 10 >>a", "chmod +x a", "a"},
		"a deletion":              {"echo 10 >>a", "rm a", "a"},
		"untracked":               {"echo n >new", "echo mine >new", "new"},
		"ignored":                 {"echo n >x.log", "echo mine >x.log", "x.log"},
		"ignored in a folder":     {"rm -r d; echo d >d", "echo mine >d/x.log", "d/x.log"},
		"a file for a folder":     {"mkdir new; echo n >new/n", "echo mine >new", "new"},
		"a link for a folder":     {"echo n >d/n", "mv d ../d; ln -s ../d d", "d"},
		"staged under a new file": {"echo n >new", "mkdir new; echo mine >new/n; git add new; rm -r new", "new/n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "echo 0 >0; "+c.task, c.user)
			before := b.state()
			err := b.repo.Land(t.Context(), "main", b.tip, b.commit)
			if err == nil || !reflect.DeepEqual(fault.From(err).Details, fault.Details{Reason: "would_lose_work", Candidates: []string{c.file}}) {
				t.Fatalf("got %#v", err)
			}
			b.expectState(before)
		})
	}
}

func TestAFileThatCannotBeWrittenUndoesTheRest(t *testing.T) {
	b := newBench(t, "echo 10 >>a; echo task >d/c", ":")
	before := b.state()
	// An open file stops root too.
	writer, err := os.OpenFile(b.Path("d/c"), os.O_WRONLY, 0)
	harness.Check(t, errors.Join(err, os.Chmod(b.Path("d"), 0o555)))
	err = b.repo.Land(t.Context(), "main", b.tip, b.commit)
	harness.Check(t, errors.Join(writer.Close(), os.Chmod(b.Path("d"), 0o755)))
	if err == nil || fault.From(err).SideEffectsStarted {
		t.Fatalf("got %v", err)
	}
	b.expectState(before)
}

// crashAfter does the first steps of a landing, and reports whether there were as many.
func (b *bench) crashAfter(steps int) bool {
	ctx := b.T.Context()
	l := b.repo.newLanding(landingRecord{Branch: "main", From: b.tip, To: b.commit})
	harness.Check(b.T, l.plan(ctx))
	all := l.steps(ctx)
	for _, step := range all[:min(steps, len(all)-1)] {
		harness.Check(b.T, step())
	}
	return steps < len(all)
}

func TestALandingCutShortIsTakenBack(t *testing.T) {
	b := newBench(t, everyKindOfChange, otherWork)
	before := b.state()
	steps := 0
	for ; b.crashAfter(steps); steps++ {
		harness.Check(t, b.repo.Settle(t.Context()))
		b.expectState(before)
	}
	if steps < 10 {
		t.Fatalf("only %d steps", steps)
	}
}

func TestTakingBackSparesNewerWork(t *testing.T) {
	b := newBench(t, "echo 10 >>a; echo task >b; echo n >new; echo task >d/c", ":")
	b.crashAfter(1000)
	b.sh("rm .git/index.lock; echo mine >>a; echo mine >>new; git commit -qm Mine b")
	harness.Check(t, b.repo.Settle(t.Context()))
	if got := b.sh("git status --short; tail -qn1 a new b d/c"); got != "M a\n?? new\nmine\nmine\ntask\nc" {
		t.Fatal(got)
	}
}

func TestCombine(t *testing.T) {
	const driver = `echo '* merge=own filter=own' >.gitattributes; git config merge.own.driver 'touch ../ran'; git config filter.own.clean 'touch ../ran'; git config merge.renormalize true`
	for name, c := range map[string]struct{ user, after, file, want, conflicts string }{
		"a rename":     {"git mv a moved; sed -i.log s/1/one/ moved", ":", "moved", "one 2 3 4 5 6 7 8 nine", "[]"},
		"a conflict":   {"sed -i.log s/9/IX/ a", ":", "a", "1 2 3 4 5 6 7 8 <<<<<<< branch IX ======= nine >>>>>>> task", "[a]"},
		"a union":      {"sed -i.log s/9/IX/ a; echo 'a merge=union' >.gitattributes", ":", "a", "1 2 3 4 5 6 7 8 IX nine", "[]"},
		"own programs": {"sed -i.log s/1/one/ a", driver, "a", "one 2 3 4 5 6 7 8 nine", "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "sed -i.log s/9/nine/ a; rm a.log", c.user+"; git add -A; git commit -qm Mine; "+c.after)
			before := b.state()
			combined, err := b.plumbing.Combine(t.Context(), b.State, b.tip+"^", b.tip, b.commit)
			harness.Check(t, err)
			got := strings.ReplaceAll(b.sh("git cat-file blob "+combined.Tree+":"+c.file), "\n", " ")
			if got != c.want || fmt.Sprint(combined.Conflicts) != c.conflicts || b.Exists("../ran") {
				t.Fatalf("got %q with conflicts %v", got, combined.Conflicts)
			}
			b.expectState(before)
		})
	}
}
