package mcpserver

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/policy"
)

// SessionLimits bound the sessions of clients that open with initialize.
type SessionLimits struct {
	// PerAccount is never a reason to refuse: many hosts do not end their
	// sessions, so the one that was used least recently makes room.
	PerAccount int
	// Idle is how long a session lasts with no request or stream open.
	Idle time.Duration
}

// session has a server on /mcp, or else an input on /sse.
type session struct {
	id     string
	caller policy.Caller
	server *mcp.Server
	input  io.Writer
	open   context.Context
	end    context.CancelFunc

	// The table's mutex guards these.
	visits   int
	lastUsed time.Time
	expiry   *time.Timer
}

func (t *sessions) fresh(ctx context.Context, caller policy.Caller) *session {
	s := &session{id: t.issuer + "." + rand.Text(), caller: caller}
	s.open, s.end = context.WithCancel(ctx)
	return s
}

type sessions struct {
	SessionLimits
	// issuer starts every id of this process.
	issuer string
	mu     sync.Mutex
	byID   map[string]*session
}

// isForeign reports whether another gateway, or this server before a restart, gave out an id.
func (t *sessions) isForeign(id string) bool {
	issuer, rest, _ := strings.Cut(id, ".")
	return issuer != t.issuer && len(issuer) == len(t.issuer) && len(rest) == len(t.issuer)
}

// add also enters the session.
func (t *sessions) add(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var stalest *session
	count := 0
	for _, other := range t.byID {
		if other.caller.Account == s.caller.Account {
			if count++; stalest == nil || other.stalerThan(stalest) {
				stalest = other
			}
		}
	}
	if stalest != nil && count >= t.PerAccount {
		t.drop(stalest)
	}
	s.visits, s.lastUsed, t.byID[s.id] = 1, time.Now(), s
	s.expiry = time.AfterFunc(t.Idle, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if s.visits == 0 && time.Since(s.lastUsed) >= t.Idle {
			t.drop(s)
		}
	})
}

func (s *session) stalerThan(other *session) bool {
	if (s.visits == 0) != (other.visits == 0) {
		return s.visits == 0
	}
	return s.lastUsed.Before(other.lastUsed)
}

// enter does not tell another's session, or one from before a change of the account, from none.
func (t *sessions) enter(id string, caller policy.Caller, sse bool) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[id]
	if s == nil || s.caller != caller || sse != (s.input != nil) {
		return nil
	}
	s.visits, s.lastUsed = s.visits+1, time.Now()
	return s
}

func (t *sessions) leave(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.visits, s.lastUsed = s.visits-1, time.Now()
	if !s.alive() {
		t.drop(s)
	} else if s.visits == 0 {
		s.expiry.Reset(t.Idle)
	}
}

// alive is false after DELETE, a failed initialize, or the end of an SSE stream.
func (s *session) alive() bool {
	if s.open.Err() != nil || s.server == nil {
		return s.open.Err() == nil
	}
	for range s.server.Sessions() {
		return true
	}
	return false
}

// drop ends the session's waits and forms. Its other calls finish.
func (t *sessions) drop(s *session) {
	delete(t.byID, s.id)
	s.expiry.Stop()
	s.end()
	// The SDK sends no reply once it is closing, so the last request to leave does that.
	if s.server != nil && s.visits == 0 {
		for connection := range s.server.Sessions() {
			go func() { _ = connection.Close() }() // Nobody is left to tell.
		}
	}
}

func refuseSession(w http.ResponseWriter) {
	// In plain text, as clients take a JSON-RPC error for the answer to one call.
	http.Error(w, "That session has ended. Start a new one with initialize; the token is still good.", http.StatusNotFound)
}
