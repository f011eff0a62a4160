package awake

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sys/windows"
)

const (
	continuous     = 0x80000000
	systemRequired = 0x00000001
)

func hold(ctx context.Context) error {
	// The request belongs to a thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	request := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadExecutionState")
	if previous, _, _ := request.Call(continuous | systemRequired); previous == 0 {
		return errors.New("SetThreadExecutionState failed")
	}
	<-ctx.Done()
	_, _, _ = request.Call(continuous) // It has just taken the same flag.
	return nil
}
