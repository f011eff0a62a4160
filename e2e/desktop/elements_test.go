//go:build hosts && linux

package desktop_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

const greeted = "Zoë 你好"

// The program is GTK's own demonstration, as Debian ships it.
func TestOpensAProgramTypesUnicodeAndPressesAButton(t *testing.T) {
	s := newSession(t)
	harness.Need(t, "gtk3-demo")
	s.Write("../home/.local/share/applications/dialogs.desktop", "[Desktop Entry]\nType=Application\nName=Dialogs\nExec=gtk3-demo --run=dialog\n")
	c := s.caller()
	c.OK("computer_apps", args{"action": "open", "application": "Dialogs", "timeout_seconds": 35})

	const title = "Dialogs and Message Boxes"
	harness.Eventually(t, "both its windows are up", func() bool { return len(c.running()[0].Windows) == 2 })
	v := c.sees(title, `textbox "Entry 1"`)
	v.confirms("type", `textbox "Entry 1"`, args{"value": greeted})
	v.confirms("click", `button "Interactive Dialog"`, args{"expect": args{"text": "Cancel"}})
	// The button copies the field into a dialog.
	tree := c.observe(title).reply.Text
	if !strings.Contains(tree, `dialog "Interactive Dialog"`) || strings.Count(tree, `textbox "Entry 1" value="`+greeted+`"`) != 2 {
		t.Fatalf("the dialog lacks the text:\n%s", tree)
	}
}

func TestElementsAreReadAndOperated(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	v := c.sees("Form", "Nobody yet", args{"include_menus": true})
	for _, element := range []string{`window "Form"`, `checkbox "Agree" unchecked`, `button "Locked" disabled`, `combobox "Fruit" value="Apple"`, `slider "Volume" value="0"`} {
		v.line(element)
	}
	if tree := c.observe("Form").reply.Text; strings.Contains(tree, "Export") {
		t.Errorf("a closed menu is listed unasked:\n%s", tree)
	}

	v.confirms("fill", `textbox "Name"`, args{"value": greeted})
	v.confirms("press", `button "Greet"`, args{"expect": args{"text": "Hello, " + greeted + "!"}})
	v.confirms("check", `checkbox "Agree"`)
	v.confirms("check", `checkbox "Agree"`)
	f.gets("Agree", "True")
	v.confirms("fill", `slider "Volume"`, args{"value": "7"})
	f.gets("Volume", "7")
	v.confirms("fill", `combobox "Fruit"`, args{"value": "Pear"})
	f.gets("Fruit", "Pear")
	v.act("press", `menuitem "Export"`)
	f.gets("pressed", "Greet Export")
	if effect := v.act("click", `button "Greet"`, args{"expect": args{"text": "Goodbye"}, "verify_timeout_seconds": 0}); effect != "not_observed" {
		t.Errorf("an effect that never came is %s", effect)
	}
	f.gets("pressed", "Greet Export Greet")

	for _, bad := range []struct{ action, element, value, want string }{
		{"fill", `slider "Volume"`, "11", "invalid_request/invalid_value"},
		{"fill", `combobox "Fruit"`, "Plum", "invalid_request/no_such_option"},
		{"fill", `button "Greet"`, "x", "invalid_request/unsupported_action"},
		{"fill", `textbox "Name"`, "a\x00b", "invalid_request/invalid_value"},
	} {
		c.Fails("computer_act", c.observe("Form").acting(bad.action, bad.element, args{"value": bad.value}), bad.want)
	}
	c.Fails("computer_act", c.observe("Form").acting("press", `text "Hello`), "invalid_request/unsupported_action")
	c.Fails("computer_act", c.observe("Form").acting("click", `button "Locked"`), "conflict/target_disabled")

	c.observe("Form").act("click", `menu "File"`)
	c.sees("Form", "Export").act("click", `menuitem "Export"`)
	f.gets("pressed", "Greet Export Greet Export")
	c.observe("Form").act("press", `button "Quit"`)
	harness.Eventually(t, "the form has closed", func() bool { return len(c.running()) == 0 })
}

