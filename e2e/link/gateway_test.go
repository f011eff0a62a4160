//go:build hosts

package link_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/internal/fault"
)

// gateway is a running `gangway gateway`, with a client that is its owner at first.
type gateway struct {
	*harness.Gateway
	t *testing.T
	// addr is a host and port on loopback.
	addr   string
	client *harness.Server
}

func startGateway(t *testing.T) *gateway {
	g := &gateway{Gateway: harness.NewMachine(t).Gateway(), t: t}
	g.addr, g.client = strings.TrimPrefix(g.Origin, "http://"), g.Dial(g.Token("owner"))
	return g
}

// addMachine returns a join token for the machine "laptop".
func (g *gateway) addMachine() string { return g.Admin("machine", "add", "laptop") }

func (g *gateway) removeMachine() { g.Admin("machine", "remove", "laptop") }

// becomeOperator makes later calls as "ada", who is granted the machine.
func (g *gateway) becomeOperator() {
	add := g.Machine.Command(harness.Binary(g.t), "account", "add", "ada", "--role", "operator", "--password-stdin")
	add.Stdin = strings.NewReader("a long enough password\n")
	if output := g.Machine.Finish(add); output.Exit != 0 {
		g.t.Fatal(output)
	}
	g.Admin("machine", "grant", "laptop", "ada")
	g.client = g.Dial(g.Token("ada"))
}

func (g *gateway) revoke() { g.Admin("machine", "revoke", "laptop", "ada") }

// call may run on any goroutine.
func (g *gateway) call(ctx context.Context, name string, args harness.Args) (r reply) {
	result, err := g.client.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if err == nil {
		r.text = result.Content[0].(*mcp.TextContent).Text
		err = json.Unmarshal([]byte(result.Content[len(result.Content)-1].(*mcp.TextContent).Text), &r)
	}
	if err != nil {
		r.Error = fault.New(fault.ProtocolError, "client", "%v", err)
	}
	return r
}
