package proc

import (
	"encoding/gob"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Waiting is a resident wrapper that was started ahead of its program. It is
// sent its settings, then one byte for each check of its mounts, and last the
// program behind its streams. It answers each, and leaves by itself when its starter does.
type Waiting struct {
	tree            *Tree
	resident        int
	orders, reports *os.File
	encoder         *gob.Encoder
	decoder         *gob.Decoder
}

// ErrStale says that a waiting wrapper cannot be used, and that nothing has run.
var ErrStale = errors.New("the sandbox that was built ahead is out of date")

// StartAhead returns once a resident wrapper has applied its settings. Until
// [Waiting.Start], this process may still start and wait for others. Only with
// renames does [Waiting.Check] see that a mount has moved, and it then takes longer.
func StartAhead(w Wrapper, name string, renames bool) (*Waiting, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	t, orders, reports, err := startWrapper(Program{Path: w.Argv[0], Argv: w.Argv, Dir: "/", Stdin: null, Stdout: null, Stderr: null}, name)
	if err != nil {
		return nil, err
	}
	waiting := &Waiting{t, w.Resident, orders, reports, gob.NewEncoder(orders), gob.NewDecoder(reports)}
	if waiting.encoder.Encode(order{Ahead: true, Renames: renames, Settings: w.Settings}) != nil || !waiting.agrees() {
		waiting.Close()
		return nil, ErrWrapperFailed
	}
	return waiting, nil
}

func (w *Waiting) agrees() bool {
	var answer report
	return w.decoder.Decode(&answer) == nil && !answer.Failed
}

// Check reports whether the wrapper still has the mounts that it began with,
// and whether rest holds, which runs meanwhile. After a no, it cannot be used.
func (w *Waiting) Check(rest func() bool) bool {
	asked := w.signal(nil)
	return rest() && asked && w.agrees()
}

func (w *Waiting) signal(streams []byte) bool {
	return unix.Sendmsg(int(w.orders.Fd()), []byte{0}, streams, nil, unix.MSG_NOSIGNAL) == nil
}

// Start is [StartWrapped] for a program that has no terminal. It can be called once, after [Waiting.Check].
func (w *Waiting) Start(p Program) (*Tree, error) {
	if !w.signal(unix.UnixRights(int(p.Stdin.Fd()), int(p.Stdout.Fd()), int(p.Stderr.Fd()))) {
		return nil, ErrStale
	}
	t := w.tree
	_ = w.encoder.Encode(t.orderFor(p, w.resident)) // A wrapper that has gone sends no report either.
	var start report
	if err := w.decoder.Decode(&start); err != nil || start.Failed || start.Errno != 0 {
		go t.reap()
		w.Dismiss()
		return nil, t.abandon(start)
	}
	t.wrappers, t.relayed = w.resident, make(chan Exit, 1)
	go func() {
		var end report
		err := w.decoder.Decode(&end)
		if err == nil && end.Alone {
			// Nothing of the program's is left, so nobody need wait for the wrapper's unmounts.
			close(t.childless)
		} else {
			go t.reap()
		}
		if err == nil {
			t.relayed <- exitOf(end.Status)
		} else {
			t.relayed <- <-t.exited
		}
	}()
	return t, nil
}

// Dismiss makes a wrapper leave that has no program, or none any more.
func (w *Waiting) Dismiss() { _ = w.orders.Close() }

// Close waits for the wrapper to go. Its tree, if it got a program, must have ended.
func (w *Waiting) Close() {
	w.Dismiss()
	_ = w.reports.Close()
	// Any other error says that a tree has reaped it.
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(w.tree.leader, nil, 0, nil)
	}
}

// awaitProgram is the far end of [Waiting].
func awaitProgram(orders *gob.Decoder, reports *gob.Encoder, renames bool) (o order, err error) {
	outlastSignals() // The first call takes a new thread.
	mounts := WatchMounts()
	defer mounts.Close()
	table := mounts.Table
	if renames {
		table = MountTable
	}
	built, err := table()
	if err == nil {
		err = reports.Encode(report{})
	}
	if err != nil {
		return o, err
	}
	var streams []int
	for {
		if streams, err = receiveStreams(); err != nil {
			return o, err
		}
		if streams != nil {
			break
		}
		// Removing or replacing a file outside takes away the mount that covers it here.
		if now, err := table(); err != nil || now != built {
			return o, ErrStale
		}
		if err := reports.Encode(report{}); err != nil {
			return o, err
		}
	}
	// The streams are taken last, so that a wrapper that is dismissed writes nothing to them.
	if err := orders.Decode(&o); err != nil {
		return o, err
	}
	for standard, stream := range streams {
		if err := errors.Join(unix.Dup3(stream, standard, 0), unix.Close(stream)); err != nil {
			return o, err
		}
	}
	o.Ahead = true
	return o, nil
}

// receiveStreams returns none for a byte that asks for a check.
func receiveStreams() ([]int, error) {
	const count, bytesEach = 3, 4
	control := make([]byte, unix.CmsgSpace(count*bytesEach))
	for {
		received, length, _, _, err := unix.Recvmsg(orderDescriptor, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil || received == 1 && length == 0 {
			return nil, err
		}
		messages, err := unix.ParseSocketControlMessage(control[:length])
		if err != nil || len(messages) != 1 {
			return nil, ErrStale
		}
		streams, err := unix.ParseUnixRights(&messages[0])
		if err != nil || len(streams) != count {
			return nil, ErrStale
		}
		return streams, nil
	}
}

// reapAll reports whether this process is left with no child.
func reapAll() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG|syscall.WALL, nil); pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
	}
}
