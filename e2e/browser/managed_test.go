//go:build hosts && linux

package browser_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/browser"
	"gangway/internal/platform/proc"
)

// browserPID is the managed browser of the test's own default profile, by the lock that it holds there.
func (d *driver) browserPID() int {
	d.t.Helper()
	lock, err := os.Readlink(filepath.Join(browser.DirOf(d.Machine.State).Profiles(), "default", "SingletonLock"))
	harness.Check(d.t, err)
	pid, err := strconv.Atoi(lock[strings.LastIndex(lock, "-")+1:])
	if command := commandOf(pid); err != nil || !strings.Contains(command, d.Machine.State) {
		d.t.Fatalf("%s is not this test's browser: %s", lock, command)
	}
	return pid
}

func (d *driver) supervisorPID() int {
	d.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.browserPID()))
	harness.Check(d.t, err)
	var pid int
	_, parent, _ := strings.Cut(string(status), "PPid:")
	if _, err := fmt.Sscan(parent, &pid); err != nil || !strings.Contains(commandOf(pid), browser.SupervisorCommand+" "+d.Machine.State) {
		d.t.Fatalf("the browser's parent is %s", commandOf(pid))
	}
	return pid
}

// commandOf is empty once a process has ended.
func commandOf(pid int) string {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(command), "\x00", " ")
}

func (d *driver) supervised() bool {
	held, _ := proc.LifelineHeld(browser.DirOf(d.Machine.State).Lifeline())
	return held
}

func TestALoginSurvivesARestartAndStaysInItsProfile(t *testing.T) {
	t.Parallel()
	d := alone(t, managedKeys())
	var logins atomic.Int32
	d.mux.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) {
		logins.Add(1)
		http.SetCookie(w, &http.Cookie{Name: "lasting", Value: "1", MaxAge: 3600, HttpOnly: true})
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "2", HttpOnly: true})
		fmt.Fprint(w, "<script>localStorage.token = 3</script>")
	})
	d.mux.HandleFunc("/who", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<script>document.title = '[%d cookies, ' + localStorage.token + ']'</script>", len(r.Cookies()))
	})
	ids := []string{d.openURL(d.origin + "/login")}
	expect := func(when, profile, want string) {
		t.Helper()
		opened := d.OK("browser_tabs", args{"action": "open", "url": d.origin + "/who", "profile": profile})
		if id := opened.Field("tab_id"); !strings.Contains(opened.JSON, want) || slices.Contains(ids, id) {
			t.Fatalf("%s, after tabs %q: %s", when, ids, opened.JSON)
		}
		ids = append(ids, opened.Field("tab_id"))
	}

	d.OK("browser_tabs", args{"action": "close", "tab_id": ids[0]})
	expect("after its last tab closed", "", "[2 cookies, 3]")

	first := d.browserPID()
	if command := commandOf(first); strings.Contains(command, "--remote-debugging-port") || !strings.Contains(command, "--headless") ||
		strings.Contains(command, "--no-sandbox") != (os.Geteuid() == 0) {
		t.Errorf("started as %s", command)
	}
	harness.Check(t, d.Close())
	if got := d.Machine.Gangway("browser", "stop"); got.Stdout != "Stopped.\n" || commandOf(first) != "" {
		t.Fatalf("stop: %+v; the browser: %q", got, commandOf(first))
	}
	d.Server = d.Machine.Start()
	d.Fails("browser_tabs", args{"action": "activate", "tab_id": ids[0]}, "not_found/tab_closed")
	expect("after a restart", "", "[2 cookies, 3]")

	harness.Check(t, syscall.Kill(d.supervisorPID(), syscall.SIGKILL))
	harness.Eventually(t, "the supervisor has gone", func() bool { return !d.supervised() })
	expect("after the supervisor was killed", "", "[2 cookies, 3]")

	expect("in another profile", "work", "[0 cookies, undefined]")
	if tabs := d.tabs(""); len(tabs) != 2 || tabs[0].Profile != "" || tabs[1].Profile != "work" || logins.Load() != 1 {
		t.Errorf("%d logins, tabs %+v", logins.Load(), tabs)
	}
	if status := d.OK("browser_status", nil).JSON; !strings.Contains(status, `"profiles":["default","work"]`) {
		t.Errorf("status: %s", status)
	}
}

