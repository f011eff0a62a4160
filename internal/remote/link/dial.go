package link

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/outbound"
)

const dialPatience = 15 * time.Second

// ParseGateway checks a gateway's URL. The one that connectors take will do.
func ParseGateway(text string, allowPlain bool) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err == nil {
		u.Scheme = map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}[u.Scheme]
	}
	if err != nil || u.Scheme == "" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fault.New(fault.InvalidRequest, "gateway_url", "The gateway's URL is not valid.").
			WithHint("Give it as https://gateway.example.com, with no user or query.")
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/mcp"), ""
	if isPlain(u) && !allowPlain {
		return nil, fault.New(fault.PolicyDenied, "tls_required", "Without TLS, the network could read this machine's credential and files.").
			WithHint("Use an https:// URL. On a network that is encrypted already, pass --allow-http.")
	}
	return u, nil
}

// isPlain reports whether a link to u would leave this machine without TLS.
func isPlain(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname()) // A name is no loopback address.
	return u.Scheme == "http" && !address.IsLoopback() && u.Hostname() != "localhost"
}

// newHTTPClient honours the proxy variables. It follows no redirect, which
// could take a credential elsewhere.
func newHTTPClient(roots *x509.CertPool) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		CheckRedirect: outbound.NoRedirect,
	}
}

func postEnrolment(ctx context.Context, client *http.Client, gateway *url.URL, token, credential string) (enrolled enrolReply, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	body, _ := json.Marshal(enrolRequest{CredentialHash: ident.Digest(credential)}) // A string always encodes.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, gateway.JoinPath(EnrolPath).String(), bytes.NewReader(body))
	if err != nil {
		return enrolled, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return enrolled, unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return enrolled, refusalIn(response)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxEnrolBytes)).Decode(&enrolled)
	if err != nil || enrolled.Machine.ID == "" || !isLabel(enrolled.Machine.Name) || len(enrolled.Key) != ed25519.PublicKeySize {
		return enrolled, notAGateway(response).WithCause(err)
	}
	return enrolled, nil
}

func dial(ctx context.Context, client *http.Client, gateway *url.URL, machineID, credential string) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	request := http.Request{Header: http.Header{}}
	request.SetBasicAuth(machineID, credential)
	socket, response, err := websocket.Dial(ctx, gateway.JoinPath(Path).String(), &websocket.DialOptions{HTTPClient: client, HTTPHeader: request.Header})
	switch {
	case errors.Is(err, websocket.ErrBadStatus):
		return nil, refusalIn(response)
	case err != nil:
		return nil, unreachable(err)
	}
	return streamOf(socket), nil
}

func unreachable(err error) *fault.Error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.New(fault.NetworkError, "certificate", "The gateway's certificate is not trusted here.").
			WithHint("Check the URL and this machine's date. For a private authority, pass --ca-file.").WithCause(err)
	}
	return fault.New(fault.NetworkError, "gateway_unreachable", "The gateway cannot be reached.").
		WithHint("Check the URL, that the gateway runs, and HTTPS_PROXY if this network needs a proxy.").WithCause(err)
}

// refusalIn tells a gateway's final word from whatever a proxy or tunnel says in its absence.
func refusalIn(response *http.Response) *fault.Error {
	var body struct{ Error fault.Error }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxEnrolBytes)).Decode(&body) // Others answer in HTML.
	switch reason := body.Error.Details.Reason; {
	case reason == reasonJoinRefused:
		return joinRefused()
	case reason == reasonRemoved:
		return removed()
	case reason != "":
		return fault.New(fault.Unavailable, "gateway_refused", "The gateway said: %s", body.Error.Message).WithHint("%s", body.Error.Hint)
	}
	return notAGateway(response)
}

func notAGateway(response *http.Response) *fault.Error {
	return fault.New(fault.NetworkError, "not_a_gateway", "The URL answered with status %d, and not as a gateway.", response.StatusCode).
		WithHint("Check that it is the public URL of a running `gangway gateway`, and that any proxy passes WebSockets.")
}
