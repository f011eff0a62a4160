package otlp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/net/http/httpguts"
	"google.golang.org/protobuf/proto"

	"gangway/internal/clock"
	"gangway/internal/config"
	"gangway/internal/platform/outbound"
	"gangway/internal/policy"
	"gangway/internal/secret"
)

const (
	firstRetry = 250 * time.Millisecond
	maxTries   = 5
)

// client posts OTLP over HTTP. The SDK's own would link gRPC, which every
// process and every supervisor would then pay for at its start.
type client struct {
	address, headersResource string
	resources                secret.Store
	http                     http.Client
	log                      *slog.Logger
	failing                  atomic.Bool
}

func newClient(settings config.Telemetry, resources secret.Store, log *slog.Logger) *client {
	address, _ := url.Parse(settings.OTLPEndpoint) // The configuration checked it.
	if !strings.HasSuffix(address.Path, "/v1/traces") {
		address = address.JoinPath("v1/traces")
	}
	return &client{
		address: address.String(), headersResource: settings.OTLPHeadersResource, resources: resources, log: log,
		// A redirect would take the headers to a place that the owner did not name.
		http: http.Client{CheckRedirect: outbound.NoRedirect},
	}
}

func (*client) Start(context.Context) error { return nil }
func (*client) Stop(context.Context) error  { return nil }

// UploadTraces returns no error, which the SDK would print past Gangway's log.
func (c *client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	c.report(c.upload(ctx, spans))
	return nil
}

// report logs only the first of a run of failures.
func (c *client) report(err error) {
	if !c.failing.Swap(err != nil) && err != nil {
		c.log.Warn("traces are not reaching the collector", "error", err)
	}
}

func (c *client) upload(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// This has the same encoding as the service's request, whose package needs gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	headers, err := c.headers()
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		wait, again, err := c.post(ctx, headers, body)
		if !again || try == maxTries || clock.Sleep(ctx, max(wait, firstRetry<<(try-1))) != nil {
			return err
		}
	}
}

func (c *client) post(ctx context.Context, headers http.Header, body []byte) (wait time.Duration, again bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.address, bytes.NewReader(body))
	if err != nil {
		return 0, false, err
	}
	request.Header = headers
	reply, err := c.http.Do(request)
	if err != nil {
		return 0, true, err
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, 64<<10) // Only so that the connection can be used again.
	if reply.StatusCode/100 == 2 {
		return 0, false, nil
	}
	seconds := min(outbound.RetryAfter(reply.Header, 0), time.Hour.Seconds()) // Without it, the backoff decides.
	passing := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	return time.Duration(seconds) * time.Second, slices.Contains(passing, reply.StatusCode), fmt.Errorf("the collector answered %d", reply.StatusCode)
}

// headers are read for each batch, so that a new key needs no restart.
func (c *client) headers() (http.Header, error) {
	headers := http.Header{}
	if c.headersResource != "" {
		value, err := c.resources.Read(c.headersResource, policy.Authority{Account: policy.LocalAccount, Profile: policy.Full})
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(value.Bytes())) {
			name, text, found := strings.Cut(strings.TrimSpace(line), ":")
			if found && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(text) {
				headers.Add(name, strings.TrimSpace(text))
			} else if found || name != "" {
				return nil, fmt.Errorf(`each line of resource %q must read "Name: value"`, c.headersResource)
			}
		}
	}
	headers.Set("Content-Type", "application/x-protobuf")
	return headers, nil
}
