//go:build hosts

package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"gangway/e2e/harness"
	"gangway/internal/browser/devtools"
)

// endless is a script that never ends. It waits on the site in a loop, since spinning would take a core.
func (s *site) endless() string {
	s.mux.HandleFunc("/beat", func(http.ResponseWriter, *http.Request) { <-time.After(250 * time.Millisecond) })
	// The browser can stop a script where it enters a function.
	return `const beat = () => { const ask = new XMLHttpRequest(); ask.open('GET', '/beat', false); ask.send() }; for (;;) beat()`
}

func TestAClickThatHangsItsPageIsReportedAndTheNextWorks(t *testing.T) {
	t.Parallel()
	d := oneWay(t)
	u := d.use(`<button onclick="` + d.endless() + `">Hang</button><button onclick="log('alive')">Next</button>` + logPage)
	if err := u.refused("click", args{"text": "Hang", "wait_ms": 40000}, "timeout/page_hung"); !err.SideEffectsStarted {
		t.Errorf("%+v", err)
	}
	u.causes("click", args{"text": "Next"}, "alive")
}

func TestAHungPageIsReportedAndTheNextCallWorks(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, d *driver) {
		// The page hangs when the site answers, and says so first.
		hang, hung := make(chan struct{}), make(chan struct{})
		d.mux.HandleFunc("/when", func(_ http.ResponseWriter, r *http.Request) {
			select {
			case <-hang:
			case <-r.Context().Done():
			}
		})
		d.mux.HandleFunc("/now", func(http.ResponseWriter, *http.Request) { close(hung) })
		html := `<h1>Still here</h1><script>fetch('/when').then(() => {
			const notice = new XMLHttpRequest(); notice.open('GET', '/now', false); notice.send(); ` + d.endless() + `
		})</script>`
		if d.way == "endpoint" { // It is the managed way's engine, so here a frame hangs instead.
			html = `<iframe src="` + d.otherPage(html) + `"></iframe>`
		}
		tab := d.open(html)
		close(hang)
		<-hung
		if d.way == "endpoint" { // A read goes on without the frame until its script is stopped.
			harness.Eventually(t, "the frame can be read", func() bool { return strings.Contains(d.Call("browser_read", args{"tab_id": tab}).Text, "Still here") })
			return
		}
		d.Fails("browser_read", args{"tab_id": tab}, "timeout/page_hung")
		if d.way == "extension" { // It cannot stop a script.
			d.OK("browser_tabs", args{"action": "close", "tab_id": tab})
			tab = d.open("<h1>Still here</h1>")
		}
		if got := d.OK("browser_read", args{"tab_id": tab}).Text; !strings.Contains(got, "Still here") {
			t.Errorf("then read %q", got)
		}
	})
}

func TestASlowServerIsNoHang(t *testing.T) {
	t.Parallel()
	d := oneWay(t)
	d.mux.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(12 * time.Second): // Longer than a page may be silent.
			fmt.Fprint(w, "<title>At last</title>")
		case <-r.Context().Done():
		}
	})
	if tab := d.openURL(d.origin + "/slow"); len(d.tabs("At last")) != 1 {
		t.Errorf("%s did not load: %+v", tab, d.tabs(d.origin))
	}
}

func TestAnEndpointsCrashedPageAndClosedBrowserAreReported(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	process, keys := startEndpoint(t, fmt.Sprintf("%s/crash%p", suite.dir, m))
	t.Cleanup(process.Quit)
	d := alone(t, keys)
	url := d.page("<title>Fragile</title><h1>Back again</h1>")
	tab := d.openURL(url)
	targets := func() (attached []*target.Info) {
		found, err := cdp.Call(t.Context(), process.Browser(), target.GetTargets, target.GetTargetsParams{})
		harness.Check(t, err)
		for _, info := range found.TargetInfos {
			if info.Type == "page" && info.Attached {
				attached = append(attached, info)
			}
		}
		return attached
	}
	listed, attached := d.tabs(""), targets()
	if len(listed) != 2 || len(attached) != 1 || attached[0].URL != url {
		t.Fatalf("the person's own tab must be listed and left alone: %+v, %+v", listed, attached)
	}

	session, err := process.Attach(t.Context(), attached[0].TargetID)
	harness.Check(t, err)
	if err := devtools.Do(t.Context(), session, page.Crash, cdp.Empty{}); err == nil {
		t.Fatal("the page did not crash")
	}
	d.Fails("browser_read", args{"tab_id": tab}, "unavailable/page_crashed")
	if got := d.OK("browser_read", args{"tab_id": tab}).Text; !strings.Contains(got, "Back again") {
		t.Errorf("then read %q", got)
	}

	d.Machine.Gangway("browser", "stop")
	if tabs := d.tabs("Fragile"); len(tabs) != 1 || tabs[0].ID == tab {
		t.Errorf("the tab must outlive the supervisor, under a new id: %+v", tabs)
	}
	d.Fails("browser_tabs", args{"action": "open", "profile": "work"}, "invalid_request/profile_not_managed")

	process.Quit()
	harness.Eventually(t, "the loss is seen", func() bool { return d.OK("browser_status", nil).Fields["connected"] == false })
	d.Fails("browser_tabs", args{"action": "list"}, "unavailable/endpoint_unreachable")
}
