package search_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gangway/e2e/harness"
)

const paddingBytes = 100 << 10

func padded(line string) string { return line + strings.Repeat("\n", paddingBytes) }

// bytesRead is all that the server has ever read.
func bytesRead(s *harness.Server) int {
	counters, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", s.Process.Process.Pid))
	harness.Check(s.Machine.T, err)
	read, err := strconv.Atoi(strings.Fields(string(counters))[1])
	harness.Check(s.Machine.T, err)
	return read
}

// remembered waits until a search reads no more than so many of the padded files.
func remembered(s *harness.Server, butFor int) {
	harness.Eventually(s.Machine.T, "a search skips the files that it knows", func() bool {
		before := bytesRead(s)
		expect(s, "search_text", args{"query": "nowhere to be found"})
		return bytesRead(s)-before < (butFor+1)*paddingBytes
	})
}

func TestARememberedTreeIsNeverStale(t *testing.T) {
	harness.Slow(t)
	m := machineWith(t, map[string]string{"a/one": padded("apple"), "a/two": padded("berry"), "b/three": padded("cocoa"), "mapped": padded("dates")})
	var system unix.Statfs_t
	harness.Check(t, unix.Statfs(m.Work, &system))
	if !slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC}, uint32(system.Type)) {
		harness.Lacking(t, "TMPDIR is not on ext4, XFS, Btrfs or F2FS")
	}
	m.Git("init", "--initial-branch=main")
	m.Git("add", ".")
	m.Git("commit", "-m", "main")
	m.Git("switch", "-c", "other")
	m.Write("a/two", padded("guava"))
	m.Git("commit", "-am", "other")
	m.Git("switch", "main")
	harness.Check(t, os.Link(m.Path("a/one"), m.Path("../link")))
	file, err := os.OpenFile(m.Path("mapped"), os.O_RDWR, 0)
	harness.Check(t, err)
	mapping, err := unix.Mmap(int(file.Fd()), 0, 5, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	harness.Check(t, err)
	harness.Check(t, file.Close())
	defer func() { harness.Check(t, unix.Munmap(mapping)) }()
	copy(mapping, "dates")
	s := m.Start()

	remembered(s, 1)
	m.Git("switch", "other")
	expect(s, "search_text", args{"query": "guava"}, "a/two:1:guava")
	copy(mapping, "mango")
	expect(s, "search_text", args{"query": "mango"}, "mapped:1:mango")
	before, err := os.Stat(m.Path("a/one"))
	harness.Check(t, err)
	m.Write("../link", padded("lemon"))
	harness.Check(t, os.Chtimes(m.Path("../link"), before.ModTime(), before.ModTime()))
	expect(s, "search_text", args{"query": "LEMON", "case_sensitive": false}, "a/one:1:lemon")

	remembered(s, 1)
	harness.Check(t, os.Rename(m.Path("b"), m.Path("a/c")))
	expect(s, "search_text", args{"query": "^coc.a$", "regex": true}, "a/c/three:1:cocoa")
	m.Write(".git/info/exclude", "three\n")
	expect(s, "search_text", args{"query": "cocoa"})
	expect(s, "list_files", args{"depth": 9}, "a/", "a/c/", "a/one", "a/two", "mapped")
	s.OK("write_file", args{"path": "a/new", "content": "peach\n"})
	expect(s, "search_text", args{"query": "peach"}, "a/new:1:peach")
}
