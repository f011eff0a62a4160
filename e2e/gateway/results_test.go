//go:build hosts && unix

package gateway_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/internal/remote/link"
	"gangway/internal/tool"
)

func resourceAt(s *harness.Server, uri string) string {
	result, err := s.ReadResource(s.Machine.T.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return err.Error()
	}
	return encoded(result.Contents)
}

func TestAWorkspaceWithADotHasResources(t *testing.T) {
	g := newGateway(t)
	m := harness.NewMachine(t)
	m.Write("../example.com/page", "one")
	m.Write("../a.work/page", "two")
	g.Enrol("a", m, "--workspace", m.Path("../example.com"), "--workspace", m.Path("../a.work"))
	s := g.Dial(g.Token("owner"))
	lists := func(uri, text string) {
		t.Helper()
		listing, err := s.ListResources(t.Context(), nil)
		harness.Check(t, err)
		harness.Contains(t, encoded(listing.Resources), `"`+uri+`"`)
		harness.Contains(t, resourceAt(s, uri), `"text":"`+text+`"`)
	}
	lists("gangway://example.com/page", "one")
	lists("gangway://a.work/page", "two")
	// A host may still have the URIs of several machines.
	harness.Contains(t, resourceAt(s, "gangway://a.example.com/page"), `"text":"one"`)

	join(g, "b")
	lists("gangway://a.example.com/page", "one")
	lists("gangway://a.a.work/page", "two")
}

func TestAResultOfTheWrongKindIsABadReply(t *testing.T) {
	g := newGateway(t)
	odd := script(g, spend(g, g.Admin("machine", "add", "odd"), "own"))
	g.AwaitLog("machine connected", 1)
	token := g.Token("owner")
	s, plain := g.DialAs(token, "2025-11-25", nil), tool.Result{Facts: []byte("{}"), Structured: true}
	for _, exchange := range []struct {
		ask    func() string
		answer tool.Result
	}{
		{func() string { return resourceAt(s, "gangway://work/name") }, plain},
		{func() string { return askWithTasks(g, token, "tasks/get", "job_a", args{"taskId": "job_a"}) }, plain},
		// This client shows no forms.
		{func() string { return <-inBackground(t.Context(), s, &mcp.CallToolParams{Name: "get_task"}) }, tool.Result{Form: &tool.Form{}}},
	} {
		got := make(chan string, 1)
		go func() { got <- exchange.ask() }()
		id, _ := odd.nextCall()
		odd.write(resultFrame, id, string(link.EncodeResult(exchange.answer)))
		harness.Contains(t, <-got, "reply could not be read")
	}
}
