package edit_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// author makes up files from few enough lines that context repeats, and from
// lines that look like a patch's own.
type author struct{ *rand.Rand }

func (a author) lines(count int) []string {
	odd := []string{"", "}", "-- x", "++ y", "@@ -1 +1 @@", `\ z`, "\té ", "*** End Patch", "```", "- "}
	lines := make([]string, count)
	for i := range lines {
		if lines[i] = fmt.Sprint("line ", a.IntN(30)); a.IntN(3) == 0 {
			lines[i] = odd[a.IntN(len(odd))]
		}
	}
	return lines
}

func (a author) revise(lines []string, changes, mostRemoved int) []string {
	lines = slices.Clone(lines)
	for range changes {
		at := a.IntN(len(lines) + 1)
		lines = slices.Replace(lines, at, min(len(lines), at+a.IntN(mostRemoved+1)), a.lines(a.IntN(4))...)
	}
	return lines
}

func (a author) save(lines []string, ending string) string {
	if len(lines) == 0 || a.IntN(5) == 0 {
		return strings.Join(lines, ending)
	}
	return strings.Join(lines, ending) + ending
}

// git runs in a folder beside the workspace.
func git(m *harness.Machine, dir, input string, args ...string) harness.Output {
	cmd := m.Command(harness.Need(m.T, "git"), args...)
	cmd.Dir, cmd.Stdin = m.Path(dir), strings.NewReader(input)
	return m.Finish(cmd)
}

func TestWholeTreesAgreeWithGitApply(t *testing.T) {
	harness.Slow(t)
	needUnixFiles(t)
	names := []string{"plain", "a/b", "b/with space", "d/é", `quo"te`, "tab\there", "d/e/f", "x b/y"}
	options := [][]string{{"-M"}, {"-C", "-C"}, {"-U1", "--no-renames"}, {"-M", "--no-prefix"}}
	for seed := range uint64(16) {
		a, m := author{rand.New(rand.NewPCG(seed, 1))}, harness.NewMachine(t)
		write := func(name, content string, dirs ...string) {
			for _, dir := range dirs {
				m.Write(dir+"/"+name, content)
			}
		}
		texts := map[string][]string{}
		ending := []string{"\n", "\n", "\r\n"}[seed%3]
		for _, name := range names {
			texts[name] = a.lines(a.IntN(4) * 15)
			write(name, a.save(texts[name], ending), ".", "../theirs", "../repo")
		}
		git(m, "../repo", "", "init")
		git(m, "../repo", "", "add", "-A")
		base := strings.TrimSpace(git(m, "../repo", "", "write-tree").Stdout)
		for _, name := range names {
			fate, revised := a.IntN(7), a.save(a.revise(texts[name], a.IntN(4), 3), ending)
			if fate < 2 {
				harness.Check(t, os.Remove(m.Path("../repo/"+name)))
			} else {
				write(name, revised, "../repo")
			}
			switch fate {
			case 1, 2:
				write("new/"+name, revised, "../repo")
			case 3:
				harness.Check(t, os.Chmod(m.Path("../repo/"+name), 0o755))
			}
		}
		git(m, "../repo", "", "add", "-A")
		option := options[seed%4]
		diff := git(m, "../repo", "", append([]string{"diff", "--cached", base}, option...)...).Stdout
		strip := map[bool]string{true: "-p0", false: "-p1"}[slices.Contains(option, "--no-prefix")]
		if theirs := git(m, "../theirs", diff, "apply", strip); theirs.Exit != 0 {
			t.Fatalf("seed %d: git apply: %s", seed, theirs.Stderr)
		}
		if reply := m.Start().Call("apply_patch", harness.Args{"patch": diff}); reply.IsError {
			t.Fatalf("seed %d: %s\n%s", seed, reply.JSON, diff)
		}
		expectTree(t, m.Work, tree(t, m.Path("../theirs")))
	}
}

// Wherever git finds a place for every hunk in a file that has since changed,
// Gangway finds the same one, or says that there is more than one.
func TestOffsetsAgreeWithGitApply(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	s := m.Start()
	const rounds = 150
	agreed := 0
	for seed := range uint64(rounds) {
		a := author{rand.New(rand.NewPCG(seed, 2))}
		lines := a.lines(80)
		if seed%3 == 0 {
			lines = slices.Concat(lines[:30], lines[:30], lines[60:])
		}
		m.Write("../pair/a/f", strings.Join(lines, "\n")+"\n")
		m.Write("../pair/b/f", a.save(a.revise(lines, 3, 2), "\n"))
		diff := git(m, "../pair", "", "diff", "--no-index", "--no-prefix", "a/f", "b/f").Stdout
		drifted := strings.Join(a.revise(lines, 2, 1), "\n") + "\n"
		m.Write("f", drifted)
		m.Write("../theirs/f", drifted)
		theirs, ours := git(m, "../theirs", diff, "apply"), s.Call("apply_patch", harness.Args{"patch": diff})
		switch {
		case ours.IsError:
			if m.Expect("f", drifted); theirs.Exit == 0 && ours.Error.Details.Reason != "context_ambiguous" {
				t.Fatalf("seed %d: only git applies it: %s\n%s", seed, ours.JSON, diff)
			}
		case theirs.Exit == 0:
			if agreed++; !maps.Equal(tree(t, m.Work), tree(t, m.Path("../theirs"))) {
				t.Fatalf("seed %d: the results differ\n%s", seed, diff)
			}
		case !strings.Contains(diff, "@@ -1,") && !touchesEnd(diff):
			t.Fatalf("seed %d: only Gangway applies it\n%s", seed, diff)
		}
	}
	if t.Logf("%d of %d applied by both", agreed, rounds); agreed < rounds/3 {
		t.Error("too few patches apply for the comparison to mean much")
	}
}

// touchesEnd reports a last hunk with no context after it, which git pins to
// the end of the file, as it pins one at line 1 to the start.
func touchesEnd(diff string) bool {
	body := strings.TrimSuffix(diff, "\n")
	return body[strings.LastIndexByte(body, '\n')+1] != ' '
}

func TestTheShownDiffAppliesWithGit(t *testing.T) {
	m := harness.NewMachine(t)
	s := m.Start()
	for seed := range uint64(40) {
		a := author{rand.New(rand.NewPCG(seed, 3))}
		lines := a.lines(60)
		before, after := a.save(lines, "\n"), a.save(a.revise(lines, 6, 4), "\n")
		m.Write("f", before)
		m.Write("../theirs/f", before)
		diff := s.OK("edit_file", edit("f", before, after)).Field("diff")
		m.Expect("f", after)
		if theirs := git(m, "../theirs", "--- a/f\n+++ b/f\n"+diff, "apply"); theirs.Exit != 0 {
			t.Fatalf("seed %d: %s\n%s", seed, theirs.Stderr, diff)
		}
		m.Expect("../theirs/f", after)
	}
}
