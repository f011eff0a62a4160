package change

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// inlineBackupBytes is the most that goes into the ledger itself, where it
// shares the entry's one flush.
const inlineBackupBytes = 256 << 10

func (j *Journal) backupFile(id string) string { return filepath.Join(j.dir, id+".backup") }

// saveBackup keeps the content of every file that c displaces, end to end.
func (j *Journal) saveBackup(ctx context.Context, c *change) (size int64, err error) {
	for _, s := range c.Steps {
		for i := range s.Old {
			s.Old[i].Offset = size
			size += s.Old[i].Size
		}
	}
	if size <= inlineBackupBytes {
		var backup bytes.Buffer
		err := c.writeBackup(ctx, &backup)
		c.inlineBackup = backup.Bytes()
		return size, err
	}
	file, err := os.OpenFile(j.backupFile(c.ID), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, stateError(err)
	}
	if err = c.writeBackup(ctx, file); err == nil {
		err = errors.Join(file.Sync(), syncFolder(j.dir))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, stateError(err)
	}
	return size, nil
}

func (c *change) writeBackup(ctx context.Context, out io.Writer) error {
	for _, s := range c.Steps {
		for _, n := range s.Old {
			if n.Kind != kindFile {
				continue
			}
			if err := n.stream(ctx, func(content io.Reader) error {
				_, err := io.Copy(out, content)
				return err
			}); err != nil {
				return explain(err, s.At.path().Child(string(n.Name)))
			}
		}
	}
	return nil
}

// attachBackup makes the old content of c readable.
func (j *Journal) attachBackup(c *change) io.Closer {
	var backup io.ReaderAt = bytes.NewReader(c.inlineBackup)
	var closer io.Closer = io.NopCloser(nil)
	if file, err := os.Open(j.backupFile(c.ID)); err == nil {
		backup, closer = file, file
	}
	for _, s := range c.Steps {
		for i, n := range s.Old {
			s.Old[i].content = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(backup, n.Offset, n.Size)), nil }
		}
	}
	return closer
}

// openBackup is attachBackup, having checked all of it.
func (j *Journal) openBackup(ctx context.Context, c *change) (io.Closer, error) {
	closer := j.attachBackup(c)
	if err := c.writeBackup(ctx, io.Discard); err != nil {
		if err = errors.Join(err, closer.Close()); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, damaged(err)
	}
	return closer, nil
}

func (j *Journal) dropBackup(id string) error {
	if err := os.Remove(j.backupFile(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
