//go:build hosts

package httpapi_test

// A3_2, A23 and the mail service are private. These tests run against mocks.

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/e2e/harness/a32mock"
)

func TestA32AgainstAMock(t *testing.T) {
	t.Parallel()
	mock := a32mock.New(t)
	s := mount(t, "a3_2", "a3_2", mock.URL).Start()
	var opened struct{ TabID string }
	harness.Check(t, json.Unmarshal([]byte(says(s, "a3_2_new_tab", nil)), &opened))
	same(t, mock.Requests()[0], a32mock.Request{Method: http.MethodPost, Target: "/api/tabs", Body: `{"activate":true,"url":""}`})
	for _, c := range []struct {
		tool          string
		args          args
		request, want string
	}{
		{"status", nil, "GET /api/status", `"ok":true`},
		{"list_tabs", nil, "GET /api/tabs", `{"count":1,"tabs":[{"tabId":`},
		{"activate_tab", args{}, "POST /api/tabs/T/activate", "204"},
		{"navigate", args{"input": "https://chat.example/c"}, `POST /api/tabs/T/navigate {"input":"https://chat.example/c"}`, "204"},
		{"get_text", args{}, "GET /api/tabs/T/text?maxChars=12000", "The page at https://chat.example/c"},
		{"chatgpt_send_message", args{"message": "你好"}, `POST /api/chatgpt/T/send {"message":"你好","timeoutSeconds":120}`, "Re: 你好"},
		{"chatgpt_get_messages", args{}, "GET /api/chatgpt/T/messages", `{"count":2,"messages":[{"role":"user"`},
		{"chatgpt_get_last_response", args{}, "GET /api/chatgpt/T/last-assistant", `{"role":"assistant","text":"Re: 你好"`},
		{"close_tab", args{}, "DELETE /api/tabs/T", "204"},
	} {
		if c.args != nil {
			c.args["tab_id"] = opened.TabID
		}
		holds(t, says(s, "a3_2_"+c.tool, c.args), c.want)
		last := mock.Requests()[len(mock.Requests())-1]
		same(t, strings.TrimSpace(last.Method+" "+strings.Replace(last.Target, opened.TabID, "T", 1)+" "+last.Body), c.request)
	}
	tab := args{"tab_id": mock.OpenTab()}
	same(t, picture(s, "a3_2_screenshot", tab).MIMEType, "image/png")
	mock.Restart()
	holds(t, s.Fails("a3_2_get_text", tab, "not_found/plugin_refused").Message, "Tab not found")
}

func TestA32RunsNoScriptAndAReviewerOnlyReads(t *testing.T) {
	t.Parallel()
	mock := a32mock.New(t)
	m, tab := mount(t, "a3_2", "a3_2", mock.URL, "tools = ['*']", "profile = 'review'"), mock.OpenTab()
	s := m.Start("--profile", "full")
	same(t, toolsOf(s, "a3_2"), "activate_tab chatgpt_get_last_response chatgpt_get_messages chatgpt_send_message close_tab get_text list_tabs navigate new_tab screenshot status")
	for _, address := range []string{"javascript:1", " JavaScript:1", "java\nscript:1", "data:text/html,x", "file:///x"} {
		s.Fails("a3_2_navigate", args{"tab_id": tab, "input": address}, "invalid_request/invalid_arguments")
		s.Fails("a3_2_new_tab", args{"url": address}, "invalid_request/invalid_arguments")
	}
	s.Fails("a3_2_activate_tab", args{"tab_id": tab + "/javascript?"}, "invalid_request/invalid_arguments")
	reviewer := m.Start("--profile", "review")
	same(t, toolsOf(reviewer, "a3_2"), "chatgpt_get_last_response chatgpt_get_messages get_text list_tabs screenshot status")
	same(t, reviewer.Call("a3_2_close_tab", args{"tab_id": tab}).IsError, true)
	same(t, len(mock.Requests()), 0)
}

func TestA32WaitsTheLongerOfHeaderAndBody(t *testing.T) {
	t.Parallel()
	mock := a32mock.New(t)
	s, tab := mount(t, "a3_2", "a3_2", mock.URL).Start(), mock.OpenTab()
	for i, c := range []struct {
		header string
		body   float64
		want   int
	}{{"", 0, 300}, {"", 10, 300}, {"", 400.2, 401}, {"20", 0, 20}, {"20", 45, 45}, {"90", 45, 90}, {"soon", -5, 300}, {"1", 1e300, 604800}} {
		mock.OnSend(func(_, _ string) a32mock.Answer {
			return a32mock.Answer{Status: http.StatusTooManyRequests, RetryAfter: c.header, RetryAfterSeconds: c.body}
		})
		refusal := s.Fails("a3_2_chatgpt_send_message", args{"tab_id": tab, "message": "hi"}, "limit_exceeded/rate_limited")
		same(t, refusal.Details.RetryAfterSeconds, c.want)
		same(t, len(mock.Requests()), i+1)
	}
}

func TestMailAgainstAMock(t *testing.T) {
	t.Parallel()
	mock := serve(t, answering("application/json", `{"items": []}`))
	s := mount(t, "mail", "mail", mock.URL, "profile = 'review'").Start()
	for _, c := range []struct {
		tool    string
		args    args
		request string
	}{
		{"search", nil, "GET /api/mails?page=1&page_size=50"},
		{"search", args{"query": "tax", "sender": "a+b@example.com", "recipient": "c", "page": 2}, "GET /api/mails?page=2&page_size=50&query=tax&recipient=c&sender=a%2Bb%40example.com"},
		{"read", args{"mail_id": "41"}, "GET /api/mails/41"},
		{"ai_activity", nil, "GET /api/ai/activity?after=0"},
		{"publish_summary", args{"title": "Week", "payload_json": `{"n":1}`}, `POST /api/summaries {"payload_json":"{\"n\":1}","title":"Week"}`},
		{"list_summaries", args{"after": 3}, "GET /api/summaries?after=3"},
	} {
		same(t, says(s, "mail_"+c.tool, c.args), `{"items":[]}`)
		mock.expect(t, c.request)
	}
	same(t, toolsOf(s.Machine.Start("--profile", "review"), "mail"), "ai_activity list_summaries read search")
}

func TestLineAgainstAMock(t *testing.T) {
	t.Parallel()
	const reading = "get_line_chatroom_history_default get_line_chatroom_history_long get_line_chatroom_history_short"
	type input struct {
		ChatName string `json:"chatName"`
		Message  string `json:"message,omitempty"`
	}
	a23 := mcp.NewServer(&mcp.Implementation{Name: "mock of A23"}, nil)
	for name := range strings.FieldsSeq(reading + " send_message_auto send_message_manual added_later") {
		mcp.AddTool(a23, &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + " " + in.ChatName + in.Message}}}, nil, nil
			})
	}
	mock := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return a23 }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(mock.Close)
	m := mount(t, "line", "line", mock.URL+"/mcp", "profile = 'review'")
	s := m.Start()
	same(t, toolsOf(s, "line"), reading+" send_message_auto send_message_manual")
	same(t, says(s, "line_send_message_auto", args{"chatName": "家族", "message": "!"}), "send_message_auto 家族!")
	reviewer := m.Start("--profile", "review")
	same(t, toolsOf(reviewer, "line"), reading)
	holds(t, says(reviewer, "line_get_line_chatroom_history_short", args{"chatName": "家族"}), "short 家族")
	same(t, reviewer.Call("line_send_message_auto", args{"chatName": "家族"}).IsError, true)
}
