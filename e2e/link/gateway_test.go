package link_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/dispatch"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/tool"
)

// gateway stands in for `gangway gateway`: the real routes, over records in memory.
type gateway struct {
	t *testing.T
	// addr is a host and port on loopback.
	addr string

	mu   sync.Mutex
	keys link.Keyring
	// spentOn maps each join token to its credential's hash.
	spentOn map[string]string
	epoch   uint64
	peer    *link.Peer
}

func startGateway(t *testing.T) *gateway {
	g := &gateway{t: t, keys: link.NewKeyring(), spentOn: map[string]string{}, epoch: 1}
	mux := http.NewServeMux()
	(&link.Handlers{Fleet: g, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}).Routes(mux)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	g.addr = server.Listener.Addr().String()
	return g
}

func (g *gateway) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

func (g *gateway) Enrol(_ context.Context, token, hash string) (link.Member, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if spent, known := g.spentOn[token]; !known || spent != "" && spent != hash {
		return link.Member{}, link.ErrJoinRefused
	}
	g.spentOn[token] = hash
	return link.Member{ID: token, Name: "laptop"}, nil
}

func (g *gateway) Authenticate(_ context.Context, id, hash string) (link.Member, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.spentOn[id] != hash {
		return link.Member{}, link.ErrUnknownMachine
	}
	return link.Member{ID: id, Name: "laptop"}, nil
}

func (g *gateway) Keyring(context.Context) (link.Keyring, error) { return g.keys, nil }

func (g *gateway) Standing(_ context.Context, id string, _ []string) (map[string]uint64, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.spentOn[id] == "" {
		return nil, link.ErrUnknownMachine
	}
	return map[string]uint64{"ada": g.epoch}, nil
}

func (g *gateway) Linked(_ link.Member, peer *link.Peer) {
	g.locked(func() { g.peer = peer })
	<-peer.Done()
}

// addMachine returns a join token for the machine "laptop".
func (g *gateway) addMachine() string {
	token := rand.Text()
	g.locked(func() { g.spentOn[token] = "" })
	return token
}

func (g *gateway) removeMachine() {
	g.locked(func() {
		clear(g.spentOn)
		g.peer.Changed()
	})
}

// revoke ends the login that calls are made with.
func (g *gateway) revoke() {
	g.locked(func() {
		g.epoch++
		g.peer.Changed()
	})
}

func (g *gateway) call(ctx context.Context, name string, args harness.Args) reply {
	request := dispatch.Request{Transport: "http", Tool: name}
	request.Arguments, _ = json.Marshal(args)
	var peer *link.Peer
	var id string
	g.locked(func() {
		peer, request.Caller = g.peer, policy.Caller{Account: "ada", Profile: policy.Full, Remote: true, Epoch: g.epoch}
		for token, hash := range g.spentOn {
			if hash != "" {
				id = token
			}
		}
	})
	encoded, err := peer.Forward(ctx, g.keys.Sign(id, request))
	result := link.DecodeResult(encoded)
	if err != nil {
		result = tool.Failure(link.Explain(err, false))
	}
	var r reply
	_ = json.Unmarshal(result.Facts, &r)
	if result.Payload != nil {
		r.text = result.Payload.Text
	}
	return r
}
