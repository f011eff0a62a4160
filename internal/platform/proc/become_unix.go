//go:build unix

package proc

import (
	"os"
	"syscall"
)

// Become runs a program in place of this one, and returns only if it cannot.
// The process id stays, so a service manager or a terminal notices nothing.
func Become(path string, args, env []string) error {
	return syscall.Exec(path, append([]string{path}, args...), env)
}

// Succeed is for a program that [Become] started, before it starts any other.
// It reaps the children of the program before.
func Succeed(func()) {
	for _, p := range allProcesses() {
		if p.parent == os.Getpid() {
			child, _ := os.FindProcess(p.id)    // This never fails on Unix.
			go func() { _, _ = child.Wait() }() // A job's outcome is in its spool.
		}
	}
	// The list leaves out those that have ended already.
	for {
		if id, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); id <= 0 {
			return
		}
	}
}
