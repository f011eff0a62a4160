// Package stack grows a goroutine's stack in one step. Left alone it doubles
// again and again, and each time the runtime looks up every frame in tables
// that are spread over the binary: the deeper the call, the more it costs.
package stack

// frameBytes makes the stack 32 KiB, which holds a tool call or a ledger write.
const frameBytes = 24 << 10

// Reserve is for the start of a goroutine that will go deep.
func Reserve() { withFrame(-1) }

// withFrame has a large frame, which it need not touch.
//
//go:noinline
func withFrame(at int) byte {
	if at < 0 {
		return 0
	}
	var frame [frameBytes]byte
	frame[at/2] = 1
	return frame[at]
}
