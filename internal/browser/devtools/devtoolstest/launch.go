// Package devtoolstest gives tests a real, headless Chromium.
package devtoolstest

import (
	"os"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"gangway/e2e/harness"
	"gangway/internal/browser/devtools"
	"gangway/internal/platform/proc"
)

// Offline are the flags that keep a browser on loopback.
func Offline() []string {
	return []string{
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--disable-gpu",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
	}
}

// noOwnPages spares each window the pages that the browser would load for its address bar.
const noOwnPages = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI"

// Start launches a browser whose home and profile are in dir. The caller ends it.
func Start(program, dir string, flags ...string) (*devtools.Process, error) {
	args := slices.Concat(Offline(), []string{"--headless", "--no-first-run", "--password-store=basic", "--user-data-dir=" + dir, noOwnPages}, flags)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	return devtools.Launch(proc.Command{Path: program, Args: args, Env: []string{"HOME=" + dir, "LANG=C.UTF-8", "TMPDIR=" + os.TempDir(), "PATH=" + os.Getenv("PATH")}})
}

// Launch starts a browser that ends with the test.
func Launch(t testing.TB, flags ...string) *devtools.Conn {
	t.Helper()
	program := harness.Need(t, "chromium")
	// Not t.TempDir, which fails the test if a last helper of the browser still writes there.
	dir, err := os.MkdirTemp("", "chromium")
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	browser, err := Start(program, dir, flags...)
	harness.Check(t, err)
	t.Cleanup(browser.Quit)
	return browser.Conn
}

// NewTab opens a blank tab and attaches to it.
func NewTab(t testing.TB, conn *devtools.Conn) (target.ID, *devtools.Session) {
	t.Helper()
	created, err := cdp.Call(t.Context(), conn.Browser(), target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	harness.Check(t, err)
	session, err := conn.Attach(t.Context(), created.TargetID)
	harness.Check(t, err)
	return created.TargetID, session
}
