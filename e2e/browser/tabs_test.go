//go:build hosts

package browser_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/browser"
	"gangway/internal/fault"
)

func TestTabsOpenListActivateAndClose(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		url := d.page("<title>Zoë's first</title>")
		first, second := d.openURL(url), d.open("<title>Second</title>")
		if got := d.tabs(d.origin); len(got) != 2 || got[0] != (browser.TabInfo{ID: first, Title: "Zoë's first", URL: url}) || got[1].ID != second {
			t.Fatalf("listed %+v", got)
		}
		if status := d.OK("browser_status", nil); status.Field("way") != d.way || status.Fields["connected"] != true || status.Field("version") == "" {
			t.Errorf("status: %s", status.JSON)
		}
		if got := d.Machine.Gangway("call", "browser_tabs", `{"action":"activate","tab_id":"`+first+`"}`); got.Exit != 0 || !strings.Contains(got.Stdout, "Zoë's first") {
			t.Errorf("another process got %+v", got)
		}

		d.OK("browser_tabs", args{"action": "close", "tab_id": first})
		if got := d.tabs(d.origin); len(got) != 1 || got[0].ID != second {
			t.Errorf("after closing, listed %+v", got)
		}
		closed := d.Fails("browser_tabs", args{"action": "activate", "tab_id": first}, "not_found/tab_closed")
		if !slices.Contains(closed.Details.Candidates, second) {
			t.Errorf("candidates: %q", closed.Details.Candidates)
		}
		d.Fails("browser_tabs", args{"action": "close", "tab_id": "t99999"}, "not_found/tab_not_found")
	})
}

func TestAPageThatCannotLoadLeavesNoTab(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		d.mux.HandleFunc("/broken", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		if reply := d.Call("browser_tabs", args{"action": "open", "url": d.origin + "/broken"}); !reply.IsError || reply.Error.Code != fault.NetworkError {
			t.Errorf("got %s", reply.JSON)
		}
		harness.Eventually(t, "the tab has closed", func() bool { return len(d.tabs(d.origin)) == 0 })
	})
}

func TestANewWindowOpensAndALongTitleIsCut(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		url := d.page("<title>" + strings.Repeat("你", 1000) + "</title>")
		tab := d.OK("browser_tabs", args{"action": "open", "url": url, "new_window": true}).Field("tab_id")
		d.closeLater(tab)
		if got := d.tabs(url); len(got) != 1 || got[0].Title != strings.Repeat("你", 40)+"…" {
			t.Errorf("listed %+v", got)
		}
		if got := d.OK("browser_tabs", args{"action": "list", "query": url, "offset": 9}).JSON; got != `{"tabs":[]}` {
			t.Errorf("past the end: %s", got)
		}
	})
}
