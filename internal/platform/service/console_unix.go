//go:build unix

package service

// LeaveConsole does nothing: only Windows gives a service a window.
func LeaveConsole() {}
