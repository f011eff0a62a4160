//go:build hosts

package bridge_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/coder/websocket"

	"gangway/e2e/harness"
	"gangway/extension"
	"gangway/internal/browser/bridge"
	"gangway/internal/browser/bridge/bridgetest"
	"gangway/internal/browser/devtools"
	"gangway/internal/browser/devtools/devtoolstest"
)

// rig is one paired browser, and a site for it.
type rig struct {
	*bridgetest.Browser
	bridge.Bridge
	ctx        context.Context
	home, site string
}

func (r *rig) start(t *testing.T) {
	var err error
	r.Browser, err = bridgetest.Start(harness.Need(t, "chromium"), r.home, r.Folder())
	harness.Check(t, err)
}

func (r *rig) connect(t *testing.T) *devtools.Conn {
	t.Helper()
	var link *bridge.Link
	harness.Eventually(t, "the extension connects", func() bool {
		link, _ = r.Connect(r.ctx)
		return link != nil
	})
	conn := devtools.New(link)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) eval(t *testing.T, page *devtools.Session, body string) string {
	t.Helper()
	text, err := bridgetest.Eval(r.ctx, page, body)
	harness.Check(t, err)
	return text
}

func (r *rig) popup(t *testing.T, body string) string {
	t.Helper()
	text, err := r.InPopup(r.ctx, body)
	harness.Check(t, err)
	return text
}

func (r *rig) open(t *testing.T, conn *devtools.Conn) (target.ID, *devtools.Session) {
	id, tab := devtoolstest.NewTab(t, conn)
	harness.Check(t, tab.Call(r.ctx, "Page.enable", nil, nil))
	harness.Check(t, tab.Call(r.ctx, "Page.navigate", map[string]any{"url": r.site}, nil))
	return id, tab
}

// holds reports whether the extension has its debugger on any tab.
func (r *rig) holds(t *testing.T) bool {
	return r.popup(t, `
		const asked = (await chrome.tabs.query({})).map(({id}) => chrome.debugger.sendCommand({tabId: id}, "Page.getFrameTree"));
		return (await Promise.allSettled(asked)).some(({status}) => status === "fulfilled")`) == "true"
}

func await[E any](t *testing.T, events <-chan E, wanted func(E) bool) (event E) {
	t.Helper()
	for limit := time.After(time.Minute); ; {
		select {
		case event = <-events:
			if wanted(event) {
				return event
			}
		case <-limit:
			t.Fatalf("no such %T came", event)
		}
	}
}

func collect[E any](s *devtools.Session, event cdp.Event[E]) <-chan E {
	events := make(chan E, 1000)
	devtools.On(s, event, func(e E) { events <- e })
	return events
}

func TestExtension(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, isFile := strings.CutPrefix(r.URL.Path, "/file/"); isFile {
			w.Header().Set("Content-Disposition", "attachment; filename="+name)
		}
		fmt.Fprint(w, "at "+r.URL.Path)
	}))
	defer site.Close()
	home, err := os.MkdirTemp("", "chromium")
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	r := &rig{Bridge: bridge.In(t.TempDir()), ctx: ctx, home: home, site: site.URL}
	harness.Check(t, extension.Unpack(r.Folder()))
	r.start(t)
	defer func() { r.Quit() }()

	_ = t.Run("pairing", r.pairing) && t.Run("impostor", r.impostor) && t.Run("tabs", r.tabs) && t.Run("downloads", r.downloads) &&
		t.Run("stop", r.stop) && t.Run("unloaded tab", r.unloaded) && t.Run("worker ends", r.workerEnds) && t.Run("restart and upgrade", r.upgrade) && t.Run("reset", r.reset)
}

func (r *rig) pairing(t *testing.T) {
	var entering sync.WaitGroup
	peer, err := r.Bridge.Pair(r.ctx, func(code string) error {
		entering.Go(func() {
			for wrong, want := range map[string]string{code[:20]: "not a whole code", code[:6] + strings.Repeat("A", 26): "did not accept"} {
				if err := r.Enter(r.ctx, wrong); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%s: got %v, want %q", wrong, err, want)
				}
			}
			if err := r.Enter(r.ctx, "  "+strings.ToLower(code)+" "); err != nil {
				t.Error(err)
			}
		})
		return nil
	})
	entering.Wait()
	if err != nil || !strings.Contains(peer.Browser, "Chrome/") || peer.Build != extension.Build() {
		t.Fatalf("paired %+v, %v", peer, err)
	}
}

