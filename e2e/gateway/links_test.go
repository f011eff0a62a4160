//go:build hosts && unix

package gateway_test

import (
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/internal/ident"
	"gangway/internal/identity"
	"gangway/internal/remote/link"
	"gangway/internal/tool"
)

// The kinds of frame that a scripted machine needs.
const (
	pingFrame, helloFrame, catalogueFrame, callFrame, resultFrame = 3, 4, 6, 7, 8
)

// scripted is a machine of which the test reads and writes every frame.
type scripted struct {
	t    testing.TB
	conn net.Conn
	// heard is all that the gateway has sent.
	heard strings.Builder
}

func basicAuth(id, credential string) http.Header {
	request := http.Request{Header: http.Header{}}
	request.SetBasicAuth(id, credential)
	return request.Header
}

// script connects a machine that enrolled with the credential "own".
func script(g *harness.Gateway, id string) *scripted {
	t := g.Machine.T
	t.Helper()
	socket, _, err := websocket.Dial(t.Context(), g.Origin+link.Path, &websocket.DialOptions{HTTPHeader: basicAuth(id, "own")}) //nolint:bodyclose // The socket owns the body.
	harness.Check(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() }) // The gateway may have closed it.
	m := &scripted{t: t, conn: websocket.NetConn(t.Context(), socket, websocket.MessageBinary)}
	// No other machine has this catalogue, so the gateway asks for it.
	catalogue := encoded(args{"tools": []args{}, "of": identity.NewSecret("")})
	m.write(helloFrame, 0, encoded(link.Hello{Protocols: []int{link.Protocol}, Version: "scripted", Catalogue: ident.Digest(catalogue)}))
	m.write(catalogueFrame, 0, catalogue)
	return m
}

func (m *scripted) write(kind byte, id uint32, body string) {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind}, id), uint32(len(body)))
	_, _ = m.conn.Write(append(header, body...)) // Reading shows a link that has ended.
}

// nextCall answers pings until a call comes, or the link ends.
func (m *scripted) nextCall() (id uint32, open bool) {
	for header := make([]byte, 9); ; {
		if _, err := io.ReadFull(m.conn, header); err != nil {
			return 0, false
		}
		if _, err := io.CopyN(&m.heard, m.conn, int64(binary.BigEndian.Uint32(header[5:]))); err != nil {
			return 0, false
		}
		if header[0] == callFrame {
			return binary.BigEndian.Uint32(header[1:]), true
		}
		m.write(pingFrame, 0, "")
	}
}

func (m *scripted) answer(id uint32, word string) {
	m.write(resultFrame, id, string(link.EncodeResult(tool.Result{Facts: []byte(encoded(args{"from": word})), Structured: true})))
}

// serves answers a call with a word, and fails unless the caller gets it.
func (m *scripted) serves(s *harness.Server, name, word string) {
	m.t.Helper()
	result := inBackground(m.t.Context(), s, &mcp.CallToolParams{Name: "server_info", Arguments: args{"machine": name}})
	id, _ := m.nextCall()
	m.answer(id, word)
	harness.Contains(m.t, <-result, word)
}

func TestAMachineNeitherSeesNorAnswersAnothersTraffic(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		honest, s := join(holder, "honest").Machine, front.Dial(front.Token("owner"))
		id := spend(holder, holder.Admin("machine", "add", "nosy"), "own")
		nosy := script(holder, id)
		holder.AwaitLog("machine=nosy", 1)

		reads(s, "honest", args{"machine": "honest"})
		result := inBackground(t.Context(), s, &mcp.CallToolParams{Name: "run_command", Arguments: args{"machine": "honest", "command": hold + "; echo private"}})
		awaitStart(honest)
		nosy.serves(s, "nosy", "its own call")
		// The call that waits has one of these ids on its own link.
		for id := range uint32(8) {
			nosy.answer(id, "forged")
		}
		if _, open := nosy.nextCall(); open {
			t.Error("a link outlived its unasked answers")
		}
		honest.Write("go", "")
		harness.Contains(t, <-result, `"stdout":"private\n"`)
		if heard := nosy.heard.String(); !strings.Contains(heard, "server_info") || strings.Contains(heard, "private") || strings.Contains(heard, "honest") {
			t.Errorf("it heard %q", heard)
		}

		// Its credential opens nothing else.
		var others struct{ Machines []struct{ ID string } }
		decode(t, holder.Admin("machine", "list", "--json"), &others)
		for path, header := range map[string]http.Header{link.Path: basicAuth(others.Machines[0].ID, "own"), "/sse": {"Authorization": {"Bearer own"}}} {
			if status, reply := send(holder, http.MethodGet, path, "", header); status != http.StatusUnauthorized {
				t.Errorf("%s: %d %s", path, status, reply)
			}
		}
	})
}

func TestASecondLinkReplacesTheFirst(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		id, s := spend(holder, holder.Admin("machine", "add", "a"), "own"), holder.Dial(holder.Token("owner"))
		first := script(holder, id)
		holder.AwaitLog("machine connected", 1)
		first.serves(s, "a", "first")

		second := script(front, id)
		if _, open := first.nextCall(); open {
			t.Fatal("the first link got a call")
		}
		holder.AwaitLog("the machine has another link", 1)
		second.serves(s, "a", "second")
		harness.Contains(t, onRecord(holder, "a").State, "online")

		holder.Admin("machine", "remove", "a")
		if _, open := second.nextCall(); open {
			t.Fatal("a removed machine got a call")
		}
		front.AwaitLog("the machine was removed", 1)
	})
}
