package harness

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Front is a running `gangway serve` or `gangway gateway`.
type Front struct {
	// URL is the connector's, and ends in /mcp. Origin is the same without that.
	URL, Origin string
	// Listen is the bound host and port.
	Listen string
	// Password is the owner's, after the first start.
	Password string
	Process  *exec.Cmd `json:"-"`
	// Stop interrupts the process and waits for it. It may be called again.
	Stop func() error `json:"-"`
}

// Serve runs `gangway serve` on a free loopback port until the test ends.
func (m *Machine) Serve(flags ...string) *Front {
	m.T.Helper()
	return m.Listen("serve", flags...)
}

// Listen is Serve for any command with a web front. A --listen among the flags wins.
func (m *Machine) Listen(command string, flags ...string) *Front {
	m.T.Helper()
	cmd := m.Command(Binary(m.T), slices.Concat([]string{command, "--json", "--listen", "127.0.0.1:0"}, flags)...)
	cmd.Stderr = m.T.Output()
	out, err := cmd.StdoutPipe()
	Check(m.T, err)
	Check(m.T, cmd.Start())
	front := &Front{Process: cmd, Stop: sync.OnceValue(func() error {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill() // Windows has no interrupt, and a test may have killed it already.
		}
		return cmd.Wait()
	})}
	m.T.Cleanup(func() { _ = front.Stop() }) // A test may have killed it already.
	var notice json.RawMessage
	Check(m.T, json.NewDecoder(out).Decode(&notice))
	if json.Unmarshal(notice, front) != nil || front.URL == "" {
		m.T.Fatalf("gangway %s did not start: %s", command, notice)
	}
	front.Origin = strings.TrimSuffix(front.URL, "/mcp")
	return front
}

// Token makes a static token. The first account is called "owner".
func (m *Machine) Token(account string, flags ...string) string {
	m.T.Helper()
	made := m.Gangway(append([]string{"token", "create", "--account", account}, flags...)...)
	if made.Exit != 0 {
		m.T.Fatalf("token create: %s", made.Stderr)
	}
	return strings.TrimSpace(made.Stdout)
}

// Bearer is a transport that sends a token.
type Bearer struct {
	Token string
	Next  http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (b Bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.Token)
	return b.Next.RoundTrip(r)
}

// Dial attaches the SDK's client in the current revision. The Server has no Process.
func (m *Machine) Dial(url, token string) *Server {
	m.T.Helper()
	return m.DialAs("2026-07-28", nil, url, token)
}

// DialAs is Dial with a client of that revision, which speaks SSE to a URL that ends in /sse. options may be nil.
func (m *Machine) DialAs(revision string, options *mcp.ClientOptions, url, token string) *Server {
	m.T.Helper()
	connections := &http.Transport{}
	m.T.Cleanup(connections.CloseIdleConnections)
	web := &http.Client{Transport: Bearer{token, connections}}
	// With no retry at all, the end of a session's idle stream would fail the calls that are being answered.
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: web, MaxRetries: 1}
	if strings.HasSuffix(url, "/sse") {
		transport = &mcp.SSEClientTransport{Endpoint: url, HTTPClient: web}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "harness", Version: "1"}, options)
	session, err := client.Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	Check(m.T, err)
	m.T.Cleanup(func() { _ = session.Close() }) // A test may have killed the server already.
	if agreed := session.InitializeResult().ProtocolVersion; agreed != revision {
		m.T.Fatalf("the server agreed on %s", agreed)
	}
	return &Server{ClientSession: session, Client: client, Machine: m}
}