// impostor holds the port without the secret.
func (r *rig) impostor(t *testing.T) {
	port := r.popup(t, `return (await chrome.storage.local.get("settings")).settings.pairing.port`)
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	harness.Check(t, err)
	heard := make(chan []int, 100)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		socket, err := websocket.Accept(w, request, &websocket.AcceptOptions{Subprotocols: []string{"gangway.1"}, OriginPatterns: []string{extension.ID}})
		if err != nil {
			return
		}
		for _, message := range []string{strings.Repeat("s", 32), `{"build": "` + extension.Build() + `"}`, `{"id": 1, "method": "Target.getTargets"}`} {
			_ = socket.Write(r.ctx, websocket.MessageBinary, []byte(message))
		}
		var sizes []int
		for _, message, err := socket.Read(r.ctx); err == nil; _, message, err = socket.Read(r.ctx) {
			sizes = append(sizes, len(message))
		}
		heard <- sizes
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	if sizes := await(t, heard, func([]int) bool { return true }); !slices.Equal(sizes, []int{32, 18}) {
		t.Errorf("want a salt and a sealed {}, got messages of %v bytes", sizes)
	}
}

func (r *rig) tabs(t *testing.T) {
	conn := r.connect(t)
	root := conn.Browser()
	created, destroyed := collect(root, target.TargetCreated), collect(root, target.TargetDestroyed)
	harness.Check(t, root.Call(r.ctx, "Target.setDiscoverTargets", map[string]any{"discover": true}, nil))
	if len(created) == 0 || r.holds(t) {
		t.Error("listing must tell of the tabs, and attach to none")
	}
	id, tab := r.open(t, conn)
	if got := r.eval(t, tab, `return "Zoë 你好".repeat(1 << 18)`); got != strings.Repeat("Zoë 你好", 1<<18) {
		t.Errorf("a long reply came as %d bytes", len(got))
	}
	// The opener is not the tab in front.
	devtoolstest.NewTab(t, conn)
	r.eval(t, tab, `open("/other")`)
	opened := await(t, created, func(e target.EventTargetCreated) bool { return e.TargetInfo.OpenerID == id }).TargetInfo.TargetID

	for _, closing := range []target.ID{opened, id} {
		harness.Check(t, devtools.Do(r.ctx, root, target.CloseTarget, target.CloseTargetParams{TargetID: closing}))
		await(t, destroyed, func(e target.EventTargetDestroyed) bool { return e.TargetID == closing })
	}
	if _, err := bridgetest.Eval(r.ctx, tab, ""); !errors.Is(err, devtools.ErrDetached) {
		t.Errorf("a closed tab gave %v", err)
	}
}

func (r *rig) unloaded(t *testing.T) {
	url := r.site + "/unloaded"
	r.popup(t, `
		const {id} = await chrome.tabs.create({url: "`+url+`", active: false});
		await until(async () => (await chrome.tabs.get(id)).status === "complete");
		await chrome.tabs.discard(id)`)
	conn := r.connect(t)
	all, err := cdp.Call(r.ctx, conn.Browser(), target.GetTargets, target.GetTargetsParams{})
	harness.Check(t, err)
	at := slices.IndexFunc(all.TargetInfos, func(info *target.Info) bool { return info.URL == url })
	if at < 0 {
		t.Fatal("it is not listed")
	}
	tab, err := conn.Attach(r.ctx, all.TargetInfos[at].TargetID)
	harness.Check(t, err)
	harness.Eventually(t, "it is loaded again", func() bool {
		text, _ := bridgetest.Eval(r.ctx, tab, `return document.body.innerText`)
		return text == "at /unloaded"
	})
}

