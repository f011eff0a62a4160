//go:build unix

package proc

import (
	"os"
	"os/exec"
	"syscall"
)

func handPipes(cmd *exec.Cmd, in, out *os.File, _ string) {
	cmd.ExtraFiles = []*os.File{in, out}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}

func killWithChildren(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
