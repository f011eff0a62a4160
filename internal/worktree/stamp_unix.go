//go:build unix

package worktree

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func stampIn(dir *os.File, name string) (stamp, error) {
	var info unix.Stat_t
	err := unix.Fstatat(int(dir.Fd()), name, &info, unix.AT_SYMLINK_NOFOLLOW)
	return stampFrom(&info), err
}

func stampOf(file *os.File) (stamp, error) {
	var info unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &info)
	return stampFrom(&info), err
}

func stampFrom(info *unix.Stat_t) stamp {
	mode := fs.FileMode(info.Mode & 0o7777)
	switch info.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode = fs.ModeSymlink
	default:
		mode = fs.ModeIrregular
	}
	return stamp{Mode: mode, Size: info.Size, Inode: info.Ino, Changed: info.Ctim.Nano(), Modified: info.Mtim.Nano()}
}