func (r *rig) downloads(t *testing.T) {
	conn := r.connect(t)
	begun, progress := collect(conn.Browser(), browser.DownloadWillBegin), collect(conn.Browser(), browser.DownloadProgress)
	_, tab := r.open(t, conn)
	_, own := r.open(t, r.Conn)
	r.eval(t, own, `location = "/file/private.txt"`)
	r.popup(t, `await until(async () => (await chrome.downloads.search({state: "complete"})).length)`)

	for name, script := range map[string]string{"here.txt": `location = "/file/here.txt"`, "window.txt": `open("/file/window.txt", "_blank", "noopener")`} {
		r.eval(t, tab, script)
		first := await(t, begun, func(browser.EventDownloadWillBegin) bool { return true })
		done := await(t, progress, func(e browser.EventDownloadProgress) bool { return e.State == "completed" })
		if content, err := os.ReadFile(done.FilePath); first.SuggestedFilename != name || done.GUID != first.GUID || string(content) != "at /file/"+name {
			t.Errorf("%s: began %+v, ended %+v with %q, %v", name, first, done, content, err)
		}
	}
}

func (r *rig) stop(t *testing.T) {
	const badge = `return chrome.action.getBadgeText({})`
	conn := r.connect(t)
	r.open(t, conn)
	if got := r.popup(t, badge); got != "ON" || !r.holds(t) || r.Check(r.ctx).State != bridge.InControl {
		t.Errorf("in control, the badge is %q and the state %+v", got, r.Check(r.ctx))
	}
	harness.Check(t, r.Press(r.ctx, "stop"))
	<-conn.Done()
	harness.Eventually(t, "the tabs are let go", func() bool { return !r.holds(t) })
	if _, err := r.Connect(r.ctx); err == nil || !strings.Contains(err.Error(), "has stopped") || r.popup(t, badge) != "OFF" {
		t.Errorf("stopped, connecting gave %v", err)
	}
	harness.Check(t, r.Press(r.ctx, "resume"))
}

func (r *rig) workerEnds(t *testing.T) {
	conn := r.connect(t)
	id, _ := r.open(t, conn)
	all, err := cdp.Call(r.ctx, r.Browser.Browser(), target.GetTargets, target.GetTargetsParams{})
	harness.Check(t, err)
	for _, info := range all.TargetInfos {
		if info.URL == extension.Origin+"/worker.js" {
			harness.Check(t, devtools.Do(r.ctx, r.Browser.Browser(), target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID}))
		}
	}
	<-conn.Done()
	// Any tab event starts it again, sooner than its alarm would.
	devtoolstest.NewTab(t, r.Conn)
	tab, err := r.connect(t).Attach(r.ctx, id)
	harness.Check(t, err)
	if got := r.eval(t, tab, `return location.origin`); got != r.site {
		t.Errorf("the tab is at %s", got)
	}
}

func (r *rig) upgrade(t *testing.T) {
	// Without this, as a person has it on to load the folder, a reload disables the extension.
	_, settings := devtoolstest.NewTab(t, r.Conn)
	harness.Check(t, settings.Call(r.ctx, "Page.navigate", map[string]any{"url": "chrome://extensions"}, nil))
	r.eval(t, settings, `await chrome.developerPrivate.updateProfileConfiguration({inDeveloperMode: true})`)
	r.Quit()
	manifest := filepath.Join(r.Folder(), "manifest.json")
	content, err := os.ReadFile(manifest)
	harness.Check(t, err)
	harness.Check(t, os.WriteFile(manifest, []byte(strings.Replace(string(content), extension.Build(), "older", 1)), 0o600))
	r.start(t)
	if got := r.popup(t, `return chrome.runtime.getManifest().version_name`); got != "older" {
		t.Fatalf("the browser loaded %q", got)
	}
	var status bridge.Status
	harness.Eventually(t, "the extension answers", func() bool {
		status = r.Check(r.ctx)
		return status.State == bridge.Ready
	})
	if status.Outdated {
		t.Errorf("after an upgrade: %+v", status)
	}
}

func (r *rig) reset(t *testing.T) {
	conn := r.connect(t)
	_, tab := r.open(t, conn)
	harness.Check(t, r.Reset())
	if _, err := bridgetest.Eval(r.ctx, tab, ""); !errors.Is(err, devtools.ErrClosed) {
		t.Errorf("after a reset, a command gave %v", err)
	}
	if status := r.Check(r.ctx); status.State != bridge.Unpaired || status.Folder != "" {
		t.Errorf("after a reset: %+v", status)
	}
}
