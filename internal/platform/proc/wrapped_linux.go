package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// The descriptors that a wrapper inherits.
const (
	orderDescriptor = 3 + iota
	reportDescriptor
	_ // The binary: see Self.
	stderrDescriptor
)

// maxComplaintBytes fits into a pipe that nobody reads yet.
const maxComplaintBytes = 4096

// Self is the path at which a wrapper finds this very binary, whatever has
// become of its file and whichever folders the wrapper shows.
const Self = "/proc/self/fd/5"

// Wrapper is a command line that ends in this binary calling [Unwrap]. It gets
// none of the program's environment, where LD_PRELOAD would act before any sandbox.
type Wrapper struct {
	Argv []string
	// Resident is the number of the wrapper's processes that stay while the
	// program runs. With none, the wrapper becomes the program.
	Resident int
	// Settings are handed to the function that [Unwrap] is given.
	Settings []byte
}

type order struct {
	Path, Dir string
	Argv, Env []string
	Resident  bool
	Settings  []byte
	// Ahead says that the program comes in a second order; see [Waiting].
	Ahead, Renames bool
	// StderrApart says that the program's stderr is not the wrapper's, and waits at stderrDescriptor.
	StderrApart bool
}

func (t *Tree) orderFor(p Program, resident int) order {
	// Environ keeps the last of each name, as a plain start does.
	env := (&exec.Cmd{Env: append([]string{t.mark.variable()}, p.Env...)}).Environ()
	return order{Path: p.Path, Dir: p.Dir, Argv: p.Argv, Env: env, Resident: resident > 0}
}

// report is sent once for the start, and by a resident wrapper once more for the exit.
type report struct {
	Errno  syscall.Errno
	Failed bool
	Status syscall.WaitStatus
	// Alone says that the program left no process behind.
	Alone bool
}

// StartWrapped is [StartTree] through a wrapper. The tree's exit, start errors
// and counts are the program's own, as if there were no wrapper. Off a
// terminal, what a resident wrapper says before the program goes into a [ComplaintError].
func StartWrapped(p Program, w Wrapper, name string) (*Tree, error) {
	outer := p
	outer.Path, outer.Argv, outer.Dir, outer.Env = w.Argv[0], w.Argv, "/", nil
	var said *os.File
	if w.Resident > 0 && p.Terminal == nil {
		if descriptor, err := unix.MemfdCreate("complaint", unix.MFD_CLOEXEC); err == nil {
			said = os.NewFile(uintptr(descriptor), "complaint")
			defer said.Close()
			outer.Stderr, outer.inherited = said, []*os.File{p.Stderr}
		}
	}
	t, orders, reports, err := startWrapper(outer, name)
	if err != nil {
		return nil, err
	}
	go t.reap()
	wanted := t.orderFor(p, w.Resident)
	wanted.Settings, wanted.StderrApart = w.Settings, said != nil
	_ = gob.NewEncoder(orders).Encode(wanted) // A wrapper that has gone sends no report either.
	_ = orders.Close()
	decoder := gob.NewDecoder(reports)
	var start report
	silent := decoder.Decode(&start) != nil
	if start.Failed || start.Errno != 0 || silent && wanted.Resident {
		_ = reports.Close()
		if err = t.abandon(start); said != nil && errors.Is(err, ErrWrapperFailed) {
			words, _ := io.ReadAll(io.NewSectionReader(said, 0, maxComplaintBytes)) // It is in memory.
			err = ComplaintError(words)
		}
		return nil, err
	}
	t.wrappers, t.relayed = w.Resident, make(chan Exit, 1)
	go func() {
		defer reports.Close()
		if end := (report{}); decoder.Decode(&end) == nil {
			t.relayed <- exitOf(end.Status)
		} else {
			t.relayed <- <-t.exited
		}
	}()
	return t, nil
}

// abandon ends a wrapper that did not start its program, and says why.
func (t *Tree) abandon(start report) error {
	t.End(stopGrace)
	if start.Errno != 0 {
		return start.Errno
	}
	return ErrWrapperFailed
}

