//go:build hosts && linux

package desktop_test

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

const pad = `drawingarea "Pad"`

func TestThePointerClicksDragsAndScrolls(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	v := c.sees("Form", pad)
	from := v.centre(pad)
	to := from.Add(image.Pt(40, 20))
	var events []string
	reached := func(more ...string) {
		t.Helper()
		events = append(events, more...)
		f.gets("pad", strings.Join(events, " "))
	}
	event := func(kind string, button int, at image.Point) string {
		return fmt.Sprintf("%s:%d@%d,%d", kind, button, at.X, at.Y)
	}

	c.input("move", at(to))
	var position image.Point
	if c.input("position").Decode(&position); position != to {
		t.Errorf("the pointer is at %v, want %v", position, to)
	}
	c.input("click", args{"button": "right"})
	reached(event("button-press", 3, to), event("release", 3, to))
	c.input("drag", at(from), args{"to_x": to.X, "to_y": to.Y, "button": "middle"})
	reached(event("button-press", 2, from), event("release", 2, to))
	v.act("double_click", pad)
	down, up := event("button-press", 1, from), event("release", 1, from)
	reached(down, up, down, event("2button-press", 1, from), up)
	c.input("scroll", args{"delta_y": 200})
	c.input("scroll", args{"delta_y": -100, "delta_x": 100})
	f.gets("wheel", "down down up right")
	s.tool("xmodmap", "-e", "pointer = 3 2 1")
	c.input("click", at(to))
	reached(event("button-press", 1, to), event("release", 1, to))
	// The window manager looks at each press first, and must lose none of a burst.
	before := strings.Count(f.fact("pad"), "release")
	for range 10 {
		c.input("click", args{"clicks": 3})
	}
	harness.Eventually(t, "30 clicks arrive", func() bool { return strings.Count(f.fact("pad"), "release") == before+30 })
	c.Fails("computer_input", args{"action": "click", "x": 5000, "y": 0}, "invalid_request/off_screen")
}

func TestAnyTextArrivesOnAnyLayout(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	c.sees("Form", "Notes").confirms("focus", `textbox "Notes"`)
	const text = "Zoë Ëz 你好 Привет 🙂 e\u0301 yz<>|@\\^`~\"1!\n\tß€"
	for _, layout := range []struct {
		names    []string
		capsLock bool
	}{
		{names: []string{"us"}},
		{names: []string{"de"}},
		{names: []string{"fr"}, capsLock: true},
		// Here the key switches to the second layout.
		{names: []string{"us,ru", "-option", "grp:caps_toggle"}, capsLock: true},
	} {
		s.tool("setxkbmap", layout.names...)
		if layout.capsLock {
			c.input("press", args{"key": "CapsLock"})
		}
		before := s.keyboard()
		c.input("type", args{"value": text})
		f.gets("Notes", text)
		c.input("press", args{"key": "Control+a Delete"})
		f.gets("Notes", "")
		if after := s.keyboard(); after != before {
			t.Fatalf("%v was left changed, from\n%s\nto\n%s", layout.names, before, after)
		}
		if layout.capsLock {
			c.input("press", args{"key": "CapsLock"})
		}
	}
}

// keyboard describes its locks and its layout.
func (s *session) keyboard() string {
	state, _, _ := strings.Cut(s.tool("xset", "q"), "Screen Saver")
	return state + s.tool("xmodmap", "-pke")
}

// The form is stopped, so each call is still waiting for it to read a borrowed key.
func TestTypingThatIsCutShortPutsTheKeyboardBack(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	s.caller().sees("Form", "Notes").confirms("focus", `textbox "Notes"`)
	s.caller().input("press", args{"key": "CapsLock"})
	before := s.keyboard()
	harness.Check(t, f.process.Process.Signal(syscall.SIGSTOP))
	for _, signal := range []os.Signal{nil, syscall.SIGTERM, syscall.SIGINT} {
		c := s.caller()
		ctx, cancel := context.WithCancel(t.Context())
		var call sync.WaitGroup
		call.Go(func() {
			_, _ = c.CallTool(ctx, &mcp.CallToolParams{Name: "computer_input", Arguments: args{"action": "type", "value": "A你"}})
		})
		harness.Eventually(t, "a key is borrowed", func() bool { return strings.Contains(s.keyboard(), "U4F60") })
		if signal != nil {
			harness.Check(t, c.Process.Process.Signal(signal))
			call.Wait()
		}
		cancel()
		call.Wait()
		harness.Eventually(t, fmt.Sprintf("the keyboard is as it was, with signal %v", signal), func() bool { return s.keyboard() == before })
	}
	// This would fail with modifier_held.
	s.caller().input("press", args{"key": "CapsLock"})
}

