package job

import (
	"errors"
	"os"
)

// blank is an empty file that was made ahead in a spare's spool, because making
// a file takes far longer than writing a record. A nil blank is never filled.
type blank struct{ file *os.File }

func (s spool) newBlank() *blank {
	file, err := os.CreateTemp(string(s), ".new")
	if err != nil {
		return nil
	}
	return &blank{file}
}

// fill makes content appear whole at path, at most once. If it has not, the caller writes the usual way.
func (b *blank) fill(path string, content []byte) (filled bool) {
	if b == nil {
		return false
	}
	_, err := b.file.Write(content)
	if errors.Join(err, b.file.Close()) == nil && os.Rename(b.file.Name(), path) == nil {
		return true
	}
	_ = os.Remove(b.file.Name()) // Otherwise it goes with the spool.
	return false
}

// close leaves an unused blank to go with its spool.
func (b *blank) close() {
	if b != nil {
		_ = b.file.Close() // It may be closed already.
	}
}
