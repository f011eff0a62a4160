package mcpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/dispatch"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
	// lingerAfterClose lets notifications/cancelled still find its call, as
	// clients close the stream first.
	lingerAfterClose = 2 * time.Second
	keepAliveGap     = 15 * time.Second
	visitKey         = "visit"
)

// HTTP serves Streamable HTTP and the old SSE transport to callers whom
// somebody else has authenticated.
type HTTP struct {
	options Options
	// draining ends waits and streams. working ends every call.
	draining, working context.Context
	stopWork          context.CancelFunc
	// running is read-locked by each call, which may outlast its HTTP request.
	running sync.RWMutex

	// The SDK serves 2026-07-28 only without sessions, and can ask an older client only within one.
	stateless, stateful http.Handler
	sessions            *sessions
	calls               calls
	// budgets maps an account to its *budget.
	budgets sync.Map
}

// NewHTTP returns transports whose waits and streams end with ctx.
func NewHTTP(ctx context.Context, options Options, limits SessionLimits) *HTTP {
	h := &HTTP{options: options, draining: ctx, sessions: &sessions{SessionLimits: limits, issuer: rand.Text(), byID: map[string]*session{}}}
	h.working, h.stopWork = context.WithCancel(context.WithoutCancel(ctx))
	shared := h.newServer("")
	options.announceChanges(ctx, shared)
	// Package web checks Host, in a way that works behind a tunnel.
	settings := mcp.StreamableHTTPOptions{DisableLocalhostProtection: true, MaxRequestBodyBytes: tool.MaxRequestBytes, StreamKeepAlive: keepAliveGap}
	h.stateful = carryingVisit(mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server { return visitIn(r.Context()).session.server }, &settings))
	settings.Stateless = true
	settings.OnRequestSummary = func(ctx context.Context, summary mcp.StreamableHTTPRequestSummary) {
		h.calls.add(visitIn(ctx), summary.RequestID)
	}
	h.stateless = carryingVisit(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return shared }, &settings))
	return h
}

// Close gives the calls under way time to finish, and then time to roll back.
func (h *HTTP) Close() {
	defer h.stopWork()
	idle := make(chan struct{})
	go func() {
		h.running.Lock()
		defer h.running.Unlock()
		close(idle)
	}()
	for range 2 {
		select {
		case <-idle:
			return
		case <-time.After(shutdownGrace):
			h.stopWork()
		}
	}
}

// visit is one HTTP request on its way through the SDK.
type visit struct {
	handler
	session    *session
	budget     *budget
	credential string
	id         jsonrpc.ID
	// cancelled ends when a request without a session is withdrawn.
	cancelled context.Context
	cancel    context.CancelCauseFunc
	withdrawn atomic.Bool
}

type visitContextKey struct{}

func visitIn(ctx context.Context) *visit { return ctx.Value(visitContextKey{}).(*visit) }

// carryingVisit passes the visit on as a token's details, the only thing that
// the SDK takes from an HTTP request to a session's method.
func carryingVisit(next http.Handler) http.Handler {
	return auth.RequireBearerToken(func(ctx context.Context, _ string, _ *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{Extra: map[string]any{visitKey: visitIn(ctx)}}, nil
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(next)
}

func visitOf(request mcp.Request) *visit {
	return request.GetExtra().TokenInfo.Extra[visitKey].(*visit)
}

func (h *HTTP) newServer(sessionID string) *mcp.Server {
	server := h.options.newServer(sessionID, func(request mcp.Request) *handler { return &visitOf(request).handler })
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			h.running.RLock()
			defer h.running.RUnlock()
			v := visitOf(request)
			defer func() { v.withdrawn.Store(isWithdrawn(ctx) || v.cancelled.Err() != nil) }()
			return v.budget.replies.counting(endingWith(h.working)(endingWith(v.cancelled)(next)))(ctx, method, request)
		}
	})
	return server
}

// ServeStreamable answers a request to /mcp.
func (h *HTTP) ServeStreamable(w http.ResponseWriter, r *http.Request, caller policy.Caller) {
	budget := h.budgetOf(caller)
	body, release, ok := budget.read(w, r)
	if !ok {
		return
	}
	defer release()
	v := &visit{budget: budget, credential: r.Header.Get("Authorization")}
	v.cancelled, v.cancel = context.WithCancelCause(context.Background())
	next, connected := h.stateless, h.draining
	if v.session, ok = h.sessionFor(w, r, caller, body); !ok {
		return
	}
	if v.session != nil {
		defer h.sessions.leave(v.session)
		next, connected = h.stateful, v.session.open
		if r.Method == http.MethodDelete {
			// The SDK would first sit out the session's waits.
			v.session.end()
			w.WriteHeader(http.StatusNoContent)
			return
		}
	} else if id, found := cancelledID(requestIn(body, cancelledNotice)); found {
		h.calls.withdraw(v.credential, id)
	}
	disconnected, disconnect := context.WithCancel(connected)
	v.handler = handler{Options: h.options, connected: connected, request: dispatch.Request{
		Caller: caller, Transport: "http", Throttle: budget.replies.waitForRoom, Disconnected: disconnected,
		Traceparent: ident.ParseTraceparent(strings.Join(r.Header.Values("Traceparent"), ",")).Traceparent(),
	}}
	// A closed stream cannot be told from a lost link, so it ends only waits.
	context.AfterFunc(r.Context(), func() { time.AfterFunc(lingerAfterClose, disconnect) })
	defer h.calls.remove(v)
	ctx := r.Context()
	if r.Method == http.MethodGet {
		var endStream context.CancelFunc
		ctx, endStream = context.WithCancel(ctx)
		defer endStream()
		defer context.AfterFunc(connected, endStream)()
	}
	inner := r.Clone(context.WithValue(ctx, visitContextKey{}, v))
	inner.Header.Set("Authorization", "Bearer checked")
	inner.Body = io.NopCloser(bytes.NewReader(body))
	// The other calls of a batch still need their replies.
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		w = silencing{w, v}
	}
	next.ServeHTTP(w, inner)
}

// sessionFor is nil for a request that needs none. It is not ok if it has refused the request.
func (h *HTTP) sessionFor(w http.ResponseWriter, r *http.Request, caller policy.Caller, body []byte) (s *session, ok bool) {
	if r.Header.Get(revisionHeader) >= CurrentRevision {
		return nil, checkTaskName(w, r, body)
	}
	// Few clients start again after a 404, and all but forms works with no session.
	if id := r.Header.Get(sessionHeader); id != "" && !h.sessions.isForeign(id) {
		if s = h.sessions.enter(id, caller, false); s == nil {
			refuseSession(w)
			return nil, false
		}
		return s, true
	}
	initialize := requestIn(body, "initialize")
	switch {
	case initialize == nil:
		return nil, true
	case h.options.CurrentOnly:
		refuseHTTP(w, http.StatusBadRequest, findID(body),
			jsonrpc.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: currentOnlyAdvice, Data: unsupportedRevision(initialize)})
		return nil, false
	}
	s = h.sessions.fresh(h.draining, caller)
	s.server = h.newServer(s.id)
	h.options.announceChanges(s.open, s.server)
	h.sessions.add(s)
	return s, true
}
