package proc

import (
	"io"
	"os"
	"os/exec"
	"runtime/debug"
)

// Become runs a program in place of this one, and returns only if it cannot.
// Windows cannot replace a process, so this one stays, idle, and ends as the program does.
func Become(path string, args, env []string) error {
	cmd := exec.Command(path, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, os.Stdout, os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	debug.FreeOSMemory()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// Succeed is for a program that [Become] started. It calls stop when the process before is ended.
func Succeed(stop func()) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // However it ends, the other side has gone.
		stop()
	}()
}
