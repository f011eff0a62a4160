//go:build hosts

package browser_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/target"

	"gangway/e2e/harness"
	"gangway/internal/browser/bridge/bridgetest"
	"gangway/internal/browser/devtools"
)

const extensionKeys = "extension = true\n"

func startExtension(m *harness.Machine, dir string) string {
	atExit(setUpExtension(m, dir).Quit)
	return extensionKeys
}

// setUpExtension does what `gangway browser setup` tells a person to.
func setUpExtension(m *harness.Machine, dir string, others ...string) *bridgetest.Browser {
	t := m.T
	setup := m.Command(harness.Binary(t), "browser", "setup", "--json")
	stdout, err := setup.StdoutPipe()
	harness.Check(t, err)
	harness.Check(t, setup.Start())
	defer func() { _ = setup.Process.Kill() }()
	var told struct{ Folder, Code, Paired string }
	steps := json.NewDecoder(stdout)
	harness.Check(t, steps.Decode(&told))
	harness.Check(t, steps.Decode(&told))
	everyday, err := bridgetest.Start(harness.Need(t, "chromium"), dir, append(others, told.Folder)...)
	harness.Check(t, err)
	harness.Check(t, everyday.Enter(t.Context(), told.Code))
	harness.Check(t, steps.Decode(&told))
	harness.Check(t, setup.Wait())
	return everyday
}

func TestThePersonStaysInChargeOfTheExtension(t *testing.T) {
	t.Parallel()
	d := alone(t, extensionKeys)
	m, list := d.Machine, args{"action": "list"}
	expectState := func(want string, exit int) {
		t.Helper()
		if got := m.Gangway("browser", "status", "--json"); got.Exit != exit || !strings.Contains(got.Stdout, `"state":"`+want+`"`) {
			t.Fatalf("want %s, got %+v", want, got)
		}
	}
	expectState("unpaired", 1)
	d.Fails("browser_tabs", list, "unavailable/extension_not_paired")

	dir, err := os.MkdirTemp(suite.dir, "everyday")
	harness.Check(t, err)
	// Another extension, which puts a frame in login pages as a password manager does.
	m.Write("keeper/manifest.json", `{"manifest_version": 3, "name": "Keeper", "version": "1",
		"content_scripts": [{"matches": ["http://127.0.0.1/login"], "js": ["offer.js"], "run_at": "document_end"}],
		"web_accessible_resources": [{"resources": ["offer.html"], "matches": ["<all_urls>"]}]}`)
	m.Write("keeper/offer.js", `document.body.append(Object.assign(document.createElement("iframe"), {src: chrome.runtime.getURL("offer.html")}))`)
	m.Write("keeper/offer.html", "Fill in?")
	everyday := setUpExtension(m, dir, m.Path("keeper"))
	defer everyday.Quit()
	expectState("ready", 0)
	if again := m.Gangway("browser", "setup"); again.Exit != 0 || !strings.Contains(again.Stdout, "paired already") {
		t.Errorf("a second setup: %+v", again)
	}

	own := func(url string) (tabID string) {
		harness.Check(t, devtools.Do(t.Context(), everyday.Browser(), target.CreateTarget, target.CreateTargetParams{URL: url}))
		harness.Eventually(t, "the person's tab is listed", func() bool { return len(d.tabs(url)) == 1 })
		return d.tabs(url)[0].ID
	}
	d.Fails("browser_read", args{"tab_id": own("chrome://version/")}, "permission_denied/page_restricted")
	d.Fails("browser_tabs", args{"action": "open", "url": d.serve("/login", "<input>")}, "permission_denied/page_restricted")
	inbox := d.page(`<h1>My inbox</h1><button onclick="this.textContent = 'Archived'">Archive</button>`)
	readsInbox := func(tabID string) {
		harness.Eventually(t, "the tab is read", func() bool {
			return strings.Contains(d.OK("browser_read", args{"tab_id": tabID}).Text, "My inbox")
		})
	}
	behind := own(inbox)
	own(d.page("What the person looks at"))
	readsInbox(behind)
	if got := d.OK("browser_act", args{"tab_id": behind, "action": "click", "text": "Archive", "wait_ms": 40000}); !strings.Contains(got.JSON, "Archived") {
		t.Errorf("a click in a tab behind: %s", got.JSON)
	}
	expectState("in_control", 0)

	harness.Check(t, everyday.Press(t.Context(), "stop"))
	d.Fails("browser_tabs", list, "permission_denied/extension_stopped")
	expectState("stopped", 1)
	harness.Check(t, everyday.Press(t.Context(), "resume"))
	tabID := d.tabs(inbox)[0].ID
	readsInbox(tabID)

	if got := m.Gangway("browser", "reset"); got.Exit != 0 {
		t.Fatalf("reset: %+v", got)
	}
	if got := d.Call("browser_read", args{"tab_id": tabID}); got.Error == nil {
		t.Errorf("after a reset, read %q", got.Text)
	}
	d.Fails("browser_tabs", list, "unavailable/extension_not_paired")
}

func TestSetupReplacesOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Write("theirs/manifest.json", `{"name": "Another", "version_name": "1"}`)
	if got := m.Gangway("browser", "setup", "--no-pair", "--dir", "theirs"); got.Exit != 1 || !strings.Contains(got.Stderr, "folder_not_empty") {
		t.Errorf("into another's folder: %+v", got)
	}
	m.Expect("theirs/manifest.json", `{"name": "Another", "version_name": "1"}`)
	for range 2 {
		if got := m.Gangway("browser", "setup", "--no-pair", "--dir", "Zoë's folder"); got.Exit != 0 || !m.Exists("Zoë's folder/worker.js") {
			t.Errorf("into its own: %+v", got)
		}
	}
}
