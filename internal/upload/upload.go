// Package upload fetches the files that a hosted assistant passes by URL.
package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/outbound"
)

// timeout leaves a call time to write before its host gives up.
const (
	timeout      = 45 * time.Second
	maxRedirects = 5
)

// Fetcher downloads from the owner's hosts alone.
type Fetcher struct {
	hosts []string
	web   *http.Client
}

// New is nil without hosts. Each is a name, *.name for those below it, or
// host:port, which alone may be a private address.
func New(hosts []string) *Fetcher {
	if len(hosts) == 0 {
		return nil
	}
	f := &Fetcher{hosts: hosts, web: outbound.Client(timeout, hosts)}
	f.web.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		// The first URL is signed, and so is nobody else's to see.
		next.Header.Del("Referer")
		if len(earlier) > maxRedirects {
			return failed("it was redirected too often")
		}
		return f.check(next.URL)
	}
	return f
}

func (f *Fetcher) check(address *url.URL) error {
	name, port := strings.ToLower(address.Hostname()), cmp.Or(address.Port(), "443")
	listed := slices.ContainsFunc(f.hosts, func(host string) bool {
		host = strings.ToLower(host)
		suffix, below := strings.CutPrefix(host, "*")
		return host == net.JoinHostPort(name, port) || port == "443" && (host == name || below && strings.HasSuffix(name, suffix))
	})
	if !listed || address.Scheme != "https" || address.User != nil {
		return fault.New(fault.PolicyDenied, "upload_host", "Files are fetched only over HTTPS from the owner's hosts, and %.100q is not that.", address.Scheme+"://"+address.Host).
			WithHint("Send content or content_base64, or ask the owner to add the host to [uploads] hosts.")
	}
	return nil
}

// Fetch returns a whole file of at most limit bytes. No error repeats the URL's path or query.
func (f *Fetcher) Fetch(ctx context.Context, address string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "invalid_url", "download_url is not a URL.").WithHint("Attach the file again.")
	}
	if err := f.check(request.URL); err != nil {
		return nil, err
	}
	// The transport would unpack a file that is stored compressed.
	request.Header.Set("Accept-Encoding", "identity")
	started := time.Now()
	response, err := f.web.Do(request)
	if err != nil {
		// The outer error quotes the URL.
		return nil, cmp.Or[error](ctx.Err(), f.explain(errors.Unwrap(err), "its host could not be reached"))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, failed(fmt.Sprint("its host answered with status ", response.StatusCode)).WithRetry(response.StatusCode >= http.StatusInternalServerError)
	}
	tooLarge := fault.New(fault.LimitExceeded, "write_limit", "The file is larger than %d MiB.", limit>>20).WithHint("Send a smaller file.")
	if response.ContentLength > limit {
		return nil, tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	// A host that sees us hang up may end the body as if it were whole.
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case time.Since(started) >= f.web.Timeout:
		return nil, f.explain(context.DeadlineExceeded, "")
	case err != nil:
		return nil, f.explain(err, "it broke off")
	case int64(len(content)) > limit:
		return nil, tooLarge
	}
	return content, nil
}

// explain names the causes that attaching the file again would not cure.
func (f *Fetcher) explain(err error, otherwise string) *fault.Error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, outbound.ErrNotPublic):
		return fault.New(fault.PolicyDenied, "upload_host", "The file's host has a private address.").
			WithHint("Ask the owner to list it as host:port in [uploads] hosts.")
	case errors.Is(err, context.DeadlineExceeded):
		return failed(fmt.Sprint("it took more than ", f.web.Timeout)).WithHint("Send a smaller file, or try again later.")
	}
	return failed(otherwise).WithCause(err)
}

func failed(why string) *fault.Error {
	return fault.New(fault.NetworkError, "upload_failed", "The file was not fetched, as %s. Nothing was written.", why).
		WithHint("Its link may have expired: attach the file again.")
}
