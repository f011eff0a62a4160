package service

import (
	"os"

	"golang.org/x/sys/windows"
)

// LeaveConsole closes the window that a logon task is given.
func LeaveConsole() {
	if nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stdout, os.Stderr = nowhere, nowhere
		_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("FreeConsole").Call() // At worst the window stays.
	}
}
