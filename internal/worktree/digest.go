package worktree

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // It is git's name for content.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"gangway/internal/fault"
)

// maxDigested is the size from which a file is known by its stamp alone.
const maxDigested = 4 << 30

// reader reads the files of one tree, and insists that they are the ones that a scan saw.
type reader struct {
	root *os.Root
	name func(file string) string
	// sha256 is the repository's object format.
	sha256 bool
}

func (r reader) newHash(size int64) hash.Hash {
	sum := sha1.New() //nolint:gosec // See the import.
	if r.sha256 {
		sum = sha256.New()
	}
	_, _ = fmt.Fprintf(sum, "blob %d\x00", size) // A hash cannot fail.
	return sum
}

// read sends a file's bytes, or a link's target, to out, and returns their digest.
func (r reader) read(ctx context.Context, file string, e entry, out io.Writer) (string, error) {
	if e.isLink() {
		target, err := r.root.Readlink(filepath.FromSlash(file))
		if err != nil {
			return "", cannotInspect(r.name(file), "is a link that cannot be read").WithCause(err)
		}
		sum := r.newHash(int64(len(target)))
		_, err = io.WriteString(io.MultiWriter(sum, out), target)
		return hex.EncodeToString(sum.Sum(nil)), err
	}
	// O_NONBLOCK, in case a FIFO has taken the file's place.
	in, err := r.root.OpenFile(filepath.FromSlash(file), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", cannotInspect(r.name(file), "cannot be read").WithCause(err)
	}
	defer in.Close()
	same := func() bool {
		now, err := stampOf(in)
		return err == nil && now == e.Stamp
	}
	sum := r.newHash(e.Stamp.Size)
	for left := e.Stamp.Size; same(); {
		if left == 0 {
			return hex.EncodeToString(sum.Sum(nil)), nil
		}
		copied, err := io.CopyN(io.MultiWriter(sum, out), in, min(left, 16<<20))
		if err = cmp.Or(ctx.Err(), err); err != nil && !errors.Is(err, io.EOF) {
			return "", fault.FromOS(err, r.name(file))
		} else if err != nil {
			break
		}
		left -= copied
	}
	return "", cannotInspect(r.name(file), "changed while it was being read").
		WithHint("Try again when nothing is writing it.").WithRetry(true)
}

// digest fills in the digests of some files. One that cannot be read gets none,
// and so equals nothing once its stamp has moved.
func (r reader) digest(ctx context.Context, v inventory, files []string) error {
	digests := make([]string, len(files))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, file := range files {
		if e := v[file]; e.hasContent() && e.Stamp.Size <= maxDigested && ctx.Err() == nil {
			group.Go(func() error {
				digests[i], _ = r.read(ctx, file, e, io.Discard)
				return nil
			})
		}
	}
	_ = group.Wait() // None fails.
	for i, file := range files {
		if e := v[file]; e.hasContent() {
			v[file] = entry{Stamp: e.Stamp, Digest: digests[i]}
		}
	}
	return ctx.Err()
}

// complete gives every file a digest: the known one if its stamp is the same.
func (r reader) complete(ctx context.Context, v, known inventory) error {
	if err := v.settle(ctx); err != nil {
		return err
	}
	var unknown []string
	for file, e := range v {
		if old := known[file]; e.hasContent() && old.Stamp == e.Stamp && old.Digest != "" {
			v[file] = old
		} else {
			unknown = append(unknown, file)
		}
	}
	return r.digest(ctx, v, unknown)
}