func TestServersThatStartTogetherShareOneBrowserUntilItIsIdle(t *testing.T) {
	t.Parallel()
	d := alone(t, managedKeys()+"idle_seconds = 1\n")
	// Each page is held until both are asked for, so neither call can have had the browser to itself.
	var arrived, calls sync.WaitGroup
	arrived.Add(2)
	var browsers sync.Map
	d.mux.HandleFunc("/page/", func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		browsers.Store(d.browserPID(), nil)
		fmt.Fprintf(w, "<title>At %s</title>", r.URL.Path)
	})
	var replies [2]*harness.Reply
	for i, s := range []*harness.Server{d.Server, d.Machine.Start()} {
		calls.Go(func() {
			replies[i] = s.Call("browser_tabs", args{"action": "open", "url": fmt.Sprintf("%s/page/%d", d.origin, i)})
		})
	}
	calls.Wait()
	for i, reply := range replies {
		if !strings.Contains(reply.JSON, fmt.Sprintf("At /page/%d", i)) || reply.Field("tab_id") == replies[1-i].Field("tab_id") {
			t.Errorf("server %d got %s", i, reply.JSON)
		}
	}
	harness.Eventually(t, "the idle supervisor leaves", func() bool { return !d.supervised() })
	for pid := range browsers.Range {
		if command := commandOf(pid.(int)); command != "" {
			t.Errorf("left behind: %s", command)
		}
	}
}

func TestWithADisplayTheBrowserHasAWindowAndOutlastsIt(t *testing.T) {
	t.Parallel()
	d := alone(t, managedKeys())
	screen := d.Machine.Command(harness.Need(t, "Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24")
	said, err := screen.StdoutPipe()
	harness.Check(t, err)
	harness.Check(t, screen.Start())
	t.Cleanup(func() {
		_ = stopSupervisor(d.Machine.State)
		_ = screen.Process.Signal(syscall.SIGTERM)
		_ = screen.Wait()
	})
	display, err := bufio.NewReader(said).ReadString('\n')
	harness.Check(t, err)
	d.Machine.Env = append(d.Machine.Env, "DISPLAY=:"+strings.TrimSpace(display))
	d.Server = d.Machine.Start()

	tab := d.open("<script>document.cookie = 'kept=1'</script>")
	if status := d.OK("browser_status", nil); status.Fields["headless"] != false || status.Fields["tabs"] != 1.0 {
		t.Errorf("status: %s", status.JSON)
	}
	d.OK("browser_tabs", args{"action": "close", "tab_id": tab})
	d.open("<script>document.title = document.cookie</script>")
	if tabs := d.tabs(""); len(tabs) != 1 || tabs[0].Title != "kept=1" {
		t.Errorf("after the last window closed: %+v", tabs)
	}
}

func TestAKilledOrFrozenBrowserIsReplaced(t *testing.T) {
	t.Parallel()
	d := alone(t, managedKeys())
	tab := d.open("<title>Before</title>")
	doomed := d.browserPID()
	d.mux.HandleFunc("/fatal", func(http.ResponseWriter, *http.Request) { _ = syscall.Kill(doomed, syscall.SIGKILL) })
	d.Fails("browser_tabs", args{"action": "open", "url": d.origin + "/fatal"}, "unavailable/browser_closed")
	d.Fails("browser_tabs", args{"action": "activate", "tab_id": tab}, "not_found/tab_closed")

	tab = d.open("<title>Between</title>")
	frozen := d.browserPID()
	harness.Check(t, syscall.Kill(frozen, syscall.SIGSTOP))
	d.Fails("browser_tabs", args{"action": "activate", "tab_id": tab}, "timeout/browser_hung")
	d.open("<title>After</title>")
	if tabs := d.tabs(""); len(tabs) != 1 || tabs[0].Title != "After" || commandOf(frozen) != "" {
		t.Errorf("tabs %+v; the frozen browser: %q", tabs, commandOf(frozen))
	}
}

func TestTheSupervisorLeavesWithItsStateDirectory(t *testing.T) {
	t.Parallel()
	d := alone(t, managedKeys())
	d.OK("browser_status", nil)
	dir := browser.DirOf(d.Machine.State)
	moved := browser.Dir(filepath.Join(d.Machine.Dir, "moved"))
	harness.Check(t, os.Rename(string(dir), string(moved)))
	harness.Eventually(t, "it has left", func() bool {
		held, err := proc.LifelineHeld(moved.Lifeline())
		return err == nil && !held
	})
	d.OK("browser_status", nil)
}
