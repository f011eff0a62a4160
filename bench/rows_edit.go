//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

func measureEdit(l *lab) ([]row, error) {
	ours, theirs, err := l.both(l.files)
	if err != nil {
		return nil, err
	}
	ourTrial, ourErr := editing(ours, filepath.Join(l.files, "ours.go"), 6000)
	theirTrial, theirErr := swapping(theirs, filepath.Join(l.files, "theirs.go"), 6000, "oldText", "newText")
	if err := errors.Join(ourErr, theirErr); err != nil {
		return nil, err
	}
	r := row{work: "Edit a 6 KB file (only ours is synced and undoable)", peer: serverFilesystem, unit: ms, limit: 2}
	err = r.compare(10*l.rounds, ourTrial, theirTrial)
	return []row{r}, err
}

func editing(s *server, path string, size int) (trial, error) {
	return swapping(s, path, size, "old_text", "new_text")
}

// swapping makes a file, in which each trial swaps one word back or forth.
func swapping(s *server, path string, size int, oldKey, newKey string) (trial, error) {
	text, from, to := sourceText(size), "value50 ", "renamed "
	return func() (sample, error) {
		_, took, err := s.call("edit_file", object{"path": path, "edits": []object{{oldKey: from, newKey: to}}})
		text, from, to = strings.Replace(text, from, to, 1), to, from
		if saved, _ := os.ReadFile(path); err == nil && string(saved) != text {
			err = errors.New("the file does not hold the edit")
		}
		return took, err
	}, os.WriteFile(path, []byte(text), 0o644)
}
