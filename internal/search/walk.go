// Package search lists files and finds text in them, in path order and in
// parallel. It goes by directory handles, follows no link, and shows nothing
// that the caller's view hides.
package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"gangway/internal/fault"
	"gangway/internal/search/ignore"
	"gangway/internal/workspace"
)

// Scope says which entries a walk visits.
type Scope struct {
	View *workspace.View
	// Root is a folder, which is entered even if it is ignored, or a single file.
	Root workspace.Path
	// Glob, if set, picks the entries to visit. Exclude drops entries with all that they hold.
	Glob    string
	Exclude []string
	// Depth is the number of levels to visit. Zero means all.
	Depth          int
	IncludeIgnored bool
	// After, if set, is the Name of an entry to go on after. It need not exist any more.
	After string
	// Memory, if set, saves reading what has not changed. A search adds to it.
	Memory *Memory
}

// Entry is a file, folder, link or special file that a walk has found.
type Entry struct {
	// Name is the path for results, like that of a workspace.Path.
	Name string
	// Type holds only the type bits.
	Type fs.FileMode

	// at is the place of base in the listing.
	at   int32
	in   *folder
	base string
}

// Details are the facts of an entry that cost a system call.
type Details struct {
	Size     int64
	Modified time.Time
}

// Details works only during the visit.
func (e Entry) Details() (Details, error) { return e.in.handle.stat(e.base) }

// Skipped counts what was left out of a result. What the view hides is not counted.
type Skipped struct {
	Unreadable, Ignored, Binary int
}

// Walk visits the entries below scope.Root, one at a time: a folder's entries
// by name, each subfolder followed by what it holds. As in [fs.WalkDir], visit
// may return [fs.SkipDir] for a folder, or [fs.SkipAll].
func Walk(ctx context.Context, scope Scope, visit func(Entry) error) (Skipped, error) {
	// A listing adds nothing to the memory, so an empty one is not worth a stamp of each folder.
	if scope.Memory.isEmpty() {
		scope.Memory = nil
	}
	w := &walker{Scope: scope, visit: visit}
	err := w.run(ctx)
	return w.skipped, err
}

type walker struct {
	Scope
	visit   func(Entry) error
	purpose purpose

	ahead *readAhead
	// unlearnt is set once the walk has met something that its Memory lacks.
	unlearnt  atomic.Bool
	selection selection
	// relFrom and nameFrom are where, in an absolute path, the part below Root and the Name start.
	relFrom, nameFrom int
	skipped           Skipped
}

// step is an entry with what the walk is to do about it.
type step struct {
	Entry
	wanted, enter, ignored bool
	// after is the rest of the cursor, in a folder that is on the way to it.
	after string
	// sub is set if enter is.
	sub *subfolder
}

// opened is a folder that is ready to be walked, or why it is not.
type opened struct {
	folder *folder
	steps  []step
	err    error
}

