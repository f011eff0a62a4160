package plugin

import (
	"bytes"
	"io"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"gangway/internal/fault"
)

const (
	// What nobody asked for may come at noisePerSecond, after a burst. A message weighs messageWeight more than its bytes.
	noisePerSecond = 1 << 20
	noiseBurst     = 2 * MaxMessageBytes
	messageWeight  = 256
)

func newNoiseLimit() *rate.Limiter { return rate.NewLimiter(noisePerSecond, noiseBurst) }

// meter weighs the event streams of an HTTP server, which the SDK would read and queue without bound.
type meter struct {
	noise *rate.Limiter
	// stop ends the instance.
	stop func(error)

	mu sync.Mutex
	// credit is what the open requests may still bring, before it counts as noise.
	open, credit int
}

// ask allows for one reply, until the function that it returns is called.
func (m *meter) ask() (answered func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open, m.credit = m.open+1, m.credit+MaxMessageBytes
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.open--
		m.credit = min(m.credit, m.open*MaxMessageBytes)
	}
}

func (m *meter) admits(chunk []byte) bool {
	weight := len(chunk) + messageWeight*(bytes.Count(chunk, []byte("\n\n"))+bytes.Count(chunk, []byte("\n\r\n")))
	m.mu.Lock()
	defer m.mu.Unlock()
	paid := min(weight, m.credit)
	m.credit -= paid
	return m.noise.AllowN(time.Now(), weight-paid)
}

// metered is an event stream.
type metered struct {
	io.ReadCloser
	meter *meter
}

func (s metered) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	if !s.meter.admits(buffer[:n]) {
		flood := fault.New(fault.LimitExceeded, reasonFlood, "It flooded its event stream, and was disconnected.")
		s.meter.stop(flood)
		return 0, flood
	}
	return n, err
}
