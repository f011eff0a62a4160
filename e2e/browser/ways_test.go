//go:build hosts

// Package browser_test drives a real Chromium through the built binary, by each way in.
package browser_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/browser"
	"gangway/internal/browser/devtools"
	"gangway/internal/browser/devtools/devtoolstest"
	"gangway/internal/config"
)

type args = harness.Args

// way is a way in. Its browser and state directory serve all tests, to save time.
type way struct {
	name string
	// start gets a machine with the shared state, and a folder that lasts. It returns the keys of [browser].
	start func(m *harness.Machine, dir string) string

	once sync.Once
	keys string
}

var ways = []*way{
	{name: "managed", start: func(*harness.Machine, string) string { return managedKeys() }},
	{name: "endpoint", start: func(m *harness.Machine, dir string) string {
		process, keys := startEndpoint(m.T, dir)
		atExit(process.Quit)
		return keys
	}},
	{name: "extension", start: startExtension},
}

var suite struct {
	sync.Mutex
	dir      string
	cleanups []func()
}

func atExit(cleanup func()) {
	suite.Lock()
	defer suite.Unlock()
	suite.cleanups = append(suite.cleanups, cleanup)
}

func TestMain(m *testing.M) {
	var err error
	if suite.dir, err = os.MkdirTemp("", "browser"); err != nil {
		panic(err)
	}
	// Several tests only wait out a limit. The command line can still override this.
	_ = flag.Set("test.parallel", "6")
	m.Run()
	var ending sync.WaitGroup
	for _, cleanup := range suite.cleanups {
		ending.Go(cleanup)
	}
	ending.Wait()
	_ = os.RemoveAll(suite.dir)
}

func managedKeys() string {
	flags, _ := json.Marshal(devtoolstest.Offline())
	return fmt.Sprintf("args = %s\n", flags)
}

// startEndpoint starts a browser with a debugging port, as a person would.
func startEndpoint(t testing.TB, dir string) (process *devtools.Process, keys string) {
	process, err := devtoolstest.Start(harness.Need(t, "chromium"), dir, "--remote-debugging-port=0", "--window-size=1280,900", "about:blank")
	harness.Check(t, err)
	var port string
	harness.Eventually(t, "the browser listens", func() (whole bool) {
		written, _ := os.ReadFile(filepath.Join(dir, "DevToolsActivePort"))
		port, _, whole = strings.Cut(string(written), "\n")
		return whole
	})
	return process, fmt.Sprintf("endpoint = 'http://127.0.0.1:%s'\n", port)
}

func stopSupervisor(state string) error {
	_, err := browser.New(state, config.Browser{}).Stop(context.Background())
	return err
}

// driver is a server with the browser toolset, and a site for it to visit.
type driver struct {
	*harness.Server
	*site
	t   *testing.T
	way string
}

// eachWay runs a test through every way in, each with a workspace, server and site of its own.
func eachWay(t *testing.T, test func(t *testing.T, d *driver)) {
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			test(t, w.driver(t))
		})
	}
}

// oneWay is for a test in which the way in can make no difference.
func oneWay(t *testing.T) *driver { return ways[0].driver(t) }

func (w *way) driver(t *testing.T) *driver {
	harness.Need(t, "chromium")
	m, dir := harness.NewMachine(t), filepath.Join(suite.dir, w.name)
	m.State, m.Home = filepath.Join(dir, "state"), filepath.Join(dir, "home")
	// Hosts often set no locale, without which a browser cannot upload a file with an accented name.
	m.Env = append(m.Env, "GANGWAY_STATE_DIR="+m.State, "HOME="+m.Home, "LANG=")
	w.once.Do(func() {
		harness.Check(t, os.MkdirAll(m.Home, 0o700))
		atExit(func() { _ = stopSupervisor(m.State) })
		w.keys = w.start(m, m.Home)
	})
	if w.keys == "" {
		t.Fatal("this way in did not start")
	}
	return newDriver(t, m, w.name, w.keys)
}

// alone gives a test a supervisor of its own, to break or restart.
func alone(t *testing.T, keys string) *driver {
	harness.Need(t, "chromium")
	m := harness.NewMachine(t)
	t.Cleanup(func() { harness.Check(t, stopSupervisor(m.State)) })
	return newDriver(t, m, "alone", keys)
}

func newDriver(t *testing.T, m *harness.Machine, way, keys string) *driver {
	m.Configure("profile = 'full'\ntoolsets = ['files', 'browser']\n[browser]\n" + keys)
	return &driver{Server: m.Start(), site: newSite(t), t: t, way: way}
}

// open serves a page and opens it.
func (d *driver) open(html string) (tabID string) {
	d.t.Helper()
	return d.openURL(d.page(html))
}

// openURL opens a tab that closes with the test.
func (d *driver) openURL(url string) (tabID string) {
	d.t.Helper()
	tabID = d.OK("browser_tabs", args{"action": "open", "url": url}).Field("tab_id")
	d.closeLater(tabID)
	return tabID
}

func (d *driver) closeLater(tabID string) {
	if d.way != "alone" {
		d.t.Cleanup(func() {
			// The test may have closed it.
			_, _ = browser.CloseTab.Call(context.Background(), browser.New(d.Machine.State, config.Browser{}), tabID)
		})
	}
}

// tabs lists the tabs whose title or address holds query.
func (d *driver) tabs(query string) []browser.TabInfo {
	d.t.Helper()
	var listed struct{ Tabs []browser.TabInfo }
	d.OK("browser_tabs", args{"action": "list", "query": query}).Decode(&listed)
	return listed.Tabs
}
