package sandbox

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"gangway/internal/platform/proc"
)

// restriction is what [Enter] applies.
type restriction struct {
	Backend Backend
	Layout  Layout
}

// Enter is the first process of a sandbox: it gives up its rights for good,
// and then runs the program that its starter names.
func Enter() error {
	// Capabilities belong to a thread.
	runtime.LockOSThread()
	return proc.Unwrap(func(settings []byte) error {
		var r restriction
		if err := gob.NewDecoder(bytes.NewReader(settings)).Decode(&r); err != nil {
			return err
		}
		if r.Backend.Kind == Bubblewrap {
			return r.tighten()
		}
		if err := r.confine(); err != nil {
			return err
		}
		return dropCapabilities()
	})
}

// config asks for exactly what the probe found. Best effort could end in nothing.
func (r restriction) config() landlock.Config {
	versions := []landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9, landlock.V10,
	}
	config := versions[min(r.Backend.ABI, len(versions))-1]
	if r.Layout.Network || r.Backend.Kind == Bubblewrap {
		config.HandledAccessNet = 0
	}
	return config
}

// tighten adds what mounts cannot do. It blocks abstract sockets and those in
// read-only folders, and it bans further mounts, through which a program could
// leave this namespace and then move what is masked in it.
func (r restriction) tighten() error {
	if r.Backend.ABI < abiRefer {
		return nil
	}
	config := r.config()
	if r.Layout.Nests {
		// Any rule for files would ban mounts.
		return config.RestrictScoped()
	}
	config.HandledAccessFS &= ll.AccessFSRefer | ll.AccessFSResolveUnix
	folders := slices.DeleteFunc(append(r.Layout.Write, tempPath, "/dev"), func(path string) bool { return !isFolder(path) })
	sockets := config.HandledAccessFS & ll.AccessFSResolveUnix
	return config.Restrict(landlock.PathAccess(config.HandledAccessFS, folders...), landlock.PathAccess(sockets, r.Layout.Write...))
}

func (r restriction) confine() error {
	config, l := r.config(), r.Layout
	const (
		readFile   = ll.AccessFSExecute | ll.AccessFSReadFile
		readFolder = readFile | ll.AccessFSReadDir
		writeFile  = readFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	)
	var rules []landlock.Rule
	allow := func(path string, toFile, toFolder landlock.AccessFSSet) {
		if isFolder(path) {
			toFile = toFolder
		}
		rules = append(rules, landlock.PathAccess(toFile&config.HandledAccessFS, path).IgnoreIfMissing())
	}
	hidden := slices.Concat(l.HiddenFiles, l.HiddenFolders)
	for _, tree := range append(l.Read, "/proc") {
		visitAround(tree, hidden, func(path string, whole bool) {
			if whole {
				allow(path, readFile, readFolder)
			} else {
				allow(path, 0, ll.AccessFSReadDir)
			}
		})
	}
	// Not /dev/pts, which holds the user's other terminals.
	devices := []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/shm"}
	if _, err := unix.IoctlGetTermios(1, unix.TCGETS); err == nil {
		devices = append(devices, "/proc/self/fd/1")
	}
	for _, path := range slices.Concat(l.Write, devices, []string{l.Temp}) {
		allow(path, writeFile, config.HandledAccessFS&^(ll.AccessFSMakeBlock|ll.AccessFSMakeChar))
	}
	return config.Restrict(rules...)
}

// visitAround covers a tree except its hidden parts, which Landlock cannot
// subtract: a folder that holds one is taken entry by entry.
func visitAround(path string, hidden []string, visit func(path string, whole bool)) {
	inside := slices.DeleteFunc(slices.Clone(hidden), func(h string) bool { return !Within(path, h) })
	if slices.Contains(inside, path) {
		return
	}
	if visit(path, len(inside) == 0); len(inside) == 0 {
		return
	}
	entries, _ := os.ReadDir(path) // What cannot be listed is not allowed.
	for _, entry := range entries {
		// A rule for a link would allow its target.
		if entry.Type().IsRegular() || entry.IsDir() {
			visitAround(filepath.Join(path, entry.Name()), inside, visit)
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// dropCapabilities leaves root none. Landlock has set no_new_privs, so no program regains any.
func dropCapabilities() error {
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
