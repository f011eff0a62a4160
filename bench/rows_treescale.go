//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

const treeGrowth = 10

// sizedTree is some copies of one folder, with a server that has searched them.
type sizedTree struct {
	dir    string
	server *server
}

func measureTreeScale(l *lab) ([]row, error) {
	small, err := l.sizedTree(1)
	if err != nil {
		return nil, err
	}
	large, err := l.sizedTree(treeGrowth)
	if err != nil {
		return nil, err
	}
	first := func(q treeQuery) func(sizedTree) trial {
		return func(t sizedTree) trial {
			want, _, err := l.askRipgrep(t.dir, q)
			return func() (sample, error) {
				took, wrong := l.askNewServer(t.dir, q, want)
				return took, errors.Join(err, wrong)
			}
		}
	}
	later := func(t sizedTree) trial {
		newName, err := l.functionNames(t.dir)
		return func() (sample, error) {
			q := literalSearch(newName())
			want, _, failed := l.askRipgrep(t.dir, q)
			took, wrong := q.ask(t.server, want)
			return took, errors.Join(err, failed, wrong)
		}
	}
	peak := func(t sizedTree) trial {
		return func() (sample, error) { return t.server.memory("VmHWM") }
	}
	var rows []row
	for _, work := range []struct {
		name, unit string
		on         func(sizedTree) trial
	}{
		{"First search", ms, first(literalSearch("ErrUnexpectedEOF"))},
		{"Find files by glob", ms, first(globListing("*_test.go"))},
		{"Later searches", ms, later},
		{"Peak memory after them", mib, peak},
	} {
		r := row{work: work.name + ", in ten times the tree", peer: "Gangway, in one", unit: work.unit, limit: treeGrowth}
		if err := r.compare(l.rounds, work.on(large), work.on(small)); err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (l *lab) sizedTree(copies int) (t sizedTree, err error) {
	goroot, err := output(exec.Command("go", "env", "GOROOT"))
	if err != nil {
		return t, err
	}
	t.dir = filepath.Join(l.scratch, "copies-"+strconv.Itoa(copies))
	for i := range copies {
		if err := os.CopyFS(filepath.Join(t.dir, strconv.Itoa(i)), os.DirFS(filepath.Join(goroot, "src", "net"))); err != nil {
			return t, err
		}
	}
	// A repository of its own keeps out the checkout's ignore rules.
	if err := l.git(t.dir, "init"); err != nil {
		return t, err
	}
	syscall.Sync()
	t.server, err = l.serverThatHasSearched(t.dir)
	return t, err
}
