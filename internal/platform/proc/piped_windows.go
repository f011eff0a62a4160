package proc

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

func handPipes(cmd *exec.Cmd, in, out *os.File, flag string) {
	cmd.Args = slices.Insert(cmd.Args, 1, fmt.Sprintf("%s%d,%d", flag, in.Fd(), out.Fd()))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())},
	}
}

// killWithChildren relies on a browser keeping its children in a job that ends with it.
func killWithChildren(leader *os.Process) { _ = leader.Kill() }
