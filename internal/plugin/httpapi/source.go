package httpapi

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"gangway/internal/fault"
	"gangway/internal/plugin"
)

const (
	maxRedirects   = 5
	maxHeaderBytes = 256 << 10
)

// source is a definition at its endpoint.
type source struct {
	definition *definition
	base       *url.URL
	header     http.Header
	client     *http.Client
}

func (d *definition) open(endpoint plugin.Endpoint) (plugin.Source, error) {
	base, err := parseBase(endpoint.URL)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "invalid_config", "Its url %v.", err).WithHint("Ask the owner to set url in the plugin's table.")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxResponseHeaderBytes = maxHeaderBytes
	return &source{definition: d, base: base, header: endpoint.Header, client: &http.Client{Transport: transport, CheckRedirect: checkRedirect}}, nil
}

// checkRedirect keeps credentials within the origin, and a write from turning into a read that seems to succeed.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.URL.Scheme != first.URL.Scheme || !strings.EqualFold(next.URL.Host, first.URL.Host) ||
		next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther {
		return http.ErrUseLastResponse
	}
	return nil
}

func (s *source) Done() <-chan struct{} { return nil }

func (s *source) Close() { s.client.CloseIdleConnections() }

func (s *source) Tools(context.Context) (tools []plugin.Tool, _ error) {
	for _, name := range sorted(s.definition.Tools) {
		o := s.definition.Tools[name]
		schema, err := json.Marshal(o.schema())
		if err != nil {
			return nil, err
		}
		tools = append(tools, plugin.Tool{Name: name, Description: o.Description, InputSchema: schema})
	}
	return tools, nil
}

func (s *source) Call(ctx context.Context, call plugin.Request) (plugin.Reply, error) {
	o := s.definition.Tools[call.Tool]
	if o.TimeoutSeconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(o.TimeoutSeconds)*time.Second)
		defer cancel()
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	bound, err := o.bind(call.Arguments)
	if err != nil {
		return plugin.Reply{}, err
	}
	request, err := s.newRequest(ctx, o, bound)
	if err != nil {
		return plugin.Reply{}, err
	}
	if call.Traceparent != "" {
		request.Header.Set("Traceparent", call.Traceparent)
	}
	got, err := s.exchange(request)
	if err != nil {
		return plugin.Reply{}, o.explain(ctx, err, connected.Load())
	}
	if got.status >= http.StatusMultipleChoices {
		return plugin.Reply{}, s.refusal(o, got)
	}
	return o.present(got)
}

// answer is a whole response.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// exchange bounds the body after it is decompressed.
func (s *source) exchange(request *http.Request) (answer, error) {
	response, err := s.client.Do(request)
	if err != nil {
		// The address that wraps the cause holds the caller's arguments.
		return answer{}, errors.Unwrap(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, plugin.MaxMessageBytes))
	if err != nil && response.StatusCode >= http.StatusMultipleChoices {
		// The status says enough.
		body, err = nil, nil
	}
	return answer{response.StatusCode, response.Header, body}, err
}

// explain words an exchange that gave no whole response.
func (o operation) explain(ctx context.Context, err error, connected bool) *fault.Error {
	var failure *fault.Error
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		failure = fault.New(fault.NetworkError, "plugin_certificate", "The service's certificate is not trusted, so the call did not run.").
			WithHint("Ask the owner to check the plugin's url and the machine's certificates.").WithRetry(false)
	case !connected:
		failure = fault.New(fault.Unavailable, "plugin_unreachable", "Nothing answers at the plugin's address, so the call did not run.").
			WithHint("Ask the owner to start the service, or to correct the plugin's url.")
	case tooLarge:
		failure = fault.New(fault.LimitExceeded, "reply_too_large", "The reply is larger than %d MiB.", plugin.MaxMessageBytes>>20).WithHint("Ask for less at once.")
	case ctx.Err() != nil:
		// The caller words the end of its own context.
		failure = fault.New(fault.Timeout, "plugin_timeout", "The service did not answer within %d s.", o.TimeoutSeconds).
			WithHint("Check what was done before sending the call again.")
	default:
		failure = fault.New(fault.NetworkError, "plugin_failed", "The connection ended before a whole reply came.").
			WithHint("Check what was done before sending the call again.")
	}
	if connected {
		failure = o.afterSending(failure)
	}
	return failure.WithCause(err)
}

// afterSending marks the failure of a request that the service may have acted on.
func (o operation) afterSending(failure *fault.Error) *fault.Error {
	if o.ReadOnly {
		return failure
	}
	return failure.AfterSideEffects()
}
