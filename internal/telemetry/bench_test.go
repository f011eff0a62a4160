package telemetry

import (
	"log/slog"
	"testing"

	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/store"
)

// BenchmarkCall is all the work of recording one small call, most of which comes after its reply.
func BenchmarkCall(b *testing.B) {
	dir := b.TempDir()
	ledger := store.New(dir)
	defer ledger.Close()
	r := New(Options{StateDir: dir, Ledger: ledger, Log: slog.New(slog.DiscardHandler)})
	defer r.Close()
	request := Request{
		Tool: "read_file", Transport: "stdio", Caller: policy.Caller{Account: policy.LocalAccount, Profile: policy.Agent},
		Arguments: []byte(`{"path":"/home/user/src/project/internal/server/handler.go"}`),
	}
	for i := 1; b.Loop(); i++ {
		request.ID = ident.NewOrdered("call")
		r.Begin(request).End(Outcome{Workspace: "/home/user/src/project", ReplyBytes: 1024})
		if i%100 == 0 {
			if err := r.Flush(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
	}
}
