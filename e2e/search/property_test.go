package search_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

var campaign = flag.Uint64("campaign", 1, "run this many times the usual number of seeds")

type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 1))} }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// join strings together from one to most parts.
func (d dice) join(most int, separator string, part func() string) string {
	parts := make([]string, 1+d.IntN(most))
	for i := range parts {
		parts[i] = part()
	}
	return strings.Join(parts, separator)
}

func (d dice) ignorePattern() string {
	segment := func() string {
		if d.IntN(3) > 0 {
			return d.pick("a", "b", "ab", "*", "**", "***", "*.c", "f*", "?", "é", "??")
		}
		// Git 2.39 takes ** after a leading literal for a whole segment, against its own manual.
		return strings.ReplaceAll(d.join(3, "", func() string {
			return d.pick("f", "a", "1", ".c", "?", "*", "[a-f]", "[!a]", "[^f1]", "[]f]", "[f-]", "[z-a]", `[\]a]`, "[a/]", "[",
				"[[:digit:]]", "[[:upper:][:punct:]]", "[![:alpha:]]", "[[:space:]]", "[[:nope:]]", "[[:f]",
				`\#`, `\!`, `\*`, `\ `, `\[`, `\f`, `\`, "#", "{a,b}", " ")
		}), "**", "*?")
	}
	return d.pick("", "", "", "!", "!") + d.pick("", "", "", "/") + d.join(1+d.IntN(4), "/", segment) + d.pick("", "", "", "", "/", "  ")
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	m.Git("init")
	m.Git("config", "core.ignoreCase", "false")
	names := []string{"f", "f1", "fa", "F2", "f.c", "a.c", "1", "#f", "!f", "[f", "]", "-", "{a,b}", "f 1", "fé"}
	if runtime.GOOS != "windows" {
		names = append(names, "f ", "*", `f\`)
	}
	var entries []string
	for _, dir := range []string{"", "a/", "a/a/", "a/b/", "a/b/ab/", "a/b/ab/b/", "b/", "b/é/", "ab/"} {
		for _, name := range names {
			touch(m, dir+name)
			entries = append(entries, dir+name)
		}
		if dir != "" {
			entries = append(entries, path.Clean(dir))
		}
	}
	s := m.Start()
	sources := []string{"../home/.config/git/ignore", ".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"}
	seeds, ignoredInAll := 400**campaign, 0
	for seed := range seeds {
		d, rules := newDice(seed), map[string]string{}
		for _, source := range sources {
			rules[source] = d.pick("", "", "\ufeff") + d.join(3, d.pick("\n", "\r\n"), d.ignorePattern)
			m.Write(source, rules[source])
		}
		check := m.Command(harness.Need(t, "git"), "check-ignore", "--stdin", "-z")
		check.Stdin = strings.NewReader("./" + strings.Join(entries, "\x00./"))
		verdict := m.Finish(check)
		if verdict.Exit > 1 {
			t.Fatal(verdict.Stderr)
		}
		ignored := strings.Split(verdict.Stdout, "\x00")
		ignoredInAll += len(ignored) - 1
		listed := strings.Split(strings.ReplaceAll(s.OK("list_files", args{"depth": 9}).Text, "/\n", "\n"), "\n")
		for _, entry := range entries {
			if byGit := slices.Contains(ignored, "./"+entry); byGit == slices.Contains(listed, entry) {
				t.Fatalf("seed %d: git ignores %q: %v, with %q", seed, entry, byGit, rules)
			}
		}
	}
	if share := float64(ignoredInAll) / float64(int(seeds)*len(entries)); share < 0.1 || share > 0.9 {
		t.Fatalf("%.0f%% of the entries were ignored, which tests little", share*100)
	}
}

func (d dice) word() string {
	return d.pick("foo", "Foo", "FOO", "bar", "foobar", "kiss", "KISS", "\u212aiss", "a", "b_1", "42", "x.y", "(z)", "café", "CAFÉ", "мир", "Мир", "日本", "٣")
}

func (d dice) regex() string {
	atom := func() string {
		if d.IntN(2) == 0 {
			return d.pick("foo", "bar", "kiss", "oo", "café", "мир", `x\.y`, "42", " ", "(foo|мир)", "(?:bar|a)", "(?i:foo)")
		}
		return d.pick(".", `\w`, `\W`, `\d`, `\D`, `\s`, `\S`, "[a-f]", "[^a-z ]", `[\w.]`, `[^\W\d]`, `[[:upper:]\d]`, `\p{Han}`, "(ba)", "o") +
			d.pick("", "", "+", "*", "?", "{2}", "{0,2}")
	}
	return d.join(1+d.IntN(3), "|", func() string {
		return d.pick("", "", "", "^", `\b`) + d.join(4, "", atom) + d.pick("", "", "", "$", `\b`)
	})
}

func TestSearchAgreesWithRipgrep(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	m.Git("init")
	m.Write(".gitignore", "*.log\n")
	d := newDice(0)
	line := func() string { return d.join(6, d.pick(" ", " ", "", "\t", "\u00a0"), d.word) }
	for i := range 45 {
		name := d.join(3, "/", func() string { return d.pick("a", "a.b", "a-b", ".hidden", "Z") }) + fmt.Sprint("/f", i, d.pick(".go", ".txt", ".log"))
		m.Write(name, d.pick("", "", "", "\ufeff")+d.join(12, d.pick("\n", "\n", "\n\n"), line)+d.pick("", "\n"))
	}
	// Enough text that the fast regex engine takes over, and ASCII, so that it gets whole blocks.
	m.Write("a/bulk.txt", strings.Repeat(strings.Repeat("~", 399)+"\n", 200)+strings.Repeat("foo bar 42\nKISS b_1\n\n", 3))
	s := m.Start()

	withHits := 0
	for seed := range 200 * *campaign {
		d := newDice(seed)
		call := args{"query": d.regex(), "regex": true, "case_sensitive": d.IntN(3) > 0, "context_lines": d.IntN(3), "max_results": 1 << 20, "max_bytes": 1 << 20}
		flags := []string{"--no-config", "--hidden", "--glob=!.git", "--sort=path", "--line-number", "--path-separator=/", fmt.Sprint("--context=", call["context_lines"])}
		if seed%4 == 0 {
			call["query"], call["regex"], flags = d.join(2, " ", d.word), false, append(flags, "--fixed-strings")
		}
		if call["case_sensitive"] == false {
			flags = append(flags, "--ignore-case")
		}
		if seed%5 == 0 {
			call["glob"] = d.pick("*.go", "a/**/*.txt", "f?.{go,txt}")
			flags = append(flags, fmt.Sprint("--glob=", call["glob"]))
		}
		peer := m.Finish(m.Command(harness.Need(t, "rg"), append(flags, fmt.Sprint("--regexp=", call["query"]))...))
		if peer.Exit > 1 {
			t.Fatal(peer.Stderr)
		}
		withHits += 1 - peer.Exit
		if difference := firstDifference(s.OK("search_text", call).Text, peer.Stdout); difference != "" {
			t.Fatalf("seed %d, %v: %s", seed, call, difference)
		}
		if seed%3 == 0 {
			paged := maps.Clone(call)
			paged["max_results"], paged["max_bytes"] = 1+d.IntN(40), 500+d.IntN(8000)
			if difference := firstDifference(allPages(s, "search_text", paged), peer.Stdout); difference != "" {
				t.Fatalf("seed %d, %v: %s", seed, paged, difference)
			}
		}
	}
	if withHits < 100 {
		t.Fatalf("only %d queries found anything", withHits)
	}
}
