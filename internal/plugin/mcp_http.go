package plugin

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/fault"
)

// farewell is how long a server gets to take note that its session has ended.
const farewell = 500 * time.Millisecond

// remote is an MCP server at an address.
type remote struct{ server }

func (p *Plugin) dial(ctx context.Context, in *instance, endpoint Endpoint) (Source, error) {
	ctx, last := withExchange(ctx, "")
	// The SDK follows redirects only within the origin, so the headers go nowhere else.
	connected, err := p.connect(ctx, in, &mcp.StreamableClientTransport{
		Endpoint: endpoint.URL, HTTPClient: &http.Client{Transport: courier{endpoint.Header}}, MaxEventSize: MaxMessageBytes,
	})
	if err != nil {
		return nil, last.explain(err)
	}
	return remote{connected}, nil
}

func (r remote) Tools(ctx context.Context) ([]Tool, error) {
	ctx, last := withExchange(ctx, "")
	tools, err := r.server.Tools(ctx)
	return tools, last.explain(err)
}

func (r remote) Call(ctx context.Context, request Request) (Reply, error) {
	ctx, last := withExchange(ctx, request.Traceparent)
	reply, err := r.server.Call(ctx, request)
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

// courier adds a plugin's headers to each request, and bounds the answer.
type courier struct{ header http.Header }

func (c courier) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, c.header)
	last, _ := r.Context().Value(exchangeKey{}).(*exchange)
	if last != nil && last.traceparent != "" {
		r.Header.Set("Traceparent", last.traceparent)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if last != nil && r.Method == http.MethodPost {
		last.mu.Lock()
		last.failure = failureOf(r, response, err)
		last.mu.Unlock()
	}
	if err == nil && (response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")) {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxMessageBytes)
	}
	return response, err
}

// failureOf is nil where the body says more than the status.
func failureOf(r *http.Request, response *http.Response, err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return errors.Join(errNotSent, fault.New(fault.Unavailable, "plugin_unreachable", "Nothing answers at its address.").
			WithHint("Ask the owner to start the service, or to correct the plugin's url.").WithCause(err))
	} else if err != nil {
		return err
	}
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		return RateLimited(response.Header)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.New(fault.AuthenticationFailed, "plugin_credentials", "The plugin's server refused its credentials with HTTP %d.", status).
			WithHint("Ask the owner to check the plugin's headers.")
	// The protocol asks for 404 when a session is unknown, and many servers send 400.
	case (status == http.StatusNotFound || status == http.StatusBadRequest) && r.Header.Get("Mcp-Session-Id") != "":
		return errors.Join(errNotSent, fault.New(fault.Unavailable, "plugin_session", "The plugin's server refused the request with HTTP %d.", status).
			WithHint("Send it again. If that fails too, ask the owner to look at the server."))
	case status >= http.StatusBadRequest && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"), status >= http.StatusInternalServerError:
		return errors.New("HTTP " + response.Status)
	}
	return nil
}
