//go:build hosts

package chat_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestInitializingPrecedesTheFirstMessage(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	o.OK("register_agent", args{"name": "ada", "instructions": "Answer in French."})
	o.Fails("read_agent_reply", args{"name": "ada"}, "not_found/message_not_found")
	const text = "\"Ça va?\"\r\n{{resource:x}} %s <b>"
	first := o.send("ada", text, "ok")
	expect(t, first.Reply, "Re: "+text)
	o.message("send_to_agent", args{"name": "ada", "message": "Again", "timeout_seconds": 7}, "ok")

	o.expectRequests(3)
	requests := o.a32.Requests()
	expect(t, requests[0].Target, "/api/chatgpt/"+o.tabs["ada"]+"/send")
	expectIn(t, requests[0].Body, "You are ada", "Tester", "Answer in French.", "AGENT_READY", `"timeoutSeconds":120`)
	expect(t, requests[2].Body, `{"message":"Again","timeoutSeconds":7}`)
	expect(t, o.agent("ada").Initialized, true)
	expect(t, o.message("read_agent_reply", args{"name": "ada", "message_id": first.ID}, "ok").Reply, first.Reply)

	o.Fails("read_agent_reply", args{"name": "ada", "message_id": "../agents"}, "not_found/message_not_found")
	o.Fails("send_to_agent", args{"name": "ada", "message": " \n"}, "invalid_request/empty_message")
	o.Fails("send_to_agent", args{"name": "ada", "message": strings.Repeat("x", 64<<10+1)}, "limit_exceeded/text_limit")
	o.expectRequests(3)
}

func TestOnlyTheWordItselfInitializes(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	for _, reply := range (strs{"AGENT_READY", "Understood.\r\n\r\n**AGENT\\_READY**."}) {
		o.answerWith(answer{Text: reply})
		o.initialize("ada", "ok")
		expect(t, o.agent("ada").Initialized, true)
	}
	o.answerWith(answer{Text: "I will not say AGENT_READY."})
	expect(t, o.initialize("ada", "initialization_failed").Reply, "I will not say AGENT_READY.")
	expect(t, o.agent("ada").Initialized, false)
	o.send("ada", "Private", "initialization_failed")
	o.expectRequests(4)
	expect(t, strings.Contains(fmt.Sprint(o.a32.Requests()), "Private"), false)
}

func TestALongReplyComesInPages(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	o.initialize("ada", "ok")
	whole := strings.Repeat("語", 20_000) + strings.Repeat("\"\x01", 20_000)
	o.answerWith(answer{Text: whole})
	page := o.send("ada", "Tell all", "ok")
	got := page.Reply
	for page.NextOffset != 0 {
		reply := o.OK("read_agent_reply", args{"name": "ada", "offset": page.NextOffset})
		if page = (message{}); len(reply.JSON) > 64<<10 {
			t.Fatalf("a page has %d bytes", len(reply.JSON))
		}
		reply.Decode(&page)
		got += page.Reply
	}
	expect(t, got == whole, true)
}

func TestAFailedSendIsNamedAndNeverRepeated(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	o.initialize("ada", "ok")
	var requests atomic.Int32
	var respond atomic.Pointer[http.HandlerFunc]
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		(*respond.Load())(w, r)
	}))
	defer broken.Close()
	o.m.Configure(fmt.Sprintf("[chat]\nendpoint = %q\n%s", broken.URL, noCooldowns))
	o = o.another()
	saying := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", o.a32.URL)
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, body)
		}
	}
	for _, c := range []struct {
		want    string
		respond http.HandlerFunc
	}{
		{"execution_failed/a3_2_error", saying(http.StatusInternalServerError, `{"error":"Logged out"}`)},
		{"execution_failed/a3_2_error", saying(http.StatusTemporaryRedirect, "")},
		{"timeout/reply_timeout", saying(http.StatusGatewayTimeout, "")},
		{"protocol_error/bad_reply", saying(http.StatusOK, "<html>")},
		{"limit_exceeded/reply_limit", saying(http.StatusOK, strings.Repeat(" ", 8<<20+1))},
		{"network_error/reply_lost", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
	} {
		respond.Store(&c.respond)
		failure := o.Fails("send_to_agent", args{"name": "ada", "message": "Hello"}, c.want)
		if !failure.SideEffectsStarted || failure.Retryable || requests.Swap(0) != 1 {
			t.Errorf("%s invites a repeat, or was repeated: %+v", c.want, failure)
		}
	}
	o.expectRequests(1)

	respond.Store(new(saying(http.StatusOK, `{"assistantMessage":"As bare text"}`)))
	expect(t, o.send("ada", "Hello", "ok").Reply, "As bare text")
	broken.Close()
	expect(t, o.Fails("send_to_agent", args{"name": "ada", "message": "Hello"}, "unavailable/a3_2_unreachable").SideEffectsStarted, false)
}

func TestAReplyOutlivesItsCallAndItsServer(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	given := o.assign("ada", "T1", "src")
	release := o.stall(obliging)
	id := o.post("ada", "Think hard")
	o.awaitRequests(3)
	harness.Check(t, o.Process.Process.Kill())
	_ = o.Wait()

	o = o.another()
	o.message("read_agent_reply", args{"name": "ada", "wait_ms": 0}, "dispatching")
	expect(t, o.agent("ada"), agent{Name: "ada", Role: "Tester", TabID: o.tabs["ada"], TaskID: given.ID, Initialized: true, Busy: true})
	o.expectClaims("chat:ada src")
	o.Fails("send_to_agent", args{"name": "ada", "message": "Well?"}, "conflict/agent_busy")
	release()
	expect(t, o.reply("ada", "ok"), message{Status: "ok", ID: id, Reply: "Re: Think hard"})
	o.expectRequests(3)
}

func TestAMessageWhoseCourierDiesReadsInterrupted(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	o.initialize("ada", "ok")
	release := o.stall(obliging)
	id := o.post("ada", "Think hard")
	o.awaitRequests(2)
	for pid, command := range o.m.Children(o.Process.Process.Pid) {
		if strings.HasSuffix(command, id) {
			courier, err := os.FindProcess(pid)
			harness.Check(t, err)
			harness.Check(t, courier.Kill())
		}
	}
	expect(t, o.Fails("read_agent_reply", args{"name": "ada"}, "execution_failed/interrupted").SideEffectsStarted, true)
	o.events(1, "--type", "dispatch.finished", "--status", "interrupted")
	release()
	o.send("ada", "Next", "ok")
	o.expectRequests(3)
}

func TestACancelledCallSendsNoMore(t *testing.T) {
	o := newOffice(t, longCooldowns, "ada")
	ctx, cancel := context.WithCancel(t.Context())
	o.a32.OnSend(func(tabID, message string) answer {
		cancel()
		return obliging(tabID, message)
	})
	if _, err := o.CallTool(ctx, &mcp.CallToolParams{Name: "send_to_agent", Arguments: args{"name": "ada", "message": "Oops"}}); err == nil {
		t.Fatal("the call was not cancelled")
	}
	o.Fails("read_agent_reply", args{"name": "ada"}, "cancelled/message_withdrawn")
	o.expectRequests(1)
}
