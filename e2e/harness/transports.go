package harness

import (
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Transport is one way to reach a machine.
type Transport struct {
	Name, Revision string
	// Open serves the machine and attaches its owner. options may be nil.
	Open func(m *Machine, revision string, options *mcp.ClientOptions) *Server
}

// Transports are those on which Gangway must behave alike.
func Transports() []Transport {
	stdio := func(m *Machine, revision string, options *mcp.ClientOptions) *Server {
		return m.StartAs(revision, options)
	}
	served := func(path string) func(*Machine, string, *mcp.ClientOptions) *Server {
		return func(m *Machine, revision string, options *mcp.ClientOptions) *Server {
			front := m.Serve()
			return m.DialAs(revision, options, front.Origin+path, m.Token("owner"))
		}
	}
	relayed := func(path string) func(*Machine, string, *mcp.ClientOptions) *Server {
		return func(m *Machine, revision string, options *mcp.ClientOptions) *Server {
			gateway := NewMachine(m.T).Gateway()
			gateway.Enrol("only", m)
			return m.DialAs(revision, options, gateway.Origin+path, gateway.Token("owner"))
		}
	}
	return slices.Concat(
		inBothEras("stdio", stdio),
		inBothEras("http", served("/mcp")),
		inBothEras("gateway", relayed("/mcp")),
		[]Transport{{"sse", "2025-11-25", served("/sse")}, {"gateway-sse", "2025-11-25", relayed("/sse")}},
	)
}

func inBothEras(name string, open func(*Machine, string, *mcp.ClientOptions) *Server) []Transport {
	return []Transport{{name, "2025-11-25", open}, {name, "2026-07-28", open}}
}

// OnEveryTransport runs a test on each of [Transports].
func OnEveryTransport(t *testing.T, test func(t *testing.T, via Transport)) {
	t.Parallel()
	for _, via := range Transports() {
		t.Run(via.Name+"-"+via.Revision, func(t *testing.T) {
			t.Parallel()
			test(t, via)
		})
	}
}
