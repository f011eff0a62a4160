package link

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"testing"

	"gangway/internal/dispatch"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// openFleet takes any machine.
type openFleet struct {
	*fleet
	peers chan *Peer
}

func (openFleet) Authenticate(_ context.Context, id, _ string) (Member, error) {
	return Member{ID: id}, nil
}

func (f openFleet) Linked(_ Member, peer *Peer) {
	f.peers <- peer
	<-peer.Done()
}

// linkOverWebSocket returns what makes one more link to a gateway on loopback.
func linkOverWebSocket(b *testing.B, keys Keyring, answer backend) func() *Peer {
	f := openFleet{&fleet{keys: keys, epochs: map[string]uint64{"ada": 1}}, make(chan *Peer)}
	log, mux := slog.New(slog.DiscardHandler), http.NewServeMux()
	(&Handlers{Fleet: f, Log: log}).Routes(mux)
	server := httptest.NewServer(mux)
	b.Cleanup(server.Close)
	gateway, _ := url.Parse(server.URL)
	folder, err := openFolder(b.Context(), b.TempDir())
	check(b, err)
	b.Cleanup(folder.close)
	return func() *Peer {
		client := &Client{Machine: Machine{Backend: answer}}
		client.verifier = newVerifier(folder, enrolment{Machine: Member{ID: machineID}, Key: keys.public()}, func(context.Context, policy.Revocation) error { return nil }, log)
		conn, err := dial(b.Context(), newHTTPClient(nil), gateway, machineID, "credential")
		check(b, err)
		linked := make(chan struct{})
		go func() { _ = client.serve(b.Context(), conn, func() { close(linked) }) }()
		<-linked
		return <-f.peers
	}
}

// Run it with -benchtime 1000x. It counts both ends of each link.
func BenchmarkIdleLink(b *testing.B) {
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse + stats.StackInuse)
	}
	another := linkOverWebSocket(b, NewKeyring(), nil)
	before := inUse()
	for b.Loop() {
		another()
	}
	b.ReportMetric((inUse()-before)/1024/float64(b.N), "KiB/link")
}

func BenchmarkSignedCall(b *testing.B) {
	for name, size := range map[string]int{"small": 100, "5MiB": tool.MaxReplyBytes} {
		b.Run(name, func(b *testing.B) {
			keys, result := NewKeyring(), tool.Result{Facts: []byte(`{}`), Payload: &tool.Payload{Text: string(make([]byte, size))}}
			peer := linkOverWebSocket(b, keys, func(context.Context, dispatch.Request) tool.Result { return result })()
			for b.Loop() {
				reply, err := peer.Forward(b.Context(), keys.Sign(machineID, writeBy("ada", 1)))
				if got := DecodeResult(reply); err != nil || got.Size() != result.Size() {
					b.Fatal(err, got.Err)
				}
			}
		})
	}
}
