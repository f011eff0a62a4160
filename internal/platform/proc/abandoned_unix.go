//go:build unix

package proc

// FindsAbandoned reports whether [EndAbandoned] can tell that nothing is left.
func FindsAbandoned() bool { return canListProcesses() }
