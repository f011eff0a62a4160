//go:build hosts && linux

package hosted_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

// hostPage plays an MCP Apps host, under the extension's default content policy.
const hostPage = `<!doctype html><iframe src="/view" width="600" height="300"></iframe><script>
addEventListener("message", async ({source, data}) => {
  const send = (message) => source.postMessage({jsonrpc: "2.0", ...message}, "*");
  if (data.method == "ui/initialize") send({id: data.id, result: {hostContext: {theme: "dark"}}});
  if (data.method == "ui/notifications/initialized") {
    send({method: "ui/notifications/tool-input", params: {arguments: {machine: "desk"}}});
    send(location.search ? {method: "ui/notifications/tool-cancelled", params: {}} : {method: "ui/notifications/tool-result", params: %s});
  }
  if (data.method == "tools/call" && data.params.name == window.refused) send({id: data.id, error: {code: -32000, message: "No " + window.refused}});
  else if (data.method == "tools/call") send({id: data.id, result: await (await fetch("/call", {method: "POST", body: JSON.stringify(data.params)})).json()});
});</script>`

func TestTheMonitorFollowsAndCancelsAJob(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	gateway := harness.NewMachine(t).Gateway()
	gateway.Enrol("desk", m)
	gateway.Enrol("other", harness.NewMachine(t))
	url, token := gateway.Origin+"/mcp", gateway.Token("owner")
	capabilities, unfit := &mcp.ClientCapabilities{}, &mcp.ClientCapabilities{}
	unfit.AddExtension("io.modelcontextprotocol/ui", map[string]any{"mimeTypes": []string{"text/uri-list"}})
	capabilities.AddExtension("io.modelcontextprotocol/ui", map[string]any{"mimeTypes": []string{"text/html;profile=mcp-app"}})
	var s *harness.Server
	var uri string
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		s = m.DialAs(revision, &mcp.ClientOptions{Capabilities: capabilities}, url, token)
		ui, _ := listed(s)["start_job"].Meta["ui"].(map[string]any)
		if uri, _ = ui["resourceUri"].(string); uri == "" || len(listed(m.DialAs(revision, &mcp.ClientOptions{Capabilities: unfit}, url, token))["start_job"].Meta) > 0 {
			t.Fatalf("%s: the view is missing, or is shown to a host that cannot show it", revision)
		}
	}
	view, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	harness.Check(t, err)
	script := `until [ -e go ]; do sleep 0.05; done; seq 300000; echo '<b>bold</b>'; sleep 600`
	started, err := json.Marshal(s.OK("start_job", args{"machine": "desk", "idempotency_key": "k", "steps": []args{{"name": "<i>build</i>", "argv": []string{"sh", "-c", script}}}}).CallToolResult)
	harness.Check(t, err)

	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/view":
			w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'")
			fmt.Fprint(w, view.Contents[0].Text)
		case "/call":
			var params mcp.CallToolParams
			_ = json.NewDecoder(r.Body).Decode(&params) // What fails here shows in the view.
			result, _ := s.CallTool(r.Context(), &params)
			_ = json.NewEncoder(w).Encode(result)
		default:
			fmt.Fprintf(w, hostPage, started)
		}
	}))
	defer site.Close()
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Need(t, "chromium")), chromedp.NoInheritEnv, chromedp.Env(m.Env...), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.DisableGPU, chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	inView := func(expression string) string {
		value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String(frames[0].document."+expression+")"))
		harness.Check(t, err)
		return value
	}
	shows := func(text string) {
		harness.Eventually(t, "the view shows "+text, func() bool { return strings.Contains(inView("body.innerText"), text) })
	}
	harness.Check(t, chromedp.Do(ctx, chromedp.Navigate(site.URL+"?cancelled")))
	shows("The call was cancelled")
	harness.Check(t, chromedp.Do(ctx, chromedp.Navigate(site.URL)))
	shows("<i>build</i>: running")
	inView(`defaultView.parent.refused = "read_job"`)
	shows("unknown")
	inView(`defaultView.parent.refused = "cancel_job"`)
	inView(`getElementById("cancel").click()`)
	m.Write("go", "")
	shows("300000\n<b>bold</b>")
	shows("No cancel_job")
	inView(`defaultView.parent.refused = ""`)
	inView(`getElementById("cancel").click()`)
	shows("<i>build</i>: cancelled")
	if inView(`querySelector("b, i")`) != "null" || inView(`getElementById("cancel").hidden`) != "true" {
		t.Error("output became markup, or a finished job can be cancelled")
	}
}
