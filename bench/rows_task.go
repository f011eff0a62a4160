//go:build linux

package main

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// The ignored files come to 1 GB.
const ignoredFiles, ignoredFileBytes = 2000, 500_000

func measureTask(l *lab) ([]row, error) {
	tree, err := l.tree()
	if err != nil {
		return nil, err
	}
	s, err := l.delegating(tree, "echo >> fmt/print.go")
	if err != nil {
		return nil, err
	}
	r := row{work: "A task in a worktree, from creation to verified", peer: "`git worktree add` and `git status`", unit: ms, limit: 2}
	made := 0
	err = r.compare(l.rounds, func() (sample, error) {
		syscall.Sync()
		began, ended, err := s.runTask("worktree", "fmt/print.go")
		return sample{value: milliseconds(ended.Sub(began))}, err
	}, func() (sample, error) {
		made++
		name := fmt.Sprint("worktree-", made)
		syscall.Sync()
		began := time.Now()
		err := errors.Join(l.git(tree, "worktree add --detach ../"+name), l.git(filepath.Join(l.scratch, name), "status"))
		return sample{value: milliseconds(time.Since(began))}, err
	})
	return []row{r}, err
}

func measureInPlace(l *lab) ([]row, error) {
	dir := filepath.Join(l.scratch, "in-place")
	files, err := l.withIgnoredFiles(dir)
	if err != nil {
		return nil, err
	}
	s, err := l.delegating(dir, "echo >> notes")
	if err != nil {
		return nil, err
	}
	verifying := row{work: "Verify an in-place run beside 1 GB of ignored files", peer: "SHA-256 of them", unit: ms, limit: 0.2}
	var whole []sample
	err = verifying.compare(l.rounds, func() (sample, error) {
		began, ended, err := s.runTask("in_place", "notes")
		if err != nil {
			return sample{}, err
		}
		whole = append(whole, sample{value: milliseconds(ended.Sub(began))})
		// The edit was the worker's last act.
		edited, err := os.Stat(filepath.Join(dir, "notes"))
		if err != nil {
			return sample{}, err
		}
		return sample{value: milliseconds(ended.Sub(edited.ModTime()))}, l.git(dir, "checkout notes")
	}, func() (sample, error) { return hashFiles(files) })
	if err != nil {
		return nil, err
	}
	beside := func(work string, ours []sample) row {
		return row{work: work, peer: verifying.peer, unit: ms, ours: ours, theirs: verifying.theirs}
	}
	return []row{verifying, beside("That whole task", whole[1:]), beside("The first such task in a workspace, which reads them", whole[:1])}, nil
}

func (l *lab) withIgnoredFiles(dir string) (files []string, err error) {
	content := make([]byte, ignoredFileBytes)
	for i := range ignoredFiles {
		file := filepath.Join(dir, "build", fmt.Sprint(i/20), fmt.Sprint(i))
		_, _ = rand.Read(content) // It cannot fail.
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	defer syscall.Sync()
	return files, errors.Join(os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("build\n"), 0o644),
		os.WriteFile(filepath.Join(dir, "notes"), nil, 0o644), l.commitAll(dir))
}

func hashFiles(files []string) (sample, error) {
	began := time.Now()
	for _, file := range files {
		in, err := os.Open(file)
		if err != nil {
			return sample{}, err
		}
		_, err = io.Copy(sha256.New(), in)
		if err := errors.Join(err, in.Close()); err != nil {
			return sample{}, err
		}
	}
	return sample{value: milliseconds(time.Since(began))}, nil
}
