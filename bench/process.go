//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// process is a running server.
type process struct {
	cmd *exec.Cmd
	// end asks it to exit.
	end func() error
}

// cpuTime covers all threads, to the nanosecond, which /proc does not.
func (p *process) cpuTime() time.Duration {
	var used unix.Timespec
	// This is the clock that clock_getcpuclockid(3) names. It fails only for a
	// process that has ended, which the next request reports.
	_ = unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &used)
	return time.Duration(used.Nano())
}

// memory reads VmRSS (now) or VmHWM (the peak), in MiB.
func (p *process) memory(field string) (sample, error) { return memoryOf(p.cmd.Process.Pid, field) }

func memoryOf(pid int, field string) (sample, error) {
	text := procField(fmt.Sprintf("/proc/%d/status", pid), field+":")
	kib, err := strconv.ParseFloat(strings.TrimSuffix(text, " kB"), 64)
	return sample{value: kib / 1024}, err
}

// stop may be called twice. How a server ends is not measured.
func (p *process) stop() {
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.end()
	_ = p.cmd.Wait()
}
