package link

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"gangway/internal/plainjson"
)

// A batch holds short messages up to a chunk, one more of them, and a chunk of a long one.
type batch [3*chunkBytes + 2*headerBytes]byte

var batches = sync.Pool{New: func() any { return new(batch) }}

// outbox orders what a wire sends. Long messages take turns, a chunk each, and
// short ones go between any two chunks.
type outbox struct {
	mu sync.Mutex
	// drained hears of each write.
	drained *sync.Cond
	short   []*outgoing
	// begun holds the long messages inside the window, and waiting the rest.
	begun, waiting []*outgoing
	begunBytes     int
	backlogBytes   int
	writing        bool
}

// outgoing is guarded by the outbox's mutex.
type outgoing struct {
	message
	taken int
	// gone says that the other end may have all of it.
	gone      bool
	retracted bool
}

// send never blocks. body must not change afterwards.
func (w *wire) send(k kind, id uint32, body []byte) *outgoing {
	m := &outgoing{message: message{kind: k, id: id, body: body}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.enqueue(m)
	return m
}

func (w *wire) sendJSON(k kind, value any) {
	body, _ := plainjson.Marshal(value) // The link's own messages always encode.
	w.send(k, 0, body)
}

// ping adds nothing to a backlog, which is a sign of life already.
func (w *wire) ping() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.writing {
		w.enqueue(&outgoing{message: message{kind: kindPing}})
	}
}

func (w *wire) enqueue(m *outgoing) {
	if w.alive.Err() != nil {
		return
	}
	if w.backlogBytes += len(m.body); len(m.body) <= chunkBytes {
		w.short = append(w.short, m)
	} else {
		w.waiting = append(w.waiting, m)
	}
	if !w.writing {
		w.writing = true
		go w.writeAll()
	}
}

// retract reports whether the other end will never have the whole message.
func (w *wire) retract(m *outgoing) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.gone || m.retracted {
		return m.retracted
	}
	m.retracted, w.backlogBytes = true, w.backlogBytes-(len(m.body)-m.taken)
	same := func(other *outgoing) bool { return other == m }
	w.short, w.waiting = slices.DeleteFunc(w.short, same), slices.DeleteFunc(w.waiting, same)
	return true
}

func (w *wire) writeAll() {
	buffer := batches.Get().(*batch)
	defer batches.Put(buffer)
	for frames := w.take(buffer[:0]); len(frames) > 0; frames = w.take(buffer[:0]) {
		if _, err := w.conn.Write(frames); err != nil {
			w.end(err)
			return
		}
	}
}

// take fills a batch. The writer ends on an empty one.
func (w *wire) take(frames []byte) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.drained.Broadcast()
	count := 0
	for ; count < len(w.short) && len(frames) < chunkBytes; count++ {
		frames = w.appendFrame(frames, w.short[count])
	}
	w.short = slices.Delete(w.short, 0, count)
	for turned := false; !turned; {
		if w.begin(); len(w.begun) == 0 {
			break
		}
		m, before := w.begun[0], len(frames)
		w.begun = slices.Delete(w.begun, 0, 1)
		if frames = w.appendFrame(frames, m); m.gone || m.retracted {
			w.begunBytes -= len(m.body)
		} else {
			w.begun = append(w.begun, m)
		}
		turned = len(frames) > before
	}
	w.writing = len(frames) > 0
	return frames
}

// begin lets in the waiting messages that fit the window.
func (w *wire) begin() {
	w.waiting = slices.DeleteFunc(w.waiting, func(m *outgoing) bool {
		room := windowBytes - w.begunBytes
		if len(m.body) > largeBytes {
			room -= reserveBytes
		}
		if len(m.body) > room {
			return false
		}
		w.begun, w.begunBytes = append(w.begun, m), w.begunBytes+len(m.body)
		return true
	})
}

func (w *wire) appendFrame(frames []byte, m *outgoing) []byte {
	chunk := m.body[m.taken:min(m.taken+chunkBytes, len(m.body))]
	switch {
	case m.retracted && m.taken == 0:
		return frames
	case m.retracted:
		return appendHeader(frames, kindDrop, m.id, 0)
	case m.taken == 0:
		frames = appendHeader(frames, m.kind, m.id, len(m.body))
	default:
		frames = appendHeader(frames, kindMore, m.id, len(chunk))
	}
	m.taken, w.backlogBytes = m.taken+len(chunk), w.backlogBytes-len(chunk)
	m.gone = m.taken == len(m.body)
	return append(frames, chunk...)
}

func appendHeader(frames []byte, k kind, id uint32, size int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(append(frames, byte(k)), id), uint32(size))
}

func (w *wire) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drained.Broadcast()
}

// waitUntil asks ready, under the mutex, after each write. It gives up when ctx or the link ends.
func (w *wire) waitUntil(ctx context.Context, ready func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ready() {
		return
	}
	defer context.AfterFunc(ctx, w.wake)()
	for !ready() && ctx.Err() == nil && w.alive.Err() == nil {
		w.drained.Wait()
	}
}

func (w *wire) flush(ctx context.Context) { w.waitUntil(ctx, func() bool { return !w.writing }) }
