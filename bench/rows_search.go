//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"gangway/internal/policy"
	"gangway/internal/search"
	"gangway/internal/workspace"
)

// treeQuery is a call that goes through the whole tree, and ripgrep's way to say it.
type treeQuery struct {
	tool      string
	arguments object
	flags     []string
}

func literalSearch(text string) treeQuery {
	return treeQuery{"search_text", object{"query": text}, []string{"-nF", text}}
}

func caseBlindSearch(text string) treeQuery {
	return treeQuery{"search_text", object{"query": text, "case_sensitive": false}, []string{"-niF", text}}
}

func regexSearch(pattern string) treeQuery {
	return treeQuery{"search_text", object{"query": pattern, "regex": true}, []string{"-n", pattern}}
}

func measureSearch(l *lab) (rows []row, err error) {
	tree, err := l.tree()
	if err != nil {
		return nil, err
	}
	for _, first := range []struct {
		kind  string
		query treeQuery
	}{
		{"literal", literalSearch("ErrUnexpectedEOF")},
		{"case-blind", caseBlindSearch("deadline exceeded")},
		{"regex", regexSearch(`func \(\w+ \*\w+\) Close\(`)},
	} {
		r, err := l.firstCalls("First search, "+first.kind, 1.25, tree, first.query)
		if err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	later, err := l.laterSearches(tree)
	if err != nil {
		return nil, err
	}
	summary, err := summaryShare(tree)
	return append(append(rows, later...), summary), err
}

// firstCalls sends each call to a new server.
func (l *lab) firstCalls(work string, limit float64, tree string, q treeQuery) (row, error) {
	var want []string
	r := row{work: work, peer: ripgrep, unit: ms, limit: limit}
	err := r.compare(l.rounds,
		func() (sample, error) { return l.askNewServer(tree, q, want) },
		func() (took sample, err error) {
			want, took, err = l.askRipgrep(tree, q)
			return took, err
		})
	r.work += fmt.Sprintf(" (%d results)", len(want))
	return r, err
}

// laterSearches asks one server for a new name each time.
func (l *lab) laterSearches(tree string) (rows []row, err error) {
	newName, err := l.functionNames(tree)
	if err != nil {
		return nil, err
	}
	s, err := l.serverThatHasSearched(tree)
	if err != nil {
		return nil, err
	}
	for _, later := range []struct {
		kind  string
		query func(name string) treeQuery
	}{
		{"literal", literalSearch},
		{"case-blind", func(name string) treeQuery { return caseBlindSearch(strings.ToLower(name)) }},
		{"regex", func(name string) treeQuery { return regexSearch(`func (\(.+\) )?` + name + `\(`) }},
	} {
		var q treeQuery
		var want []string
		r := row{work: "Later searches for new words, " + later.kind, peer: ripgrep, unit: ms, limit: 0.5}
		err := r.compare(l.rounds,
			func() (sample, error) { return q.ask(s, want) },
			func() (took sample, err error) {
				q = later.query(newName())
				want, took, err = l.askRipgrep(tree, q)
				return took, err
			})
		if err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// functionNames deals out the names of the tree's functions, in a shuffled order that is the same in every run.
func (l *lab) functionNames(tree string) (func() string, error) {
	text, err := output(l.command(tree, "rg", "--glob=*.go", "--no-filename", "--only-matching", "--replace=$1", `^func (\w{6,})\(`))
	names := slices.Compact(sortedLines(text))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	dealt := 0
	return func() string {
		dealt++
		return names[dealt%len(names)]
	}, err
}

// serverThatHasSearched returns once the server has finished what it does after a first search.
func (l *lab) serverThatHasSearched(tree string) (*server, error) {
	s, err := l.gangway(tree)
	if err == nil {
		_, _, err = s.call("search_text", object{"query": "package", "max_results": 1})
	}
	for began := time.Now(); err == nil; {
		before := s.cpuTime()
		if time.Sleep(time.Second); s.cpuTime()-before < 10*time.Millisecond {
			break
		}
		if time.Since(began) > patience {
			err = errors.New("the server did not come to rest after a search")
		}
	}
	return s, err
}

// summaryShare weighs the summary on this process's heap, rather than taking its own word.
func summaryShare(tree string) (row, error) {
	r := row{work: "The search summary, as a share of the text", unit: "%", limit: 15}
	set, err := workspace.NewSet([]workspace.Spec{{Alias: "tree", Dir: tree}}, workspace.Rules{})
	if err != nil {
		return r, err
	}
	var scope search.Scope
	if scope.View, err = set.View(policy.Caller{Account: policy.LocalAccount, Profile: policy.Full}, ""); err != nil {
		return r, err
	}
	if scope.Root, err = scope.View.Resolve(""); err != nil {
		return r, err
	}
	text, err := textBytes(tree)
	memory, before := search.NewMemory(), liveHeap()
	err = errors.Join(err, memory.Learn(context.Background(), scope))
	size := liveHeap() - before
	runtime.KeepAlive(memory)
	r.work += fmt.Sprintf(" (%s of %s MiB)", rounded(size/(1<<20), 2), rounded(text/(1<<20), 3))
	r.ours = []sample{{value: 100 * size / text}}
	return r, err
}

func liveHeap() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// textBytes adds up the files that have no NUL.
func textBytes(tree string) (total float64, err error) {
	files := os.DirFS(tree)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if bytes.IndexByte(content, 0) < 0 {
			total += float64(len(content))
		}
		return err
	})
	return total, err
}

func (l *lab) askRipgrep(tree string, q treeQuery) ([]string, sample, error) {
	cmd := l.command(tree, "rg", append([]string{"--hidden", "--glob=!.git"}, q.flags...)...)
	began := time.Now()
	text, err := output(cmd)
	if err != nil {
		return nil, sample{}, err
	}
	took := sample{value: milliseconds(time.Since(began)), cpu: milliseconds(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())}
	return comparableLines(text), took, nil
}

func (l *lab) askNewServer(tree string, q treeQuery, want []string) (sample, error) {
	s, err := l.gangway(tree)
	if err != nil {
		return sample{}, err
	}
	defer s.stop()
	return q.ask(s, want)
}

// ask checks that the server gives ripgrep's lines.
func (q treeQuery) ask(s *server, want []string) (sample, error) {
	// No page limit may end the scan early.
	q.arguments["max_results"], q.arguments["max_bytes"] = 100_000, 5<<20
	text, took, err := s.call(q.tool, q.arguments)
	if got := comparableLines(text); err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("%v: our %d lines differ from ripgrep's %d", q.flags, len(got), len(want))
	}
	return took, err
}

// comparableLines keeps only the place of a line that is long enough for us to cut.
func comparableLines(text string) []string {
	lines := sortedLines(text)
	for i, line := range lines {
		if parts := strings.SplitN(line, ":", 3); len(parts) == 3 && len(parts[2]) > 400 {
			lines[i] = parts[0] + ":" + parts[1]
		}
	}
	return lines
}

func sortedLines(text string) []string {
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(text), "\n"))
}