func TestAModalDialogCanBeAnswered(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	c.sees("Form", "Ask").confirms("press", `button "Ask"`, args{"expect": args{"text": "Are you sure?"}})
	c.observe("Form").confirms("click", `button "Yes"`, args{"expect": args{"text_gone": "Are you sure?"}})
	f.gets("sure", "True")
}

func TestAPasswordIsNeverRead(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	const password = "correct-hörse"
	typed := c.OK("computer_act", c.sees("Form", "Password").acting("type", `textbox "Password"`, args{"value": password}))
	f.gets("Password", password)
	v := c.observe("Form")
	if line := v.line(`textbox "Password" password`); strings.Contains(line, "value") || strings.Contains(typed.JSON+v.reply.Text, "correct") {
		t.Errorf("the password, or its length, is shown:\n%s\n%s", typed.JSON, v.reply.Text)
	}
}

func TestNothingIsClickedOnAStaleSnapshot(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	first, second, third := c.sees("Form", "Once"), c.observe("Form"), c.observe("Form")
	spent := first.acting("click", `button "Greet"`)
	first.confirms("click", `button "Once"`, args{"expect": args{"text_gone": "Once"}})
	c.Fails("computer_act", spent, "conflict/snapshot_missing_or_expired")
	c.Fails("computer_act", second.acting("click", `button "Once"`), "conflict/stale_snapshot")
	// Ask has moved into the gap.
	c.Fails("computer_act", third.acting("click", `button "Ask"`), "conflict/stale_snapshot")
	first.act("click", `button "Greet"`)
	f.gets("pressed", "Once Greet")
}

func TestNothingIsClickedOnceAWindowHasMovedOrClosed(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	c := s.caller()
	before := c.sees("Form", pad).centre(pad)
	clicks := func() (all []args) {
		v, picture := c.observe("Form"), args{"include_screenshot": true}
		at := v.centre(pad)
		return []args{
			v.acting("click", pad),
			c.observe("Form", picture).acting("click", pad, args{"target": args{"point": args{"x": 0.5, "y": 0.6}}}),
			c.observe("", picture).acting("click", pad, args{"target": args{"point": args{"x": float64(at.X) / 1280, "y": float64(at.Y) / 1024}}}),
		}
	}
	planned := clicks()
	c.input("press", args{"key": "Meta+F3"})
	harness.Eventually(t, "the form has moved", func() bool { return c.observe("Form").centre(pad) != before })
	for _, click := range planned {
		c.Fails("computer_act", click, "conflict/stale_snapshot")
	}
	c.OK("computer_act", clicks()[2])
	at := c.observe("Form").centre(pad)
	f.gets("pad", fmt.Sprintf("button-press:1@%d,%d release:1@%[1]d,%d", at.X, at.Y))

	// Its like takes the place of a dialog.
	c.observe("Form").confirms("press", `button "Ask"`, args{"expect": args{"text": "Are you sure?"}})
	enter := args{"surface": "application", "snapshot_id": c.observe("Form").snapshot, "action": "submit"}
	c.observe("Form").confirms("click", `button "No"`, args{"expect": args{"text_gone": "Are you sure?"}})
	planned = clicks()
	c.observe("Form").confirms("press", `button "Ask"`, args{"expect": args{"text": "Are you sure?"}})
	c.Fails("computer_act", enter, "conflict/stale_snapshot")

	harness.Check(t, f.process.Process.Kill())
	harness.Eventually(t, "the form has closed", func() bool { return len(c.running()) == 0 })
	for _, click := range planned {
		c.Fails("computer_act", click, "conflict/stale_snapshot")
	}
}