// startWrapper leaves the reaping to its caller.
func startWrapper(p Program, name string) (t *Tree, orders, reports *os.File, err error) {
	binary, err := os.OpenFile("/proc/self/exe", unix.O_PATH, 0)
	if err != nil {
		return nil, nil, nil, ErrWrapperFailed
	}
	defer binary.Close()
	// A socket, which can carry descriptors.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, nil, err
	}
	theirOrders, orders := os.NewFile(uintptr(pair[0]), "orders"), os.NewFile(uintptr(pair[1]), "orders")
	defer theirOrders.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, errors.Join(err, orders.Close())
	}
	defer theirReports.Close()
	// With a processor to spare, the runtime polls for 10 ms beside a call that blocks, and so slows the program's start.
	p.Env = []string{"GOMAXPROCS=1"}
	p.inherited = append([]*os.File{theirOrders, theirReports, binary}, p.inherited...)
	if t, err = startLeader(p, name); err != nil {
		return nil, nil, nil, errors.Join(fmt.Errorf("the sandbox's program did not start (%s)", err.Error()), orders.Close(), reports.Close())
	}
	return t, orders, reports, nil
}

// Unwrap is the far end of a [Wrapper]. It calls restrict, and then starts the
// program from the same thread.
func Unwrap(restrict func(settings []byte) error) error {
	// Otherwise the program could open this process's pipes and binary through /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	// Not only our own: what the host left open in the server would lead past every fence.
	descriptors, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range descriptors {
		if descriptor, _ := strconv.Atoi(entry.Name()); descriptor >= orderDescriptor {
			syscall.CloseOnExec(descriptor)
		}
	}
	reports := gob.NewEncoder(os.NewFile(reportDescriptor, "reports"))
	var o order
	orders := gob.NewDecoder(os.NewFile(orderDescriptor, "orders"))
	if err = orders.Decode(&o); err == nil {
		err = restrict(o.Settings)
	}
	if err == nil && o.Ahead {
		o, err = awaitProgram(orders, reports, o.Renames)
	}
	if err == nil {
		err = os.Chdir(o.Dir)
	}
	if err == nil && o.StderrApart {
		err = errors.Join(unix.Dup3(stderrDescriptor, unix.Stderr, 0), unix.Close(stderrDescriptor))
	}
	if err != nil {
		return errors.Join(err, reports.Encode(report{Failed: true}))
	}
	if o.Resident {
		err = o.runAsInit(reports)
	} else {
		err = syscall.Exec(o.Path, o.Argv, o.Env)
	}
	if errno, refused := errors.AsType[syscall.Errno](err); refused {
		return reports.Encode(report{Errno: errno})
	}
	return err
}

// outlastSignals catches them, because the program would inherit an ignored signal.
func outlastSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
}

// runAsInit stays until the last process of its PID namespace has gone, since
// the kernel kills the others when it leaves.
func (o order) runAsInit(reports *gob.Encoder) error {
	outlastSignals()
	// A group of its own, so that Ctrl-C and `kill 0` spare the wrapper.
	attributes := &syscall.SysProcAttr{Setsid: true}
	if _, err := unix.IoctlGetInt(0, unix.TIOCGPGRP); err == nil {
		attributes = &syscall.SysProcAttr{Foreground: true}
	}
	program, err := syscall.ForkExec(o.Path, o.Argv, &syscall.ProcAttr{Env: o.Env, Files: []uintptr{0, 1, 2}, Sys: attributes})
	if err != nil {
		return err
	}
	if o.Ahead {
		// Only the program holds its output now, so that ends when the program does.
		_, _, _ = syscall.Close(0), syscall.Close(1), syscall.Close(2)
	}
	_ = reports.Encode(report{}) // With the supervisor dead, whoever reconciles the job ends the program.
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return nil //nolint:nilerr // There is no child left.
		case pid == program:
			alone := reapAll()
			_ = reports.Encode(report{Status: status, Alone: alone}) // As above.
			if alone && o.Ahead {
				// The unmounts wait until the starter, which has an outcome to record, hangs up.
				_, _ = syscall.Read(orderDescriptor, make([]byte, 1))
			}
		}
	}
}
