package harness

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// InBothEras runs a test with a revision that opens with initialize, and with the current one.
func InBothEras(t *testing.T, test func(t *testing.T, revision string)) {
	t.Parallel()
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			test(t, revision)
		})
	}
}

// StartAs is Start with a client of that revision. options may be nil.
func (m *Machine) StartAs(revision string, options *mcp.ClientOptions, flags ...string) *Server {
	m.T.Helper()
	cmd := m.Command(Binary(m.T), append([]string{"stdio"}, flags...)...)
	cmd.Stderr = m.T.Output()
	client := mcp.NewClient(&mcp.Implementation{Name: "harness", Version: "1"}, options)
	session, err := client.Connect(context.Background(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	Check(m.T, err)
	m.T.Cleanup(func() { _ = session.Close() }) // A test may have killed it already.
	if agreed := session.InitializeResult().ProtocolVersion; agreed != revision {
		m.T.Fatalf("the server agreed on %s", agreed)
	}
	return &Server{ClientSession: session, Client: client, Machine: m, Process: cmd}
}
