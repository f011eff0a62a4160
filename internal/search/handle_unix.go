//go:build unix

package search

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// dirHandle is an open folder. It goes to the system calls directly, because
// os.Root costs several times as much for each entry.
type dirHandle struct{ fd int }

// adopt takes over a folder that a workspace has opened.
func adopt(root *os.Root) (dirHandle, error) {
	defer root.Close()
	dir, err := root.Open(".")
	if err != nil {
		return dirHandle{}, err
	}
	defer dir.Close()
	return dirHandle{fd: int(dir.Fd())}.openDir(".")
}

func (h dirHandle) open(name string, flags int) (int, error) {
	return uninterrupted(func() (int, error) {
		return unix.Openat(h.fd, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
}

func (h dirHandle) openDir(name string) (dirHandle, error) {
	fd, err := h.open(name, unix.O_DIRECTORY)
	return dirHandle{fd: fd}, err
}

func (h dirHandle) close() { _ = unix.Close(h.fd) }

func (h dirHandle) lstat(name string, stat *unix.Stat_t) error {
	_, err := uninterrupted(func() (int, error) { return 0, unix.Fstatat(h.fd, name, stat, unix.AT_SYMLINK_NOFOLLOW) })
	return err
}

func (h dirHandle) stat(name string) (Details, error) {
	var stat unix.Stat_t
	err := h.lstat(name, &stat)
	return Details{Size: stat.Size, Modified: time.Unix(stat.Mtim.Unix())}, err
}

// openFile opens what the listing called a regular file. The flags and the
// second look are for whatever may have taken its place since.
func (h dirHandle) openFile(name string) (openedFile, error) {
	fd, err := h.open(name, unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if _, err = uninterrupted(func() (int, error) { return 0, unix.Fstat(fd, &stat) }); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errReplaced
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &rawFile{fd: fd, stat: stat}, nil
}

type rawFile struct {
	fd   int
	stat unix.Stat_t
}

func (f *rawFile) ReadAt(buffer []byte, offset int64) (int, error) {
	total := 0
	for total < len(buffer) {
		n, err := uninterrupted(func() (int, error) { return unix.Pread(f.fd, buffer[total:], offset+int64(total)) })
		if err != nil {
			return total, err
		}
		total += n
		// A short read that ends at the known size saves asking again.
		if n == 0 || total < len(buffer) && offset+int64(total) == f.stat.Size {
			return total, io.EOF
		}
	}
	return total, nil
}

func (f *rawFile) Close() error { return unix.Close(f.fd) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
