//go:build hosts && linux

package desktop_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

func TestAnApplicationOpensItsTargetAndOutlivesGangway(t *testing.T) {
	s := newSession(t)
	f := &form{t: t, record: s.Path("record.json")}
	s.Write("../home/.local/share/applications/org.example.Form.desktop",
		fmt.Sprintf("[Desktop Entry]\nType=Application\nName=Förm\nExec=%q \"Förm 一\" %q %%f\n", program(t, "form.py"), f.record))
	const target = "a $(b); c.txt"
	s.Write(target, "")
	c := s.caller()
	if listed := c.OK("computer_apps", args{"action": "list", "query": "förm"}); !strings.Contains(listed.JSON, `{"id":"org.example.Form","name":"Förm"}`) {
		t.Errorf("the entry is not listed: %s", listed.JSON)
	}
	var opened struct{ Application application }
	c.OK("computer_apps", args{"action": "open", "application": "Förm", "target": target, "timeout_seconds": 35}).Decode(&opened)
	if !slices.Equal(opened.Application.Windows, []string{"Förm 一"}) {
		t.Errorf("opened %+v", opened)
	}
	f.gets("shown", "['"+s.Path(target)+"']")
	harness.Check(t, c.Close())
	s.caller().sees("Förm 一", "Greet").act("press", `button "Quit"`)
	f.gets("pressed", "Quit")
}

func TestKeysGoToTheApplicationThatWasActivated(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *session{
		"with a window manager": newSession,
		"without one":           func(t *testing.T) *session { return newScreen(t, "800x600x24").withBus() },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			forms := []*form{s.form("First"), s.form("Second")}
			c := s.caller()
			for _, f := range forms {
				c.sees(f.title, "Greet")
				c.OK("computer_apps", args{"action": "activate", "application": f.pid()})
				if apps := c.running(); len(apps) != 2 || !slices.ContainsFunc(apps, func(a application) bool { return a.Active && a.Windows[0] == f.title }) {
					t.Fatalf("after activating %s: %+v", f.title, apps)
				}
				c.input("type", args{"value": f.title + "é"})
				f.gets("Name", f.title+"é")
			}
			// A click raises its application first.
			c.observe("First").act("click", `button "Greet"`)
			forms[0].gets("pressed", "Greet")
		})
	}
}

func TestAWindowIsFetchedFromAnotherWorkspace(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	c.sees("Form", "Greet")
	c.input("press", args{"key": "Meta+F2"})
	harness.Eventually(t, "the form is out of sight", func() bool {
		return c.Call("computer_observe", observing("Form", args{"include_screenshot": true})).Error != nil
	})
	c.OK("computer_apps", args{"action": "activate", "application": "Form"})
	c.input("type", args{"value": "back"})
	f.gets("Name", "back")
}

func (c caller) lacks(tool string, arguments args, reason, hint string) {
	c.Machine.T.Helper()
	if refusal := c.Fails(tool, arguments, "unavailable/"+reason); !strings.Contains(refusal.Hint, hint) {
		c.Machine.T.Errorf("the hint %q does not mention %s", refusal.Hint, hint)
	}
}

func TestWhatTheDesktopLacksIsNamed(t *testing.T) {
	s := newScreen(t, "800x600x24", "-extension", "XTEST")
	s.form("Form")
	with := func(env ...string) caller {
		machine := *s.Machine
		machine.Env = slices.Concat(s.Env, env)
		return caller{machine.Start(toolset...)}
	}
	position := args{"action": "position"}
	with("DISPLAY=").lacks("computer_input", position, "no_display", "DISPLAY")
	with("XAUTHORITY="+s.Path("none")).lacks("computer_input", position, "no_display", "XAUTHORITY")
	wayland := with("WAYLAND_DISPLAY=wayland-0")
	wayland.lacks("computer_input", position, "wayland", "X11")
	wayland.lacks("computer_apps", args{"action": "list"}, "wayland", "X11")
	with("XDG_SESSION_TYPE=wayland").lacks("computer_observe", observing("Form"), "wayland", "X11")
	wayland.lacks("computer_ring", args{"action": "start"}, "wayland", "X11")

	c := with()
	c.lacks("computer_input", args{"action": "click"}, "no_extension", "XTEST")
	c.lacks("computer_observe", observing("Form"), "no_accessibility", "at-spi2-core")
	// The form started before there was a bus.
	s.withBus()
	c.lacks("computer_observe", observing("Form"), "not_accessible", "screenshot")
	if seen := c.observe("Form", args{"include_tree": false, "include_screenshot": true}); len(seen.reply.Image) == 0 {
		t.Error("there is no screenshot without accessibility")
	}

	harness.Check(t, s.xServer.Process.Signal(syscall.SIGSTOP))
	if reply := c.Call("computer_observe", observing("Form", args{"timeout_seconds": 1})); reply.Error == nil || reply.Error.Code != "timeout" {
		t.Errorf("a stopped X server gave %s", reply.JSON)
	}
	harness.Check(t, s.xServer.Process.Signal(syscall.SIGCONT))
	c.input("position")
}
