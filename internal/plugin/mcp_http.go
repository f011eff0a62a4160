package plugin

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/fault"
	"gangway/internal/platform/outbound"
)

// farewell is how long a server gets to take note that its session has ended.
const farewell = 500 * time.Millisecond

// remote is an MCP server at an address.
type remote struct {
	server
	meter *meter
	// alive is the instance's.
	alive context.Context
}

func (p *Plugin) dial(ctx context.Context, in *instance, endpoint Endpoint) (Source, error) {
	origin, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, err
	}
	r := remote{meter: &meter{noise: newNoiseLimit(), stop: in.end}, alive: in.alive}
	client := &http.Client{Transport: courier{origin, endpoint.Header, r.meter}}
	posting, last := withExchange(ctx, "")
	r.server, err = p.connect(posting, in, &mcp.StreamableClientTransport{Endpoint: endpoint.URL, HTTPClient: client, MaxEventSize: MaxMessageBytes}, latestRevision)
	if err == nil {
		return r, nil
	}
	// This is how the protocol tells a server of its older HTTP+SSE transport.
	if last.answered(http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) {
		var failure error
		r.server, failure = p.connect(ctx, in, &mcp.SSEClientTransport{Endpoint: endpoint.URL, HTTPClient: client, MaxEventSize: MaxMessageBytes}, handshakeRevision)
		if failure == nil {
			return r, nil
		}
		return nil, errors.Join(last.explain(err), failure)
	}
	return nil, last.explain(err)
}

func (r remote) Tools(ctx context.Context) ([]Tool, error) {
	defer r.meter.ask()()
	ctx, last := withExchange(ctx, "")
	tools, err := r.server.Tools(ctx)
	return tools, last.explain(err)
}

func (r remote) Call(ctx context.Context, request Request) (Reply, error) {
	defer r.meter.ask()()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	flooded := func() bool { return describe(context.Cause(r.alive)).Details.Reason == reasonFlood }
	// The SDK would try to resume the stream.
	defer context.AfterFunc(r.alive, func() {
		if flooded() {
			cancel()
		}
	})()
	ctx, last := withExchange(ctx, request.Traceparent)
	reply, err := r.server.Call(ctx, request)
	if err != nil && flooded() {
		return reply, io.ErrUnexpectedEOF
	}
	return reply, last.explain(err)
}

func (r remote) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	_, _ = within(ctx, func() (any, error) { return nil, r.session.Close() }) // The server ends an idle session itself.
}

// exchange keeps how the POST of a request failed, which the SDK tells only in words.
type exchange struct {
	traceparent string

	mu      sync.Mutex
	status  int
	failure error
}

type exchangeKey struct{}

func withExchange(ctx context.Context, traceparent string) (context.Context, *exchange) {
	e := &exchange{traceparent: traceparent}
	return context.WithValue(ctx, exchangeKey{}, e), e
}

func (e *exchange) explain(err error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil && e.failure != nil {
		return e.failure
	}
	return err
}

func (e *exchange) answered(statuses ...int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Contains(statuses, e.status)
}

// courier adds a plugin's headers to each request, and bounds the answer.
type courier struct {
	origin *url.URL
	header http.Header
	meter  *meter
}

func (c courier) RoundTrip(r *http.Request) (*http.Response, error) {
	// The SDK follows no redirect to another origin, but posts wherever an HTTP+SSE server says.
	if !strings.EqualFold(r.URL.Host, c.origin.Host) || r.URL.Scheme != c.origin.Scheme && r.URL.Scheme != "https" {
		return nil, errors.New("the server named another origin")
	}
	r = r.Clone(r.Context())
	maps.Copy(r.Header, c.header)
	last, _ := r.Context().Value(exchangeKey{}).(*exchange)
	if last != nil && last.traceparent != "" {
		r.Header.Set("Traceparent", last.traceparent)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if last != nil && r.Method == http.MethodPost {
		last.mu.Lock()
		if last.failure = failureOf(r, response, err); err == nil {
			last.status = response.StatusCode
		}
		last.mu.Unlock()
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = metered{response.Body, c.meter}
	} else {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxMessageBytes)
	}
	return response, nil
}

// failureOf is nil where the body says more than the status.
func failureOf(r *http.Request, response *http.Response, err error) error {
	if outbound.NotSent(err) {
		return errors.Join(errNotSent, fault.New(fault.Unavailable, "plugin_unreachable", "Nothing answers at its address.").
			WithHint("Ask the owner to start the service, or to correct the plugin's url.").WithCause(err))
	} else if err != nil {
		return err
	}
	switch status := response.StatusCode; {
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return fault.New(fault.ProtocolError, "redirect_refused", "The plugin's server answered HTTP %d, which was not followed.", status).
			WithHint("Ask the owner to set the plugin's url to where the server is now.")
	case status == http.StatusTooManyRequests:
		return RateLimited(response.Header)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.New(fault.AuthenticationFailed, "plugin_credentials", "The plugin's server refused its credentials with HTTP %d.", status).
			WithHint("Ask the owner to check the plugin's headers.")
	// The protocol asks for 404 when a session is unknown, and many servers send 400.
	case (status == http.StatusNotFound || status == http.StatusBadRequest) && r.Header.Get("Mcp-Session-Id") != "":
		return errors.Join(errNotSent, fault.New(fault.Unavailable, "plugin_session", "The plugin's server refused the request with HTTP %d.", status).
			WithHint("Send it again. If that fails too, ask the owner to look at the server."))
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
			return fault.New(fault.ProtocolError, "plugin_protocol", "Its address answers HTTP %d, so no MCP server is there.", status).
				WithHint("Ask the owner to check the path in the plugin's url, which is often /mcp.")
		}
	case status >= http.StatusBadRequest && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"), status >= http.StatusInternalServerError:
		return errors.New("HTTP " + response.Status)
	}
	return nil
}
