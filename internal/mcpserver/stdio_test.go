package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/dispatch"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

func textTool(name string, lane tool.Lane, run func(context.Context) string) *tool.Tool {
	return tool.Reading(tool.Spec{Name: name, Toolset: tool.Always, Effect: policy.Read, Lane: lane},
		func(ctx context.Context, _ *tool.Call, _ struct{}) (tool.Payload, struct{}, error) {
			return tool.Text(run(ctx)), struct{}{}, nil
		})
}

// host runs in a synctest bubble, where time is fake and Wait finds the
// moment at which the server can do no more.
type host struct {
	t   *testing.T
	in  *io.PipeWriter
	out *bufio.Reader
}

func serve(t *testing.T, tools ...*tool.Tool) *host {
	log := slog.New(slog.DiscardHandler)
	d := dispatch.New(dispatch.Options{Ceiling: policy.Agent, Log: log})
	d.Register(tools...)
	requests, in := io.Pipe()
	out, replies := io.Pipe()
	ended := make(chan error)
	go func() {
		ended <- ServeStdio(context.Background(), Options{Backend: Local(d), Caller: policy.Caller{Profile: policy.Agent}, Log: log}, requests, replies)
	}()
	t.Cleanup(func() {
		_, _ = in.Close(), out.Close()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return &host{t: t, in: in, out: bufio.NewReader(out)}
}

func message(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s"_meta":{"io.modelcontextprotocol/protocolVersion":%q,`+
		`"io.modelcontextprotocol/clientCapabilities":{}}}}`, id, method, params, CurrentRevision)
}

func call(id int, name string) string { return message(id, "tools/call", `"name":"`+name+`",`) }

func (h *host) send(line string) { _, _ = io.WriteString(h.in, line+"\n") } // A lost line shows as a missing reply.

func (h *host) expect(part string) {
	h.t.Helper()
	if line, err := h.out.ReadString('\n'); err != nil || !strings.Contains(line, part) || strings.Contains(line, "private") {
		h.t.Fatalf("got %.300s, %v; want %s", line, err, part)
	}
}

func TestAPanicCostsOneError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		undeclarable := tool.Structured(tool.Spec{Name: "odd", Toolset: tool.Always, Effect: policy.Read},
			func(context.Context, *tool.Call, chan int) (struct{}, error) { return struct{}{}, nil })
		h := serve(t, undeclarable,
			textTool("panics", tool.Work, func(context.Context) string { panic("private") }),
			textTool("works", tool.Work, func(context.Context) string { return "fine" }))
		// More than the lane has slots, so none may leak.
		for i := range 20 {
			h.send(call(i, "panics"))
			h.expect(`"code":"internal_error"`)
		}
		h.send(message(20, "tools/list", ""))
		h.expect(`"code":-32603`)
		h.send(call(21, "works"))
		h.expect("fine")
	})
}

func TestAKeptResultIsAnnotatedAndABadOneIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bad := tool.Foreign(tool.Spec{Name: "bad", Toolset: tool.Always, Effect: policy.Read}, nil, func(json.RawMessage) (tool.Handler, error) {
			return func(context.Context, *tool.Call) (tool.Result, error) {
				return tool.Result{Facts: json.RawMessage("{"), Structured: true}, nil
			}, nil
		})
		h := serve(t, bad, textTool("works", tool.Work, func(context.Context) string { return "fine" }))
		h.send(call(1, "bad"))
		h.expect(`"id":1,"error":{"code":-32603`)
		for _, part := range []string{`"id":2,"result":{"_meta":{"io.modelcontextprotocol/serverInfo"`, `"text":"fine"`, `"resultType":"complete"`} {
			h.send(call(2, "works"))
			h.expect(part)
		}
	})
}

func TestWorkStopsWhileTheHostDoesNotRead(t *testing.T) {
	const replyBytes, calls, workSlots = 256 << 10, 80, 16
	for name, frame := range map[string]func(id int) string{
		"single": func(id int) string { return call(id, "big") },
		"batch":  func(id int) string { return "[" + call(id, "big") + "]" },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var ran atomic.Int64
				h := serve(t, textTool("big", tool.Work, func(context.Context) string {
					time.Sleep(time.Millisecond)
					ran.Add(1)
					return strings.Repeat("x", replyBytes)
				}))
				for i := range calls {
					h.send(frame(i))
				}
				time.Sleep(time.Second)
				if most := int64(maxBacklogBytes/replyBytes + 2*workSlots); ran.Load() > most {
					t.Errorf("%d replies wait, and at most %d should", ran.Load(), most)
				}
				for range calls {
					h.expect("xxx")
				}
			})
		})
	}
}

func TestInputStopsWhileTheHostDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := serve(t)
		const lines = 3 * maxPendingBytes / messageOverhead / 2
		var sent atomic.Int64
		go func() {
			for i := range lines {
				h.send(message(i, "no/such", ""))
				sent.Add(1)
			}
		}()
		if synctest.Wait(); sent.Load() == lines {
			t.Error("every request was taken in")
		}
		for range lines {
			h.expect("-32601")
		}
	})
}

func TestRepliesHeldForABatchAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := serve(t, textTool("big", tool.Work, func(context.Context) string {
			time.Sleep(time.Millisecond)
			return strings.Repeat("x", maxHeldBytes/8)
		}),
			textTool("slow", tool.Wait, func(context.Context) string {
				time.Sleep(time.Minute)
				return "late"
			}))
		members := []string{call(0, "slow")}
		for i := range 9 {
			members = append(members, call(i+1, "big"))
		}
		h.send("[" + strings.Join(members, ",") + "]")
		time.Sleep(time.Second)
		h.send(call(10, "big"))
		h.expect("batch_limit")
		h.expect("late")
		h.send(call(11, "big"))
		h.expect("xxx")
	})
}

func TestOnlyACancellationCountsAsWithdrawal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		withdrawn := make(chan bool)
		h := serve(t, textTool("waits", tool.Wait, func(ctx context.Context) string {
			<-ctx.Done()
			withdrawn <- tool.Withdrawn(ctx)
			return "ended"
		}))
		h.send(call(1, "waits"))
		h.send(call(2, "waits"))
		synctest.Wait()
		if h.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`); !<-withdrawn {
			t.Error("a cancellation looked like a lost link")
		}
		if _ = h.in.Close(); <-withdrawn {
			t.Error("the end of input looked like a cancellation")
		}
		h.expect(`"id":2`)
	})
}

func TestProgressBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seconds []float64
		stop := reportProgress(t.Context(), func(notice *mcp.ProgressNotificationParams) { seconds = append(seconds, notice.Progress) })
		time.Sleep(100 * time.Second)
		stop()
		if time.Sleep(time.Hour); fmt.Sprint(seconds) != "[1 3 7 15 31 61 91]" {
			t.Error(seconds)
		}
	})
}
