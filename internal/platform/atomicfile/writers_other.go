//go:build !linux && !windows

package atomicfile

import "os"

// writerGuard does nothing here, as macOS cannot tell that a file is open.
type writerGuard struct{}

func holdOffWriters(*os.Root, string) (writerGuard, error) { return writerGuard{}, nil }

func (writerGuard) stayedOut(_ *os.Root, displaced string, holds func(string) bool) bool {
	return holds(displaced)
}

func (writerGuard) release() {}
