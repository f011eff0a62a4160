// Package cable is a TCP proxy on loopback that a test can break.
package cable

import (
	"maps"
	"net"
	"sync"
	"testing"
)

// Cable carries each connection to the first of its targets that accepts it.
type Cable struct {
	listener net.Listener

	mu      sync.Mutex
	changed *sync.Cond
	targets []string
	ends    map[*net.TCPConn]bool
	// stalled holds what is sent towards the target, and away from it.
	stalled [2]bool
	// frozen holds both directions of some connections.
	frozen map[*net.TCPConn]bool
}

// To returns a cable that lasts as long as the test.
func To(t testing.TB, targets ...string) *Cable {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := &Cable{listener: listener, targets: targets, ends: map[*net.TCPConn]bool{}}
	c.changed = sync.NewCond(&c.mu)
	t.Cleanup(func() { c.Unplug(); c.Resume() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.connect(near.(*net.TCPConn))
		}
	}()
	return c
}

// Addr is the host and port to connect to.
func (c *Cable) Addr() string { return c.listener.Addr().String() }

// Lead sends later connections to other targets.
func (c *Cable) Lead(targets ...string) { c.change(func() { c.targets = targets }) }

// Reset ends every open connection at once, and drops what was held.
func (c *Cable) Reset() {
	c.change(func() {
		for end := range c.ends {
			_ = end.SetLinger(0)
			_ = end.Close()
		}
		clear(c.ends)
	})
}

// Unplug is Reset, and refuses every later connection.
func (c *Cable) Unplug() {
	_ = c.listener.Close()
	c.Reset()
}

// Stall goes silent in both directions: it holds what is sent, and tells neither end that the other has left.
func (c *Cable) Stall() { c.change(func() { c.stalled = [2]bool{true, true} }) }

// StallReplies is Stall for what the targets send.
func (c *Cable) StallReplies() { c.change(func() { c.stalled[1] = true }) }

// Freeze is Stall for the connections that are open, as when a router forgets them. New ones work.
func (c *Cable) Freeze() { c.change(func() { c.frozen = maps.Clone(c.ends) }) }

// Resume delivers what was held, however late.
func (c *Cable) Resume() { c.change(func() { c.stalled, c.frozen = [2]bool{}, nil }) }

func (c *Cable) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	c.changed.Broadcast()
}

func (c *Cable) connect(near *net.TCPConn) {
	defer func() { _ = near.Close() }()
	c.mu.Lock()
	targets := c.targets
	c.mu.Unlock()
	for _, target := range targets {
		conn, err := net.Dial("tcp", target)
		if err != nil {
			continue
		}
		far := conn.(*net.TCPConn)
		c.change(func() { c.ends[near], c.ends[far] = true, true })
		var both sync.WaitGroup
		both.Go(func() { c.carry(0, near, far) })
		both.Go(func() { c.carry(1, far, near) })
		both.Wait()
		_ = far.Close()
		return
	}
}

func (c *Cable) carry(direction int, from, to *net.TCPConn) {
	defer func() { _ = to.CloseWrite() }()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		c.mu.Lock()
		for c.stalled[direction] || c.frozen[from] {
			c.changed.Wait()
		}
		c.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
