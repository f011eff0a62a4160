package link

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// backend offers "read" to all and "write" to editors, and answers with a function.
type backend func(context.Context, dispatch.Request) tool.Result

func (b backend) Call(ctx context.Context, request dispatch.Request) tool.Result {
	return b(ctx, request)
}

func (backend) Catalogue(_ context.Context, caller policy.Caller) (mcpserver.Catalogue, error) {
	schema := json.RawMessage(`{"type":"object"}`)
	// A real catalogue takes more than one frame.
	tools := []mcpserver.Tool{{Name: "read", Description: strings.Repeat("a", 2*chunkBytes), Effect: policy.Read, InputSchema: schema}}
	if caller.Profile.Includes(policy.Edit) {
		tools = append(tools, mcpserver.Tool{Name: "write", Effect: policy.Write, InputSchema: schema})
	}
	return mcpserver.Catalogue{Tools: tools, Workspaces: []mcpserver.Workspace{{Alias: "work"}}}, nil
}

func done() tool.Result { return tool.Result{Facts: []byte(`{}`), Structured: true} }

// cable is a connection that can be slow, or swallow everything.
type cable struct {
	net.Conn
	bytesPerSecond int
	cut            *atomic.Bool
}

func (c cable) Write(data []byte) (int, error) {
	if c.cut.Load() {
		return len(data), nil
	}
	for rest := data; len(rest) > 0; {
		part := rest[:min(len(rest), 8<<10)]
		if c.bytesPerSecond > 0 {
			time.Sleep(time.Duration(len(part)) * time.Second / time.Duration(c.bytesPerSecond))
		}
		if _, err := c.Conn.Write(part); err != nil {
			return 0, err
		}
		rest = rest[len(part):]
	}
	return len(data), nil
}

// bubble runs a test in fake time, and lets what sleeps wake to find its link closed.
func bubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) })
		test(t)
	})
}

type plainLink struct {
	*Peer
	cut    atomic.Bool
	stop   context.CancelFunc
	served chan error
}

func newPlainLink(t *testing.T, bytesPerSecond int, b backend) *plainLink {
	near, far := net.Pipe()
	l := &plainLink{served: make(chan error, 1)}
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		l.served <- Machine{Backend: b}.Serve(ctx, cable{far, bytesPerSecond, &l.cut}, policy.Caller{Account: "socket", Profile: policy.Edit})
	}()
	peer, err := Accept(t.Context(), cable{near, bytesPerSecond, &l.cut})
	check(t, err)
	t.Cleanup(peer.Close)
	l.Peer, l.stop = peer, stop
	return l
}

// fleet is a gateway's records, for one machine that is enrolled already.
type fleet struct {
	Fleet
	t        *testing.T
	stateDir string
	ran      atomic.Int32
	client   *Client

	mu      sync.Mutex
	keys    Keyring
	epochs  map[string]uint64
	broken  error
	revoked []policy.Revocation
}

const machineID = "machine_a"

func newFleet(t *testing.T) *fleet {
	f := &fleet{t: t, stateDir: t.TempDir(), keys: NewKeyring(), epochs: map[string]uint64{"ada": 1, "bob": 1}}
	folder, err := openFolder(t.Context(), f.stateDir)
	check(t, err)
	check(t, folder.write(enrolmentFile, enrolment{Machine: Member{ID: machineID}, Key: f.keys.public()}))
	folder.close()
	f.restart()
	t.Cleanup(func() { f.client.folder.close() })
	return f
}

// restart leaves the machine with only what it has on disk.
func (f *fleet) restart() {
	if f.client != nil {
		f.client.folder.close()
	}
	folder, err := openFolder(f.t.Context(), f.stateDir)
	check(f.t, err)
	var stored enrolment
	check(f.t, read(folder.dir, enrolmentFile, &stored))
	f.client = &Client{folder: folder, Machine: Machine{Backend: backend(func(context.Context, dispatch.Request) tool.Result {
		f.ran.Add(1)
		return done()
	})}}
	f.client.verifier = newVerifier(folder, stored, func(_ context.Context, revocation policy.Revocation) error {
		time.Sleep(200 * time.Millisecond)
		f.change(func() { f.revoked = append(f.revoked, revocation) })
		return nil
	}, slog.New(slog.NewTextHandler(io.Discard, nil)))
}

func (f *fleet) change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fleet) Keyring(context.Context) (keys Keyring, _ error) {
	f.change(func() { keys = f.keys })
	return keys, nil
}

func (f *fleet) Standing(context.Context, string, []string) (epochs map[string]uint64, err error) {
	f.change(func() { epochs, err = maps.Clone(f.epochs), f.broken })
	return epochs, err
}

func (f *fleet) link() (*Peer, chan error) {
	near, far := net.Pipe()
	served, client := make(chan error, 1), f.client
	go func() { served <- client.serve(f.t.Context(), far, func() {}) }()
	peer, err := accept(f.t.Context(), near, &Catalogues{}, &answerer{fleet: f, machineID: machineID})
	check(f.t, err)
	f.t.Cleanup(peer.Close)
	synctest.Wait()
	return peer, served
}

func writeBy(account string, epoch uint64) dispatch.Request {
	return dispatch.Request{Caller: policy.Caller{Account: account, Epoch: epoch, Profile: policy.Edit}, Tool: "write", Arguments: []byte(`{"path":"a"}`)}
}

// expect sends a call, which must run if want is "" and otherwise be refused for that reason.
func (f *fleet) expect(peer *Peer, call []byte, want string) {
	f.t.Helper()
	before := f.ran.Load()
	reply, err := peer.Forward(f.t.Context(), call)
	check(f.t, err)
	got := ""
	if refusal := DecodeResult(reply).Err; refusal != nil {
		got = refusal.Details.Reason
	}
	if ran := f.ran.Load() > before; got != want || ran != (want == "") {
		f.t.Fatalf("got %q, want %q; ran: %v", got, want, ran)
	}
}
