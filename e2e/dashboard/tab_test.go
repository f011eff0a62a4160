//go:build hosts && linux

package dashboard

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"gangway/e2e/harness"
)

// watchdog runs before each page's own scripts, and keeps what went wrong across pages.
const watchdog = `{
  const note = (what) => { sessionStorage.faults = (sessionStorage.faults ?? "") + location.pathname + ": " + what + "\n"; };
  addEventListener("securitypolicyviolation", (e) => note("the policy stopped " + e.violatedDirective + " " + e.blockedURI));
  addEventListener("error", (e) => note(e.message ?? "cannot load " + e.target.outerHTML), true);
  addEventListener("unhandledrejection", (e) => note(e.reason));
  window.$ = (selector) => document.querySelector(selector);
  window.$$ = (selector) => [...document.querySelectorAll(selector)];
}`

// tab has cookies and storage of its own. A script error or a breach of the content policy fails its test.
type tab struct {
	t   testing.TB
	ctx context.Context
	// root is the address of the first page.
	root string
}

// chromium is started by the first test that needs it, and resolves no name.
var chromium struct {
	once sync.Once
	ctx  context.Context
	err  error
	stop func()
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(program string) error {
	home, err := os.MkdirTemp("", "gangway-chromium-")
	if err != nil {
		return err
	}
	ctx, end := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "PATH="+os.Getenv("PATH")), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.DisableGPU, chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, leave := chromedp.NewContext(ctx)
	chromium.ctx, chromium.stop = ctx, func() {
		leave()
		end()
		_ = os.RemoveAll(home) // It is in the temporary folder.
	}
	return chromedp.Do(ctx)
}

func newTab(t testing.TB) *tab {
	program := harness.Need(t, "chromium")
	chromium.once.Do(func() { chromium.err = startChromium(program) })
	harness.Check(t, chromium.err)
	ctx, stop := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(stop)
	b := &tab{t: t, ctx: ctx}
	b.send("Page.addScriptToEvaluateOnNewDocument", args{"source": watchdog})
	b.send("Emulation.setFocusEmulationEnabled", args{"enabled": true})
	b.resize(1280, 800)
	b.prefer("light")
	t.Cleanup(b.checkFaults)
	return b
}

// watch starts `gangway dashboard`, and opens the address that it prints.
func (b *tab) watch(m *harness.Machine) *harness.Front {
	front := m.Listen("dashboard")
	b.visit(front.URL)
	return front
}

func (b *tab) visit(address string) {
	if b.root != "" {
		b.checkFaults()
	}
	b.root, _, _ = strings.Cut(address, "?")
	b.do(chromedp.Navigate(address))
}

func (b *tab) checkFaults() {
	if faults, _ := b.try(`sessionStorage.faults ?? ""`); faults != "" {
		b.t.Error(faults)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	harness.Check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) send(method string, params args) {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error { return target.Call(ctx, method, params, nil) }))
}

func (b *tab) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

// prefer sets the system's theme. With nothing animated, an idle page draws no frames.
func (b *tab) prefer(scheme string) {
	b.send("Emulation.setEmulatedMedia", args{"features": []args{{"name": "prefers-color-scheme", "value": scheme}, {"name": "prefers-reduced-motion", "value": "reduce"}}})
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.root + path))
}

func (b *tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// search presses / and types. As on a real keyboard, and unlike in press, the page can keep that key from being typed.
func (b *tab) search(keys string) {
	b.send("Input.dispatchKeyEvent", args{"type": "keyDown", "key": "/", "text": "/"})
	b.press(keys)
}

func (b *tab) try(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	value, err := b.try(expression)
	harness.Check(b.t, err)
	return value
}

// is checks what must hold now.
func (b *tab) is(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Fatalf("%s: %s is %.2000q, not %q", b.eval("location.href"), expression, got, want)
	}
}

// until waits for a condition, across a change of page too.
func (b *tab) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(25 * time.Millisecond) {
		met, err := b.try(`document.readyState == "complete" && Boolean(` + condition + ")")
		if met == "true" {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting until %s (%v): %.4000s", condition, err, b.eval(`location.href + "\n" + document.body.innerText`))
		}
	}
}

// shows waits until an element has all of some texts in sight.
func (b *tab) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("$(%q).innerText.includes(%q)", selector, text))
	}
}

// leaves does something that must lead to another page, and waits for that page.
func (b *tab) leaves(act func()) {
	b.t.Helper()
	b.eval("window.left = true")
	act()
	b.until("!window.left")
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("$(%q)", selector))
	b.do(chromedp.Click(selector))
}

func (b *tab) follow(selector string) {
	b.t.Helper()
	b.leaves(func() { b.click(selector) })
}

// delegate starts a task for the talker. Its script travels as the last criterion, so that the goal reads as a real one.
func delegate(s *harness.Server, goal, script string, more args) string {
	all := args{"goal": goal, "worker_profile": "talker"}
	maps.Copy(all, more)
	criteria, _ := all["acceptance_criteria"].([]string)
	all["acceptance_criteria"] = append(criteria, harness.Goal(script))
	return s.Begin("", all)
}