func (w *walker) run(ctx context.Context) error {
	info, err := w.Root.Lstat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = w.runFolder(ctx)
	} else {
		err = w.runFile(info.Mode().Type())
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func (w *walker) runFile(kind fs.FileMode) error {
	if w.After != "" && w.After != w.Root.Name {
		return ForeignCursor()
	}
	if w.After != "" && w.purpose != toSearch {
		return nil
	}
	handle, err := openHandle(w.Root.Parent())
	if err != nil {
		return err
	}
	parent := &folder{handle: handle, listing: new(listing)}
	parent.hold()
	defer parent.release()
	return w.visit(Entry{Name: w.Root.Name, Type: kind, in: parent, base: w.Root.Base()})
}

func (w *walker) runFolder(ctx context.Context) (err error) {
	path, name := withSlash(filepath.ToSlash(w.Root.Abs)), strings.TrimPrefix(withSlash(w.Root.Name), "./")
	w.relFrom, w.nameFrom = len(path), len(path)-len(name)
	after, below := strings.CutPrefix(w.After, name)
	if w.After != "" && !below {
		return ForeignCursor()
	}
	if w.selection, err = newSelection(w.Scope, name, path); err != nil {
		return err
	}
	handle, err := openHandle(w.Root)
	if err != nil {
		return err
	}
	root, err := w.readFolder(handle, path, 1)
	if err != nil {
		return fault.FromOS(err, w.Root.String())
	}
	var inherited ignore.Rules
	if !w.IncludeIgnored {
		inherited = ignore.Above(path)
	}
	top := opened{folder: root, steps: w.plan(root, inherited, after)}
	w.ahead = newReadAhead(w.open)
	w.ahead.expect(top.steps)
	defer w.ahead.running.Wait()
	defer w.ahead.drop(top)
	return w.walk(ctx, top)
}

// ForeignCursor is the error for a cursor that this call cannot have produced.
func ForeignCursor() error {
	return fault.New(fault.InvalidRequest, "invalid_cursor", "after does not belong to this call.").
		WithHint("Merge next into the call that returned it, or leave after out.")
}

func withSlash(path string) string { return strings.TrimSuffix(path, "/") + "/" }

func openHandle(p workspace.Path) (dirHandle, error) {
	root, err := p.OpenDir()
	if err != nil {
		return dirHandle{}, err
	}
	handle, err := adopt(root)
	if err != nil {
		return dirHandle{}, fault.FromOS(err, p.String())
	}
	return handle, nil
}

// plan decides about each entry of a folder, from the cursor on.
func (w *walker) plan(f *folder, inherited ignore.Rules, after string) []step {
	if !w.IncludeIgnored {
		f.rules = inherited.Enter(f.path, f)
	}
	cursor, deeper, _ := strings.Cut(after, "/")
	first, _ := f.find(cursor)
	var steps []step
	if w.selection.include == nil {
		steps = make([]step, 0, len(f.entries)-first)
	}
	for at := first; at < len(f.entries); at++ {
		base, kind := f.entries[at].name, f.entries[at].kind
		isDir := kind.IsDir()
		if !isDir && w.selection.lacksTail(base) {
			continue
		}
		path := f.path + base
		s := step{Entry: Entry{Name: path[w.nameFrom:], Type: kind, at: int32(at), in: f, base: base}}
		s.wanted, s.enter = w.selection.judge(path[w.relFrom:], isDir)
		s.enter = s.enter && f.depth != w.Depth
		if base == cursor {
			// A search may have more to say about the file at the cursor.
			s.wanted, s.after = s.wanted && w.purpose == toSearch && deeper == "", deeper
		}
		if !s.wanted && !s.enter || base == ignore.GitEntry || w.View.HiddenEntry(path) {
			continue
		}
		if !w.IncludeIgnored && f.rules.Ignores(path, isDir) {
			s = step{ignored: true}
		}
		steps = append(steps, s)
	}
	return steps
}

func (w *walker) open(s *step) (result opened) {
	defer keepPanic(&result.err)
	handle, err := s.in.handle.openDir(s.base)
	if err != nil {
		return opened{err: err}
	}
	f, err := w.readFolder(handle, s.in.path+s.base+"/", s.in.depth+1)
	if err != nil {
		return opened{err: err}
	}
	return opened{folder: f, steps: w.plan(f, s.in.rules, s.after)}
}

func (w *walker) walk(ctx context.Context, o opened) error {
	w.skipped.Unreadable += o.folder.unreadable
	for i := range o.steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.take(ctx, &o.steps[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) take(ctx context.Context, s *step) error {
	if s.ignored {
		w.skipped.Ignored++
	}
	var sub opened
	if s.enter {
		sub = w.ahead.take(s.sub)
		defer w.ahead.drop(sub)
	}
	if s.wanted {
		if err := w.visit(s.Entry); errors.Is(err, fs.SkipDir) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if sub.folder != nil {
		return w.walk(ctx, sub)
	}
	return w.skipped.note(sub.err)
}

func (o opened) release() {
	if o.folder != nil {
		o.folder.release()
	}
}

// note counts an entry that could not be read, and returns an error that is
// no fault of the entry's. One that has vanished is simply not there.
func (s *Skipped) note(err error) error {
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, errPanic), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	default:
		s.Unreadable++
	}
	return nil
}

var errPanic = errors.New("panic")

// keepPanic is deferred by goroutines, where a panic would end the whole server.
func keepPanic(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("%w: %v\n%s", errPanic, value, debug.Stack())
	}
}
