//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// Spawn starts a person's own program, at an absolute path. It outlives this
// process and shares no stream with it. env is the whole environment.
func Spawn(path string, args []string, dir string, env []string) error {
	cmd := &exec.Cmd{Path: path, Args: append([]string{path}, args...), Dir: dir, Env: env, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // Only so that it leaves no zombie.
	return nil
}
