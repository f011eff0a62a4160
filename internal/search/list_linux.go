package search

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"
)

// The places in a linux_dirent64 of its length, its type and its name.
const direntLength, direntType, direntName = 16, 18, 19

// listSpace is what reading a folder needs and does not keep.
type listSpace struct {
	records [32 << 10]byte
	names   []byte
	ends    []int
	kinds   []fs.FileMode
}

var listSpaces = sync.Pool{New: func() any { return new(listSpace) }}

// list allocates twice for a folder, where os.File does so twice for each entry.
func (h dirHandle) list() ([]dirent, error) {
	space := listSpaces.Get().(*listSpace)
	defer listSpaces.Put(space)
	space.names, space.ends, space.kinds = space.names[:0], space.ends[:0], space.kinds[:0]
	for {
		n, err := uninterrupted(func() (int, error) { return unix.Getdents(h.fd, space.records[:]) })
		if err != nil {
			return nil, err
		}
		if n == 0 {
			break
		}
		for rest := space.records[:n]; len(rest) > 0; {
			length := binary.NativeEndian.Uint16(rest[direntLength:])
			name, _, _ := bytes.Cut(rest[direntName:length], []byte{0})
			if string(name) != "." && string(name) != ".." {
				space.names = append(space.names, name...)
				space.ends, space.kinds = append(space.ends, len(space.names)), append(space.kinds, h.kindOf(name, rest[direntType]))
			}
			rest = rest[length:]
		}
	}
	names, entries, start := string(space.names), make([]dirent, len(space.ends)), 0
	for i, end := range space.ends {
		entries[i], start = dirent{name: names[start:end], kind: space.kinds[i]}, end
	}
	return entries, nil
}

func (h dirHandle) kindOf(name []byte, listed byte) fs.FileMode {
	// Some file systems do not say. If a look fails too, opening the entry will tell why.
	if listed == unix.DT_UNKNOWN {
		var stat unix.Stat_t
		if h.lstat(string(name), &stat) != nil {
			return 0
		}
		listed = byte(stat.Mode & unix.S_IFMT >> 12)
	}
	switch listed {
	case unix.DT_REG:
		return 0
	case unix.DT_DIR:
		return fs.ModeDir
	case unix.DT_LNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}
