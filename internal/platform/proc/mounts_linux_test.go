package proc

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

func TestWatchedMountsShowEachThatComesOrGoes(t *testing.T) {
	const variable = "GANGWAY_TEST_MOUNT_AT"
	dir := os.Getenv(variable)
	if dir == "" {
		// Again, in namespaces where the test may mount.
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), variable+"="+t.TempDir())
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		if said, err := again.CombinedOutput(); again.Process == nil {
			harness.Lacking(t, "there are no user namespaces: "+err.Error())
		} else if err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		return
	}
	mounts := WatchMounts()
	expect := func(changeErr error, mounted bool) {
		t.Helper()
		for range 2 {
			if table, err := mounts.Table(); changeErr != nil || err != nil || table == "" || strings.Contains(table, dir) != mounted {
				t.Fatalf("want mounted to be %v: %v, %v, %s", mounted, changeErr, err, table)
			}
		}
	}
	expect(nil, false)
	expect(syscall.Mount("none", dir, "tmpfs", 0, ""), true)
	expect(syscall.Unmount(dir, 0), false)
	mounts.Close()
	expect(syscall.Mount("none", dir, "tmpfs", 0, ""), true)
}
