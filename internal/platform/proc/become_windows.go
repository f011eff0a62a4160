package proc

import (
	"io"
	"os"
	"os/exec"
	"slices"
)

// Windows cannot replace a process, so the first one stays and waits. Each
// successor asks it for the next with an exit status, and so no chain grows.
const (
	successorMark = "GANGWAY_SUCCESSOR=1"
	becomeAgain   = 75
)

// Become runs a program in place of this one, and returns only if it cannot.
// env must be this process's first environment, and the same at every call.
func Become(path string, args, env []string) error {
	if slices.Contains(env, successorMark) {
		os.Exit(becomeAgain)
	}
	for {
		cmd := exec.Command(path, args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(slices.Clip(env), successorMark), os.Stdout, os.Stderr
		if _, err := cmd.StdinPipe(); err != nil {
			return err
		}
		if err := cmd.Run(); cmd.ProcessState == nil {
			return err
		}
		if code := cmd.ProcessState.ExitCode(); code != becomeAgain {
			os.Exit(code)
		}
	}
}

// Succeed is for a program that [Become] started. It calls stop when the first process is ended.
func Succeed(stop func()) {
	_ = os.Unsetenv("GANGWAY_SUCCESSOR") // The name is valid.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // However it ends, the other side has gone.
		stop()
	}()
}
