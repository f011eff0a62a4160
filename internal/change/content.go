package change

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"

	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
)

// hashingReader hashes what passes through it, and stops when its context ends.
type hashingReader struct {
	ctx    context.Context
	source io.Reader
	digest hash.Hash
}

func newHashingReader(ctx context.Context, source io.Reader) *hashingReader {
	return &hashingReader{ctx, source, sha256.New()}
}

func (r *hashingReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.source.Read(buffer)
	r.digest.Write(buffer[:n])
	return n, err
}

func (r *hashingReader) sum() string { return hex.EncodeToString(r.digest.Sum(nil)) }

// stream hands a file's content to use, and fails if it was not what was hashed.
func (n node) stream(ctx context.Context, use func(io.Reader) error) error {
	source, err := n.content()
	if err != nil {
		return err
	}
	defer source.Close()
	content := newHashingReader(ctx, io.LimitReader(source, n.Size+1))
	if err := use(content); err != nil {
		return err
	}
	if content.sum() != n.SHA256 {
		return atomicfile.ErrChanged
	}
	return nil
}

// inMemory is the snapshot of one file.
func inMemory(content []byte, metadata atomicfile.Metadata) snapshot {
	return snapshot{{
		Name: ".", Kind: kindFile, Size: int64(len(content)), SHA256: ident.Digest(content), Metadata: metadata,
		content: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
	}}
}
