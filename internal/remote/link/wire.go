// Package link is the wire between a gateway and a machine, and both its ends.
//
// The gateway that took a request encodes it with [Keyring.Sign], and reads the
// reply with [DecodeResult]. The gateway that holds the link passes both on
// unread, with [Peer.Forward]. The machine runs a [Client].
package link

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"gangway/internal/tool"
)

// Protocol is the version of the frames and of what they carry. New kinds of
// frame and new JSON members need no new version: both ends skip the unknown.
const Protocol = 1

// A frame is a kind, an id and a size, then up to chunkBytes of a message. The
// first frame of a message gives its whole size. Calls have ids from 1, and the
// messages about the link itself, of which one is under way at a time, have 0.
type kind byte

const (
	kindMore      kind = 1 // the next chunk of a message
	kindDrop      kind = 2 // a message will not be finished
	kindPing      kind = 3
	kindHello     kind = 4
	kindWelcome   kind = 5
	kindCatalogue kind = 6
	kindCall      kind = 7
	kindResult    kind = 8
	kindWithdraw  kind = 9  // the caller cancelled on purpose
	kindAbandon   kind = 10 // the caller is gone
	kindQuestion  kind = 11
	kindStanding  kind = 12
	kindChanged   kind = 13 // the machine should ask its question again
	kindOffer     kind = 14 // the catalogue has changed to this
)

const (
	headerBytes = 9
	chunkBytes  = 32 << 10
	// windowBytes bounds the messages that are begun and not finished.
	windowBytes = 40 << 20
	// A message over largeBytes leaves reserveBytes of the window to smaller ones.
	largeBytes   = 1 << 20
	reserveBytes = 4 << 20

	// MaxCallBytes bounds an encoded call.
	MaxCallBytes = tool.MaxRequestBytes + 1<<20
	// MaxResultBytes bounds an encoded result.
	MaxResultBytes = tool.MaxReplyBytes + 1<<20
	maxNoteBytes   = 256 << 10

	// maxCalls may be unanswered at once, and hold maxHeldBytes in those that
	// take more than a frame.
	maxCalls     = 2048
	maxHeldBytes = 64 << 20

	heartbeat = 4 * time.Second
	// deadAfter counts beats, not time, so that a pause of this process does
	// not pass for the silence of the other.
	deadAfter         = 3
	handshakePatience = 30 * time.Second
)

var (
	errSilent   = errors.New("the other end went silent")
	errProtocol = errors.New("the other end broke the link's protocol")
)

func violation(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errProtocol, fmt.Sprintf(format, args...))
}

type message struct {
	kind kind
	id   uint32
	body []byte
	// arrived is when its first frame did.
	arrived time.Time
}

// wire carries many messages at once over a stream. While idle it holds no
// buffer, and no goroutine besides the one that reads.
type wire struct {
	conn io.ReadWriteCloser
	// alive ends with the link, and its cause says why.
	alive  context.Context
	end    context.CancelCauseFunc
	silent atomic.Int32
	outbox

	// These belong to the reader.
	header       [headerBytes]byte
	partial      map[uint32]*message
	partialBytes int
}

func newWire(conn io.ReadWriteCloser) *wire {
	w := &wire{conn: conn, partial: map[uint32]*message{}}
	w.alive, w.end = context.WithCancelCause(context.Background())
	w.drained = sync.NewCond(&w.mu)
	context.AfterFunc(w.alive, func() {
		_ = conn.Close() // The link has ended, and its cause is known.
		w.wake()
	})
	time.AfterFunc(heartbeat, w.beat)
	return w
}

func (w *wire) beat() {
	if w.silent.Add(1) > deadAfter {
		w.end(errSilent)
	}
	if w.alive.Err() == nil {
		w.ping()
		time.AfterFunc(heartbeat, w.beat)
	}
}

// fail ends the link, and returns the first reason that it had.
func (w *wire) fail(err error) error {
	w.end(err)
	return context.Cause(w.alive)
}

// Read takes any byte as a sign of life, so that a slow link is not a dead one.
func (w *wire) Read(into []byte) (int, error) {
	n, err := w.conn.Read(into)
	if n > 0 {
		w.silent.Store(0)
	}
	return n, err
}

// receive returns the next whole message. limit says how large one may be, or
// is negative for one that must not come, before any memory is spent on it.
func (w *wire) receive(limit func(kind, uint32) int) (message, error) {
	for {
		m, err := w.readFrame(limit)
		if err != nil {
			return message{}, w.fail(err)
		}
		if m != nil {
			return *m, nil
		}
	}
}

func (w *wire) readFrame(limit func(kind, uint32) int) (whole *message, err error) {
	if _, err := io.ReadFull(w, w.header[:]); err != nil {
		return nil, err
	}
	k, id, size := kind(w.header[0]), binary.BigEndian.Uint32(w.header[1:]), int64(binary.BigEndian.Uint32(w.header[5:]))
	m := w.partial[id]
	switch {
	case k == kindPing && size == 0:
		return nil, nil
	case k == kindDrop && m != nil && size == 0:
		w.forget(m)
		return nil, nil
	case k == kindMore && m != nil && size == int64(m.nextChunk()):
	case k <= kindPing || size > int64(limit(k, id)):
		return nil, violation("a frame of kind %d and size %d", k, size)
	case size <= chunkBytes:
		m = &message{k, id, make([]byte, size), time.Now()}
		_, err = io.ReadFull(w, m.body)
		return m, err
	case m != nil || int64(w.partialBytes)+size > windowBytes:
		return nil, violation("too much was begun at once")
	default:
		m = &message{k, id, make([]byte, 0, size), time.Now()}
		w.partial[id], w.partialBytes = m, w.partialBytes+cap(m.body)
	}
	start := len(m.body)
	m.body = m.body[:start+m.nextChunk()]
	if _, err := io.ReadFull(w, m.body[start:]); err != nil || len(m.body) < cap(m.body) {
		return nil, err
	}
	w.forget(m)
	return m, nil
}

func (m *message) nextChunk() int { return min(cap(m.body)-len(m.body), chunkBytes) }

func (w *wire) forget(m *message) {
	delete(w.partial, m.id)
	w.partialBytes -= cap(m.body)
}

// expect receives a message of the handshake.
func (w *wire) expect(wanted kind, most int) ([]byte, error) {
	m, err := w.receive(func(k kind, id uint32) int {
		if k != wanted || id != 0 {
			return -1
		}
		return most
	})
	return m.body, err
}

// handshaking ends the link if ctx ends or time runs out before done is called.
func (w *wire) handshaking(ctx context.Context) (done func()) {
	ctx, cancel := context.WithTimeoutCause(ctx, handshakePatience, errSilent)
	unwatch := context.AfterFunc(ctx, func() { w.end(context.Cause(ctx)) })
	return func() {
		unwatch()
		cancel()
	}
}
