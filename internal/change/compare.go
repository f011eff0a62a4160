package change

import (
	"context"
	"io"
	"iter"

	"gangway/internal/platform/atomicfile"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

const (
	// MaxComparedBytes is the size of the largest file that [Journal.Compare] reads.
	MaxComparedBytes = 2 << 20
	// laterChanges is how many are asked for one file's content.
	laterChanges = 8
)

// Gap says why a Comparison is not exact.
type Gap int

// The gaps. With any but NoGap and Overtaken there is no content.
const (
	NoGap Gap = iota
	// Overtaken has the present file as After, because something else has changed it since.
	Overtaken
	// NotKept says that one side is neither in the journal nor on the disk.
	NotKept
	TooLarge
	NoFile
	Hidden
)

// Comparison is one entry before and after a change.
type Comparison struct {
	// Action is create, edit, delete or move.
	Action string
	// From is set for a move.
	At, From      workspace.Path
	Before, After []byte
	Gap           Gap
}

// Compare yields what a change did to each entry, and reads no file that hidden names.
//
// The journal keeps only what a change displaced. What it wrote is found by its
// hash: on the disk, or in the backup of the change that displaced it in turn.
func (j *Journal) Compare(ctx context.Context, entry store.Change, hidden func(abs string) bool) (iter.Seq[Comparison], error) {
	c, err := j.load(ctx, entry)
	if err != nil {
		return nil, err
	}
	return func(yield func(Comparison) bool) {
		defer j.attachBackup(c).Close()
		for _, s := range c.Steps {
			if s.action() != removes || !s.Old.is(kindFolder) {
				if !yield(j.compare(ctx, c, s, hidden)) {
					return
				}
				continue
			}
			for _, n := range s.Old {
				inside := &step{At: placeOf(s.At.path().Child(string(n.Name))), Before: s.Before, Old: snapshot{n}}
				if (n.Kind != kindFolder || len(s.Old) == 1) && !yield(j.compare(ctx, c, inside, hidden)) {
					return
				}
			}
		}
		if len(c.Steps) == 0 {
			for _, folder := range c.Folders {
				if !yield(Comparison{Action: string(creates), At: folder.path(), Gap: NoFile}) {
					return
				}
			}
		}
	}, nil
}

func (j *Journal) compare(ctx context.Context, c *change, s *step, hidden func(string) bool) Comparison {
	found := Comparison{Action: string(s.action()), At: s.At.path()}
	switch {
	case s.From != nil:
		found.From = s.From.path()
		return found
	case hidden(found.At.Abs):
		found.Gap = Hidden
		return found
	}
	var before, after []byte
	if !s.Before.absent() {
		before, found.Gap = s.Old.small(ctx)
	}
	if found.Gap == NoGap && !s.After.absent() {
		after, found.Gap = j.written(ctx, c, s)
	}
	if found.Gap == NoGap || found.Gap == Overtaken {
		found.Before, found.After = before, after
	}
	return found
}

// written finds the content that a step left.
func (j *Journal) written(ctx context.Context, c *change, s *step) ([]byte, Gap) {
	present, gap := onDisk(ctx, s.At.path())
	if gap == NoGap && s.After.describes(present) {
		return present, NoGap
	}
	later, _ := j.ledger.ChangesNaming(ctx, c.ID, s.After.Digest, laterChanges) // The present file is then all that there is.
	for _, entry := range later {
		if content, found := j.contentIn(ctx, entry, s.After); found {
			return content, NoGap
		}
	}
	if gap == NoGap {
		gap = Overtaken
	}
	return present, gap
}

// contentIn looks among what a change displaced, and where it moved things to.
func (j *Journal) contentIn(ctx context.Context, entry store.Change, wanted fingerprint) ([]byte, bool) {
	c, err := j.load(ctx, entry)
	if err != nil {
		return nil, false
	}
	defer j.attachBackup(c).Close()
	for _, s := range c.Steps {
		content, gap := []byte(nil), NotKept
		if s.Before == wanted {
			content, gap = s.Old.small(ctx)
		}
		if gap != NoGap && s.After == wanted {
			content, gap = onDisk(ctx, s.At.path())
		}
		if gap == NoGap && wanted.describes(content) {
			return content, true
		}
	}
	return nil, false
}

func (f fingerprint) describes(content []byte) bool {
	return inMemory(content, atomicfile.Metadata{}).fingerprint() == f
}

func onDisk(ctx context.Context, at workspace.Path) ([]byte, Gap) {
	switch info, err := at.Lstat(); {
	case err != nil:
		return nil, NotKept
	case !info.Mode().IsRegular():
		return nil, NoFile
	case info.Size() > MaxComparedBytes:
		return nil, TooLarge
	}
	found, err := survey(ctx, at)
	if err != nil || found.read(ctx, at) != nil {
		return nil, NotKept
	}
	return found.small(ctx)
}

// small is the content of a snapshot of one file, checked against its hash.
func (s snapshot) small(ctx context.Context) (content []byte, _ Gap) {
	switch {
	case len(s) == 0:
		return nil, NotKept
	case !s.is(kindFile):
		return nil, NoFile
	case s[0].Size > MaxComparedBytes:
		return nil, TooLarge
	}
	if s[0].stream(ctx, func(source io.Reader) (err error) {
		content, err = io.ReadAll(source)
		return err
	}) != nil {
		return nil, NotKept
	}
	return content, NoGap
}
