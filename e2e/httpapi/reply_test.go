//go:build hosts

package httpapi_test

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// routes declares tools that ask for /{route}, and differ in how they read the reply.
func routes() (tools string) {
	for name, more := range map[string]string{
		"get": "read_only = true", "json": "reply = 'json'", "list": "reply = 'json'\nlist = 'all'", "image": "reply = 'image'",
		"post": "", "hasty": "timeout_seconds = 1",
	} {
		method := http.MethodGet
		if name == "post" {
			method = http.MethodPost
		}
		tools += fmt.Sprintf("[tools.%s]\ndescription = 'x'\nrequest = '%s /{route}'\narguments.route = {}\n%s\n", name, method, more)
	}
	return tools
}

func to(route string) args { return args{"route": route} }

func serveRoutes(t *testing.T, handlers map[string]http.HandlerFunc) *service {
	return serve(t, func(w http.ResponseWriter, r *http.Request) { handlers[r.URL.Path[1:]](w, r) })
}

func TestRepliesAreReadByTheirKind(t *testing.T) {
	t.Parallel()
	api := serveRoutes(t, map[string]http.HandlerFunc{
		"json":  answering("application/problem+json", "\uFEFF{ \"n\": 9007199254740993,\r\n \"é\": \"<b>\" }"),
		"latin": answering("text/plain; charset=iso-8859-1", "caf\xe9"),
		"page":  answering("text/html", "<p>Sign in</p>"),
		"gif":   answering("image/png", "GIF89a..."),
		"fake":  answering("image/png", "no picture"),
		"pdf":   answering("application/pdf", "%PDF-1.7"),
		"long":  answering("text/plain", strings.Repeat("x", 1<<20)),
		"none":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) },
		"flood": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			defer packed.Close()
			_, _ = packed.Write(make([]byte, 9<<20))
		},
	})
	s := describe(t, routes(), api.URL).Start()
	same(t, says(s, "api_get", to("json")), `{"n":9007199254740993,"é":"<b>"}`)
	same(t, call(s, "api_get", to("json")).StructuredContent.(map[string]any)["é"], "<b>")
	same(t, says(s, "api_get", to("latin")), "café")
	same(t, says(s, "api_json", to("none")), "HTTP 204 No Content")
	same(t, len(says(s, "api_get", to("long"))), 64<<10)
	same(t, picture(s, "api_get", to("gif")).MIMEType, "image/gif")
	for route, want := range map[string]string{"pdf": "%PDF-1.7", "fake": "no picture"} {
		same(t, string(call(s, "api_get", to(route)).Content[0].(*mcp.EmbeddedResource).Resource.Blob), want)
	}
	s.Fails("api_json", to("page"), "protocol_error/unexpected_reply")
	s.Fails("api_list", to("json"), "protocol_error/unexpected_reply")
	s.Fails("api_image", to("fake"), "protocol_error/unexpected_reply")
	s.Fails("api_get", to("flood"), "limit_exceeded/reply_too_large")
}

func TestAStatusBecomesACodedErrorAndIsNotRetried(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		http.Error(w, "because", status)
	})
	s := describe(t, routes(), api.URL).Start()
	for status, want := range map[string]string{
		"400": "invalid_request/plugin_refused", "401": "authentication_failed/plugin_credentials", "403": "permission_denied/plugin_refused",
		"404": "not_found/plugin_refused", "409": "conflict/plugin_refused", "500": "execution_failed/plugin_error", "503": "unavailable/plugin_error",
	} {
		failure := s.Fails("api_post", to(status), want)
		holds(t, failure.Message, "It said: because")
		same(t, failure.SideEffectsStarted, status >= "500")
		api.expect(t, "POST /"+status)
	}
	same(t, s.Fails("api_get", to("503"), "unavailable/plugin_error").Retryable, true)
	same(t, s.Fails("api_post", to("429"), "limit_exceeded/rate_limited").Details.RetryAfterSeconds, 60)
	api.expect(t, "GET /503\nPOST /429")
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	t.Parallel()
	other := serve(t, answering("text/plain", "elsewhere"))
	moved := func(status int, address string) http.HandlerFunc {
		return http.RedirectHandler(address, status).ServeHTTP
	}
	api := serveRoutes(t, map[string]http.HandlerFunc{
		"here": answering("text/plain", "here"), "found": moved(302, "/here"), "see": moved(303, "/here"), "again": moved(307, "/here"),
		"away": moved(307, other.URL), "loop": moved(302, "/loop"),
	})
	s := describe(t, routes(), api.URL).Start()
	same(t, says(s, "api_get", to("found"))+says(s, "api_post", to("see"))+says(s, "api_post", to("again")), "hereherehere")
	api.expect(t, "GET /found\nGET /here\nPOST /see\nGET /here\nPOST /again\nPOST /here")
	s.Fails("api_post", to("found"), "protocol_error/redirect_refused")
	s.Fails("api_get", to("away"), "protocol_error/redirect_refused")
	s.Fails("api_get", to("loop"), "protocol_error/redirect_refused")
	api.expect(t, "POST /found\nGET /away"+strings.Repeat("\nGET /loop", 6))
	other.expect(t, "")
}

func TestALostCallSaysWhetherItMayHaveRun(t *testing.T) {
	t.Parallel()
	api := serveRoutes(t, map[string]http.HandlerFunc{
		"slow": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"cut":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	})
	s := describe(t, routes(), api.URL).Start()
	same(t, s.Fails("api_post", to("cut"), "network_error/plugin_failed").SideEffectsStarted, true)
	api.expect(t, "POST /cut")
	same(t, s.Fails("api_hasty", to("slow"), "timeout/plugin_timeout").SideEffectsStarted, true)

	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)
	s = describe(t, routes(), untrusted.URL).Start()
	same(t, s.Fails("api_post", to("any"), "network_error/plugin_certificate").SideEffectsStarted, false)

	// It keeps its port, so that no other server can get the call, but never completes a connection.
	s = describe(t, routes(), strings.Replace(api.URL, "http:", "https:", 1)).Start()
	same(t, s.Fails("api_post", to("any"), "unavailable/plugin_unreachable").SideEffectsStarted, false)
	holds(t, s.OK("list_plugins", nil).JSON, `"status":"failed"`)
}
