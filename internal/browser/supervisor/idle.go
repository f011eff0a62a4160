package supervisor

import (
	"context"
	"os"
	"sync"
	"time"

	"gangway/internal/browser"
)

// emptyLife is how long a supervisor stays that has no tab to keep.
const emptyLife = time.Minute

// activity knows when the supervisor was last needed.
type activity struct {
	mu      sync.Mutex
	calls   int
	last    time.Time
	limit   time.Duration
	retired bool
}

func (a *activity) enter() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.retired {
		a.calls++
	}
	return !a.retired
}

func (a *activity) leave() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls--
	a.last = time.Now()
}

// allow keeps the longest idle time that any caller wants.
func (a *activity) allow(idle time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.limit = max(a.limit, idle)
}

// retire refuses further calls if there has been none for long enough.
func (a *activity) retire(empty bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	limit := a.limit
	if limit == 0 || empty && limit > emptyLife {
		limit = emptyLife
	}
	a.retired = a.calls == 0 && time.Since(a.last) >= limit
	return a.retired
}

// leaveWhenIdle also leaves when the socket is removed, since no call can come after that.
func (s *Supervisor) leaveWhenIdle(ctx context.Context) {
	defer s.stop()
	socket, _ := os.Lstat(s.dir.Socket())
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if now, _ := os.Lstat(s.dir.Socket()); socket != nil && !os.SameFile(socket, now) {
			return
		}
		if tabs, onScreen := s.keeps(); !onScreen && s.activity.retire(tabs == 0) {
			return
		}
	}
}

// keeps counts tabs, and says whether leaving would close a window in which a person may be working.
func (s *Supervisor) keeps() (tabs int, onScreen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tabs {
		if choice := t.browser.choice; choice.Way() == browser.Managed && !choice.IsHeadless() {
			onScreen = true
		}
	}
	return len(s.tabs), onScreen
}

func (s *Supervisor) leave(context.Context, browser.Choice, browser.None) (browser.None, error) {
	s.stop()
	return browser.None{}, nil
}
