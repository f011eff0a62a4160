//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// sourceLine is like a line of code, with characters that JSON must escape.
func sourceLine(number int) string {
	return fmt.Sprintf("\tif value%d := lookUp(\"key\"); value < limit && ready {\n", number)
}

func sourceText(size int) string {
	var text strings.Builder
	for number := 1; text.Len() < size; number++ {
		text.WriteString(sourceLine(number))
	}
	return text.String()[:size-1] + "\n"
}

func measureRead(l *lab) ([]row, error) {
	ours, theirs, err := l.both(l.files)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, c := range []struct {
		work         string
		size, rounds int
	}{{"Read 1 KiB", 1 << 10, 10 * l.rounds}, {"Read 1 MiB", 1 << 20, l.rounds}} {
		path, text := filepath.Join(l.files, "read.go"), sourceText(c.size)
		read, err := reading(ours, path, c.size)
		if err != nil {
			return nil, err
		}
		r := row{work: c.work, peer: serverFilesystem, unit: ms, limit: 0.8}
		err = r.compare(c.rounds, read, func() (sample, error) { return theirs.expect("read_text_file", object{"path": path}, text) })
		if err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// reading makes a file, all of which each trial reads.
func reading(s *server, path string, size int) (trial, error) {
	text := sourceText(size)
	return func() (sample, error) {
		return s.expect("read_file", object{"path": path, "max_bytes": 5 << 20}, text)
	}, os.WriteFile(path, []byte(text), 0o644)
}
