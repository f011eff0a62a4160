// Package early tunes the runtime before the libraries are initialised. Go
// starts with the packages whose imports are done, so it must import next to nothing.
package early

import (
	"runtime"

	"gangway/internal/platform/stack"
)

func init() {
	// The NATS server links the profiler, which would otherwise sample the heap of every process.
	runtime.MemProfileRate = 0
	stack.Reserve()
}
