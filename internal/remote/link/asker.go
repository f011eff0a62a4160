package link

import (
	"context"
	"sync"
	"time"
)

const (
	// askEvery makes up for a change that no gateway passed on.
	askEvery   = 5 * time.Minute
	askAgainIn = 2 * time.Second
)

// asker puts a machine's questions to the gateway, one at a time.
type asker struct {
	wire    *wire
	wanted  chan struct{}
	answers chan []byte
	// ready is closed once the gateway has proved itself on this link.
	ready chan struct{}

	mu sync.Mutex
	// next is closed when the next question has had its answer.
	next chan struct{}
}

func newAsker(w *wire) *asker {
	return &asker{wire: w, wanted: make(chan struct{}, 1), answers: make(chan []byte, 1), ready: make(chan struct{}), next: make(chan struct{})}
}

// ask has a question sent, and returns what is closed after its answer.
func (a *asker) ask() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	select {
	case a.wanted <- struct{}{}:
	default:
	}
	return a.next
}

func (a *asker) hear(answer []byte) {
	select {
	case a.answers <- answer:
	default:
		a.wire.end(violation("an answer came unasked"))
	}
}

// run asks until the link ends, and calls linked after the first good answer.
func (a *asker) run(ctx context.Context, v *verifier, linked func()) {
	first := sync.OnceFunc(func() {
		linked()
		close(a.ready)
	})
	for {
		a.mu.Lock()
		answered := a.next
		a.next = make(chan struct{})
		select {
		case <-a.wanted:
		default:
		}
		a.mu.Unlock()

		learned, err := a.round(v)
		if err != nil {
			a.wire.end(err)
			return
		}
		pause := askAgainIn
		if learned {
			first()
			pause = askEvery
		}
		if !v.stopRevoked(ctx) {
			pause = askAgainIn
		}
		close(answered)
		select {
		case <-a.wanted:
		case <-time.After(pause):
		case <-a.wire.alive.Done():
			return
		}
	}
}

func (a *asker) round(v *verifier) (learned bool, err error) {
	asked, logins := v.question()
	a.wire.sendJSON(kindQuestion, asked)
	select {
	case answer := <-a.answers:
		if len(answer) == 0 {
			return false, nil
		}
		return true, v.learn(answer, asked, logins)
	// A late answer would set the clock late.
	case <-time.After(maxSkew):
		return false, errSilent
	case <-a.wire.alive.Done():
		return false, context.Cause(a.wire.alive)
	}
}

// await reports whether an event came in time for a call.
func await(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
	}
	select {
	case <-event:
		return true
	case <-ctx.Done():
	case <-time.After(2 * standingPatience):
	}
	return false
}