func TestOneProcessOfItsOwnAccountSpendsASnapshot(t *testing.T) {
	s := newSession(t)
	f := s.form("Form")
	click := s.caller().sees("Form", "Greet")
	encoded, err := json.Marshal(click.acting("click", `button "Greet"`, args{"post_observation_detail": "full", "post_max_elements": 2}))
	harness.Check(t, err)
	front := s.Serve(toolset...)
	add := s.Command(harness.Binary(t), "account", "add", "eve", "--role", "owner", "--password-stdin")
	add.Stdin = strings.NewReader("correct horse battery staple\n")
	if out := s.Finish(add); out.Exit != 0 {
		t.Fatalf("%+v", out)
	}
	s.Dial(front.URL, s.Token("eve")).Fails("computer_act", click.acting("click", `button "Greet"`), "conflict/snapshot_missing_or_expired")

	said := make([]string, 4)
	var calls sync.WaitGroup
	for i := range said {
		calls.Go(func() {
			out := s.Gangway(slices.Concat([]string{"call", "computer_act", string(encoded)}, toolset)...)
			said[i] = out.Stdout + out.Stderr
		})
	}
	calls.Wait()
	said = slices.DeleteFunc(said, func(reply string) bool { return strings.Contains(reply, "snapshot_missing_or_expired") })
	if len(said) != 1 || !strings.Contains(said[0], `e1 window \"Form\"`) || !strings.Contains(said[0], " more") {
		t.Fatalf("want one reply, with the start of the tree: %q", said)
	}
	f.gets("pressed", "Greet")
}

func TestALongListShowsTheRowsInView(t *testing.T) {
	s := newSession(t)
	f := s.form("Form", "FORM_ROWS=20000")
	c := s.caller()
	c.sees("Form", `"Row 2"`).act("click", `cell "Row 2"`)
	f.gets("row", "2")
	c.input("press", args{"key": "End"})
	f.gets("row", "19999")
	if v := c.sees("Form", `"Row 19999" focused selected @`); strings.Count(v.reply.Text, "cell") > 200 {
		t.Errorf("rows far out of view are listed:\n%s", v.reply.Text)
	}
}

func TestClicksLandOnADenseDisplay(t *testing.T) {
	s := newSession(t)
	f := s.form("Form", "GDK_SCALE=2")
	c := s.caller()
	// The dialog has another title for accessibility than on the screen.
	c.sees("Form", "Ask").confirms("click", `button "Ask"`, args{"expect": args{"text": "Are you sure?"}})
	c.observe("Form").act("click", `button "Yes"`)
	f.gets("sure", "True")
}

func TestGTK4(t *testing.T) {
	s := newSession(t)
	f := s.show("pages.py", "Pages", "GSK_RENDERER=cairo", "GDK_DEBUG=gl-disable")
	c := s.caller()
	v := c.sees("Pages", "Next")
	v.confirms("type", `textbox "Name"`, args{"value": greeted})
	f.gets("Name", greeted)
	v.confirms("fill", `textbox "Name"`, args{"value": "Ada"})
	f.gets("Name", "Ada")
	if tree := v.reply.Text; strings.Contains(tree, "hidden") || strings.Contains(tree, "Gtk") || strings.Contains(tree, "Back") {
		t.Errorf("it shows a password, a widget's class or a page that is behind:\n%s", tree)
	}
	v.confirms("click", `button "Next"`, args{"expect": args{"text": "Back", "text_gone": "Next"}})
	f.gets("page", "second")
	c.observe("Pages").act("press", `button "Back"`)
	f.gets("page", "first")
}

func TestAHungApplicationHoldsUpNoOther(t *testing.T) {
	s := newSession(t)
	hung, other := s.form("Hung"), s.form("Other")
	c := s.caller()
	c.sees("Hung", "Greet")
	harness.Check(t, hung.process.Process.Signal(syscall.SIGSTOP))
	if reply := c.Call("computer_observe", observing("Hung", args{"timeout_seconds": 1})); reply.Error == nil || reply.Error.Code != "timeout" {
		t.Fatalf("observing a stopped program gave %s", reply.JSON)
	}
	c.sees("Other", "Greet").act("click", `button "Greet"`)
	other.gets("pressed", "Greet")
	harness.Check(t, hung.process.Process.Signal(syscall.SIGCONT))
	c.observe("Hung").act("click", `button "Greet"`)
	hung.gets("pressed", "Greet")
}
