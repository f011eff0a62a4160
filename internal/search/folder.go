package search

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"gangway/internal/search/ignore"
)

var errReplaced = errors.New("the entry was replaced while it was being opened")

type openedFile interface {
	io.ReaderAt
	io.Closer
}

// folder is an open folder that has been read. It stays open for as long as
// the walk, or a file that waits to be searched, holds it.
type folder struct {
	handle  dirHandle
	holders atomic.Int32
	// path is absolute and slash-separated, and ends in a slash.
	path  string
	depth int
	*listing
	// memorable is set if the folder is, or could be, in the walk's Memory.
	memorable bool
	rules     ignore.Rules
	// unreadable counts the ignore files that could not be read.
	unreadable int
}

// dirent is a name in a folder, with the type bits of its mode.
type dirent struct {
	name string
	kind fs.FileMode
}

// readListing saves sorting the files that the glob turns away, unless the listing is to be whole.
func (w *walker) readListing(handle dirHandle, whole bool) (*listing, error) {
	entries, err := handle.list()
	if !whole {
		entries = slices.DeleteFunc(entries, func(e dirent) bool {
			return !e.kind.IsDir() && w.selection.lacksTail(e.name) && !ignore.Consults(e.name)
		})
	}
	slices.SortFunc(entries, func(a, b dirent) int { return strings.Compare(a.name, b.name) })
	return &listing{entries: entries}, err
}

// readFolder takes over the handle, even if it fails.
func (w *walker) readFolder(handle dirHandle, path string, depth int) (*folder, error) {
	l, memorable, err := w.list(handle)
	if err != nil {
		handle.close()
		return nil, err
	}
	f := &folder{handle: handle, path: path, depth: depth, listing: l, memorable: memorable}
	f.hold()
	return f, nil
}

func (f *folder) hold() { f.holders.Add(1) }

func (f *folder) release() {
	if f.holders.Add(-1) == 0 {
		f.handle.close()
	}
}

// find returns the place of name in the listing, or of the first entry after it.
func (l *listing) find(name string) (int, bool) {
	return slices.BinarySearchFunc(l.entries, name, func(e dirent, name string) int { return strings.Compare(e.name, name) })
}

// Has implements ignore.Folder.
func (f *folder) Has(name string) bool {
	_, found := f.find(name)
	return found
}

// Text implements ignore.Folder.
func (f *folder) Text(name string) string {
	if at, found := f.find(name); !found || !f.entries[at].kind.IsRegular() {
		return ""
	}
	file, err := f.handle.openFile(name)
	if err != nil {
		f.unreadable++
		return ""
	}
	defer file.Close()
	text, err := ignore.ReadText(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		f.unreadable++
	}
	return text
}