// There are more characters than unused keys, so each key stands for several in turn.
func TestASlowProgramGetsTheRightCharacters(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	var text strings.Builder
	for char := '一'; char < '一'+60; char++ {
		text.WriteRune(char)
	}
	s.caller().sees("Form", "Slow").confirms("type", `textbox "Slow"`, args{"value": text.String()})
	f.gets("Slow", text.String())
}

func TestChordsArriveAndLeaveNoModifierHeld(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	c.sees("Form", pad).confirms("focus", pad)
	c.input("press", args{"key": "Control+s Control+Shift+t Alt+x Meta+y Control++ é A b F5 F20"})
	want := "control+s control+shift+T alt+x super+y control+shift+plus eacute shift+A b F5 F20"
	f.gets("keys", want)
	c.input("press", args{"key": "Enter Tab Escape Space Backspace Delete Insert Home End PageUp PageDown Left Right Up Down ContextMenu"})
	f.gets("keys", want+" Return Tab Escape space BackSpace Delete Insert Home End Page_Up Page_Down Left Right Up Down Menu")
}

// extent returns the rectangle around the pixels of a colour.
func extent(picture image.Image, want color.RGBA) (around image.Rectangle) {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if color.RGBAModel.Convert(picture.At(x, y)) == want {
				around = around.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return around
}

func (c caller) seesRing(tint color.RGBA, centre image.Point, radius int) {
	c.Machine.T.Helper()
	want := image.Rectangle{centre, centre}.Inset(-radius)
	harness.Eventually(c.Machine.T, fmt.Sprintf("a ring of %v fills %v", tint, want), func() bool { return extent(c.screen(), tint) == want })
}

func TestTheRingFollowsThePointerAndLetsClicksThrough(t *testing.T) {
	s := newScreen(t, "800x600x24").withManager().withBus()
	f := s.form("Form")
	c := s.caller()
	v := c.sees("Form", pad)
	magenta, lighter := color.RGBA{255, 0, 255, 255}, color.RGBA{255, 127, 255, 255}
	centre := v.centre(pad)
	c.OK("computer_ring", args{"action": "start", "color": "#FF00FF", "size": 80})
	c.input("move", at(centre))
	c.seesRing(magenta, centre, 40)
	if color.RGBAModel.Convert(c.screen().At(centre.X, centre.Y)) == magenta {
		t.Error("the ring has no hole")
	}
	c.input("button_down")
	c.seesRing(lighter, centre, 28)
	c.Fails("computer_act", v.acting("click", `button "Greet"`), "conflict/button_held")
	c.input("button_up")
	c.seesRing(magenta, centre, 40)
	if apps := c.running(); len(apps) != 1 || !apps[0].Active {
		t.Errorf("the ring counts as an application, or took the keyboard: %+v", apps)
	}

	// A ring that cannot follow lets the pointer get onto its rim.
	greet := v.centre(`button "Greet"`)
	beside := greet.Sub(image.Pt(0, 37))
	c.input("move", at(beside))
	c.seesRing(magenta, beside, 40)
	resume := s.suspendRing(c)
	if color.RGBAModel.Convert(c.screen().At(greet.X, greet.Y)) != magenta {
		t.Fatal("the rim is not over the button")
	}
	c.observe("Form").act("click", `button "Greet"`)
	f.gets("pressed", "Greet")
	resume()

	s.form("Later")
	c.seesRing(magenta, greet, 40)
	c.OK("computer_ring", args{"action": "stop"})
	harness.Eventually(t, "the ring has gone", func() bool { return extent(c.screen(), magenta).Empty() })
}

func TestTheRingHasItsColourAtSixteenBits(t *testing.T) {
	c := newScreen(t, "333x200x16").caller()
	c.input("move", at(image.Pt(200, 100)))
	c.OK("computer_ring", args{"action": "start", "color": "#00FFFF"})
	c.seesRing(color.RGBA{0, 255, 255, 255}, image.Pt(200, 100), 32)
	c.OK("computer_ring", args{"action": "stop"})
}

// suspendRing suspends the ring's process, a child of the server that started it.
func (s *session) suspendRing(c caller) (resume func()) {
	s.T.Helper()
	for pid, command := range s.Children(c.Process.Process.Pid) {
		if strings.Contains(command, "pointer-ring") {
			harness.Check(s.T, syscall.Kill(pid, syscall.SIGSTOP))
			resume = sync.OnceFunc(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
			s.T.Cleanup(resume)
			return resume
		}
	}
	s.T.Fatal("the ring has no process")
	return nil
}
