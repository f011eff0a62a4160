//go:build hosts

package browser_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestTwoServersOnOneWorkspaceBothNavigate(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		servers := []*harness.Server{d.Server, d.Machine.Start()}
		tabs := []string{d.open(""), d.open("")}
		var calls sync.WaitGroup
		for i, s := range servers {
			calls.Go(func() {
				if reply := s.Call("browser_act", args{"tab_id": tabs[i], "action": "navigate", "url": d.page(fmt.Sprintf("<h1>Page %d</h1>", i))}); reply.IsError {
					t.Errorf("server %d: %s", i, reply.JSON)
				}
			})
		}
		calls.Wait()
		for i, tab := range tabs {
			if got := servers[1-i].OK("browser_read", args{"tab_id": tab}).Text; !strings.Contains(got, fmt.Sprintf("Page %d", i)) {
				t.Errorf("the other server read %q in tab %d", got, i)
			}
		}
	})
}

func TestATabIsTheSameThroughAGateway(t *testing.T) {
	d := oneWay(t)
	gateway := harness.NewMachine(t).Gateway()
	gateway.Enrol("only", d.Machine)
	remote := d.Machine.Dial(gateway.Origin+"/mcp", gateway.Token("owner"))
	tab := remote.OK("browser_tabs", args{"action": "open", "url": d.page(`<input aria-label=Name><a download=a.txt href="data:,kept">Get</a><button onclick="this.textContent = 'From afar, ' + this.parentNode.firstChild.value">Greet</button>`)}).Field("tab_id")
	d.closeLater(tab)
	far := user{&driver{Server: remote, t: t}, tab}
	far.do("fill_form", args{"fields": []args{{"label": "Name", "value": "Zoë"}}})
	far.causes("click", args{"text": "Greet"}, "From afar, Zoë")
	far.sees("From afar")
	expectAll(t, "the near misses", fmt.Sprint(far.refused("click", args{"text": "From afr"}, "not_found/no_match").Details.Candidates), "From afar")
	far.do("download", args{"text": "Get"})
	d.Machine.Expect("downloads/a.txt", "kept")
	expectAll(t, "the tab on its own machine", d.OK("browser_read", args{"tab_id": tab}).Text, "From afar, Zoë")
	if picture, ok := remote.OK("browser_screenshot", args{"tab_id": tab}).Content[0].(*mcp.ImageContent); !ok || !strings.HasPrefix(string(picture.Data), "\x89PNG") {
		t.Error("no picture came through")
	}
}
