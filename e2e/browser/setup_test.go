//go:build hosts && linux

package browser_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/browser"
	"gangway/internal/platform/proc"
)

func TestNothingStartsUntilATabIsOpened(t *testing.T) {
	d := alone(t, managedKeys())
	for _, bad := range []struct {
		arguments args
		want      string
	}{
		{args{"action": "close"}, "invalid_request/missing_argument"},
		{args{"action": "open", "tab_id": "t1"}, "invalid_request/unexpected_argument"},
		{args{"action": "list", "url": d.origin}, "invalid_request/unexpected_argument"},
		{args{"action": "open", "profile": "../other"}, "invalid_request/invalid_profile"},
		{args{"action": "open", "profile": "Work"}, "invalid_request/invalid_profile"},
	} {
		d.Fails("browser_tabs", bad.arguments, bad.want)
	}
	if reply := d.Call("browser_tabs", args{"action": "open", "url": "javascript:void 0"}); !reply.IsError || d.supervised() {
		t.Fatalf("got %s; supervisor: %v", reply.JSON, d.supervised())
	}
	const idle = `{"way":"managed","connected":false,"tabs":0,"profile":"default","headless":true}`
	if tabs, status := d.tabs(""), d.OK("browser_status", nil).JSON; len(tabs) != 0 || status != idle {
		t.Errorf("tabs %+v, status %s", tabs, status)
	}
}

func TestABrowserThatCannotStartSaysWhy(t *testing.T) {
	for keys, want := range map[string]struct{ reason, says string }{
		"executable = 'work/absent'": {"browser_not_found", "cannot be run"},
		"executable = 'false'":       {"browser_not_started", "did not start"},
		"headless = false":           {"browser_not_started", "cannot open the display"},
	} {
		d := alone(t, managedKeys()+keys)
		if err := d.Fails("browser_tabs", args{"action": "open"}, "unavailable/"+want.reason); !strings.Contains(err.Message, want.says) {
			t.Errorf("%s: %s", keys, err.Message)
		}
		if got := d.Machine.Gangway("doctor"); got.Exit != 1 || !strings.Contains(got.Stdout, want.says) {
			t.Errorf("%s: doctor said %+v", keys, got)
		}
	}
}

func TestDoctorTriesTheBrowser(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		if got := d.Machine.Gangway("doctor").Stdout; !strings.Contains(got, "Started Chrome/") && !strings.Contains(got, "through the "+d.way) {
			t.Errorf("doctor said %s", got)
		}
	})
}

func TestBadBrowserSettingsNameTheirLine(t *testing.T) {
	for _, keys := range []string{
		"endpoint = '9222'", "extension = true\nendpoint = 'http://127.0.0.1:1'", "profile = 'a/b'", "idle_seconds = 0",
		"args = ['--remote-debugging-port=0']", "args = ['--user-data-dir=x']", "args = ['page.html']",
	} {
		m := harness.NewMachine(t)
		m.Configure("[browser]\n" + keys)
		if got := m.Gangway("tools"); got.Exit != 1 || !strings.Contains(got.Stderr, "config.toml:2: browser.") {
			t.Errorf("%s: %+v", keys, got)
		}
	}
}

func TestAnEndpointThatIsNoBrowserIsNotFollowedElsewhere(t *testing.T) {
	here, elsewhere := newSite(t), newSite(t)
	elsewhere.mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("followed to %s", r.URL) })
	here.mux.Handle("/moved/", http.RedirectHandler(elsewhere.origin, http.StatusFound))
	here.serve("/page/", "Hello")
	here.mux.HandleFunc("/json/version", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"webSocketDebuggerUrl": "ws%s/devtools"}`, strings.TrimPrefix(elsewhere.origin, "http"))
	})
	for _, path := range []string{"/moved", "/page", ""} {
		alone(t, fmt.Sprintf("endpoint = '%s%s'", here.origin, path)).Fails("browser_tabs", args{"action": "list"}, "unavailable/endpoint_unreachable")
	}
}

func TestTheSupervisorServesOnlyThoseWhoCanReadItsToken(t *testing.T) {
	d := alone(t, managedKeys())
	d.OK("browser_status", nil)
	dir := browser.DirOf(d.Machine.State)
	if info, err := os.Stat(string(dir)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("its folder: %v, %v", info, err)
	}
	conn, err := proc.Dial(dir.Socket())
	harness.Check(t, err)
	defer conn.Close()
	replies := json.NewDecoder(conn)
	harness.Check(t, replies.Decode(new(browser.Greeting)))
	harness.Check(t, json.NewEncoder(conn).Encode(browser.Request{Op: string(browser.GetStatus), Input: []byte("{}")}))
	if err := replies.Decode(new(browser.Response)); !errors.Is(err, io.EOF) {
		t.Errorf("with no token: %v", err)
	}

	token, err := os.ReadFile(dir.Token())
	harness.Check(t, err)
	ran := d.Machine.Start("--profile", "agent", "--toolsets", "jobs").OK("run_command", args{"argv": []string{"cat", dir.Token()}})
	if ran.Field("sandbox") == "none" {
		harness.Lacking(t, "there is no sandbox here")
	}
	if ran.Field("status") != "failed" || strings.Contains(ran.JSON, string(token)) {
		t.Errorf("a sandboxed command: %s", ran.JSON)
	}
}
