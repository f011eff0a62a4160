//go:build hosts

package desk

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// These tests use the real pointer and keyboard. scripts/test-wine runs them on a display of their own.

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

type form struct {
	*testing.T
	Desktop
	window window
	app    App
}

// blank is a place on the form with no control.
var blank = image.Pt(480, 400)

func openForm(t *testing.T) *form {
	desktop, err := Open(t.Context())
	f := &form{T: t, Desktop: desktop}
	f.check(err)
	f.check(f.Launch(t.Context(), Launch{Executable: f.self(), Target: formURL}))
	f.until("the form", func() bool { f.window = findWindow(formClass); return f.window.text("GetWindowTextW") == "ready" })
	t.Cleanup(func() {
		if t.Failed() {
			f.check(f.Button(context.Background(), Left, false, 1))
		}
		f.command(closeID)
		f.until("the form to close", func() bool { return findWindow(formClass) == 0 })
	})
	f.activate()
	return f
}

func (f *form) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatalf("%v (%v)", err, errors.Unwrap(err))
	}
}

func (f *form) self() string {
	self, err := os.Executable()
	f.check(err)
	return self
}

func (f *form) command(id uintptr) { call(user32, "PostMessageW", uintptr(f.window), 0x111, id, 0) }

func (f *form) until(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("waited for %s; the title is %q", what, f.window.text("GetWindowTextW"))
		}
	}
}

func (f *form) listed() App {
	f.Helper()
	apps, err := f.Running(f.Context())
	f.check(err)
	at := slices.IndexFunc(apps, func(app App) bool { return app.PID == int(f.window.owner()) })
	if at < 0 {
		f.Fatalf("the form is not among %+v", apps)
	}
	return apps[at]
}

func (f *form) reports(title string) {
	f.Helper()
	f.until(title, func() bool { return f.listed().Windows[0].Title == title })
}

func (f *form) activate() {
	f.check(f.Activate(f.Context(), f.listed()))
	f.until("activation", func() bool { f.app = f.listed(); return f.app.Active && !f.app.Windows[0].Minimized })
}

func (f *form) click(at image.Point, button Button) {
	f.check(f.Move(f.Context(), at))
	f.check(f.Button(f.Context(), button, true, 1))
	f.check(f.Button(f.Context(), button, false, 1))
}

func (f *form) centreOf(id uintptr) image.Point {
	box := control(f.window, id).bounds()
	return box.Min.Add(box.Size().Div(2))
}

func (f *form) press(keys string) {
	chord, err := ParseChord(keys)
	f.check(err)
	f.check(f.Key(f.Context(), chord))
}

func (f *form) colourAt(at image.Point) color.Color {
	picture, err := f.Capture(f.Context(), image.Rectangle{Min: at.Sub(image.Pt(3, 2)), Max: at.Add(image.Pt(4, 40))})
	f.check(err)
	return picture.At(3, 2)
}

func TestWindowsApplications(t *testing.T) {
	f := openForm(t)
	if !strings.HasPrefix(f.app.Name, "desk") || len(f.app.Windows) != 1 || !blank.In(f.app.Windows[0].Bounds) {
		t.Errorf("listed as %+v", f.app)
	}
	if pid, err := f.OwnerAt(t.Context(), blank); err != nil || pid != f.app.PID {
		t.Errorf("the owner is %d, %v", pid, err)
	}
	call(user32, "ShowWindowAsync", uintptr(f.window), windows.SW_MINIMIZE)
	f.until("minimizing", func() bool { return f.listed().Windows[0].Minimized })
	f.activate()
	if err := f.Activate(t.Context(), App{PID: os.Getpid()}); !fault.Is(err, fault.NotFound) {
		t.Errorf("a process with no window gave %v", err)
	}
	if err := f.Launch(t.Context(), Launch{Executable: `C:\no\such.exe`}); !fault.Is(err, fault.ExecutionFailed) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestWindowsShell(t *testing.T) {
	f := &form{T: t, Desktop: win32{}}
	menu, err := windows.KnownFolderPath(windows.FOLDERID_Programs, windows.KF_FLAG_CREATE)
	f.check(err)
	shortcut := filepath.Join(menu, "Gangway tëst.lnk")
	f.check(os.WriteFile(shortcut, nil, 0o600))
	defer func() { f.check(os.Remove(shortcut)) }()
	programs, err := f.Installed(t.Context())
	if err != nil || !slices.Contains(programs, Program{ID: "Gangway tëst", Name: "Gangway tëst", Path: shortcut}) {
		t.Errorf("installed: %v, %v", programs, err)
	}
	// Store applications are listed in this way, which Wine lacks.
	names, err := inApartment(t.Context(), shellThread, func(a *apartment) (names []string, _ error) {
		for _, item := range a.shellItems(menu) {
			names = append(names, itemName(item, nameForParsing))
		}
		return names, nil
	})
	if err != nil || !underWine() && !slices.Contains(names, "Gangway tëst.lnk") {
		t.Errorf("the shell lists %q, %v", names, err)
	}
	system, err := windows.GetSystemDirectory()
	if f.check(err); fileDescription(filepath.Join(system, "kernel32.dll")) == "" {
		t.Error("kernel32.dll has no description")
	}
}

func TestWindowsKeyboard(t *testing.T) {
	f := openForm(t)
	f.click(f.centreOf(nameID), Left)
	f.check(f.Type(t.Context(), "Zoë 你好 🙂x"))
	for _, keys := range []string{"Backspace", "A", "?", "ж", "Home", "shift+right", "z"} {
		f.press(keys)
	}
	f.click(f.centreOf(saveID), Left)
	f.reports("saved zoë 你好 🙂A?ж")
	f.click(blank, Left)
	for _, c := range [][2]string{
		{"ctrl+shift+t", "key 0x54 control=true shift=true extended=false"},
		{"F5", "key 0x74 control=false shift=false extended=false"},
		{"ctrl+?", "key 0xbf control=true shift=true extended=false"},
		{"Delete", "key 0x2e control=false shift=false extended=true"},
	} {
		f.press(c[0])
		f.reports(c[1])
	}
	f.check(f.Type(t.Context(), "\n"))
	f.reports("key 0xd control=false shift=false extended=false")
	if err := f.Key(t.Context(), Chord{Modifiers: []Key{Control}, Char: '你'}); !fault.Is(err, fault.InvalidRequest) {
		t.Errorf("a key that the layout lacks gave %v", err)
	}
}

func TestWindowsPointer(t *testing.T) {
	f := openForm(t)
	screen, err := f.Screen(t.Context())
	f.check(err)
	for _, to := range []image.Point{{}, {333, 77}, screen.Max.Sub(image.Pt(1, 1)), blank} {
		f.check(f.Move(t.Context(), to))
		if at, err := f.Pointer(t.Context()); err != nil || at != to {
			t.Errorf("moved to %v, and found it at %v, %v", to, at, err)
		}
	}
	for _, button := range []Button{Right, Middle, Left} {
		f.click(blank, button)
		f.reports(string(button))
	}
	f.check(f.Scroll(t.Context(), 0, 2))
	f.reports("wheel -120")
	f.check(f.Scroll(t.Context(), 1, 0))
	f.reports("side wheel 120")
	f.click(blank.Add(image.Pt(30, 0)), Left)
	f.click(blank.Add(image.Pt(30, 0)), Left)
	f.reports("double")
	f.check(f.Button(t.Context(), Left, true, 1))
	f.check(f.Move(t.Context(), blank))
	f.reports("dragged")
	f.check(f.Button(t.Context(), Left, false, 1))
}

func TestWindowsRing(t *testing.T) {
	f := openForm(t)
	background := color.RGBA{R: 0x99, G: 0x66, B: 0x33, A: 255}
	atRest, pressed := blank.Add(image.Pt(27, 0)), blank.Add(image.Pt(18, 0))
	f.until("the form's colour", func() bool { return f.colourAt(atRest) == background })
	f.check(f.Move(t.Context(), f.centreOf(saveID)))
	lifeline, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	f.check(err)
	defer lifeline.Close()
	_, err = proc.Detach(f.self(), []string{RingCommand}, lifeline)
	f.check(err)
	f.until("the ring", func() bool { return f.colourAt(f.centreOf(saveID).Add(image.Pt(27, 0))) == testRing.Color })
	f.check(f.Move(t.Context(), blank))
	f.until("the ring to follow", func() bool { return f.colourAt(atRest) == testRing.Color })
	if pid, err := f.OwnerAt(t.Context(), atRest); err != nil || pid != f.app.PID || !f.listed().Active {
		t.Errorf("under the ring is %d, %v; the form is %+v", pid, err, f.listed())
	}
	f.check(f.Button(t.Context(), Left, true, 1))
	f.reports("left")
	f.until("the ring to shrink", func() bool { return f.colourAt(pressed) == testRing.Tint(true) })
	f.check(f.Button(t.Context(), Left, false, 1))
	f.until("the ring to grow", func() bool { return f.colourAt(atRest) == testRing.Color })
}

func TestWindowsAccessibility(t *testing.T) {
	f := openForm(t)
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	defer cancel()
	limits := TreeLimits{Elements: 100, Depth: 10}
	elements, truncated, err := f.Tree(ctx, f.app, limits)
	f.check(err)
	for _, element := range elements {
		t.Logf("%+v", element)
		again, err := f.Element(ctx, f.app, element.Handle)
		if again.Depth = element.Depth; err != nil || again != element {
			t.Errorf("read again: %+v, %v", again, err)
		}
	}
	if all := fmt.Sprint(elements); truncated || elements[0].Role != "window" || strings.Contains(all, "hunter2") || strings.Contains(all, "Unseen") {
		t.Errorf("truncated: %t", truncated)
	}
	find := func(id uintptr) Element {
		at := slices.IndexFunc(elements, func(e Element) bool { return e.Depth > 0 && f.centreOf(id).In(e.Bounds) })
		if at < 0 {
			t.Fatalf("control %d is missing", id)
		}
		return elements[at]
	}
	if name, save := find(nameID), find(saveID); name.Role != "textbox" || name.Password || !find(passwordID).Password || save.Name != "Save" {
		t.Error("the controls are misread")
	}
	if few, truncated, err := f.Tree(ctx, f.app, TreeLimits{Elements: 2, Depth: 10}); len(few) != 2 || !truncated || err != nil {
		t.Errorf("with a limit: %v, %t, %v", few, truncated, err)
	}
	if _, err := f.Element(ctx, f.app, elements[0].Handle+"/none.1"); fault.From(err).Details.Reason != ReasonGone {
		t.Errorf("a stale handle gave %v", err)
	}
	for _, err := range []error{
		f.Focus(ctx, f.app, find(nameID).Handle),
		f.SetValue(ctx, f.app, find(nameID).Handle, "Zoë 你好"),
		f.Press(ctx, f.app, find(agreeID).Handle),
		f.Press(ctx, f.app, find(saveID).Handle),
	} {
		if !underWine() {
			f.check(err)
		} else if fault.From(err).Details.Reason != ReasonUnsupported {
			t.Errorf("Wine implements no action, but one gave %v", err)
		}
	}
	if !underWine() {
		f.reports("saved Zoë 你好")
		if box, err := f.Element(ctx, f.app, find(agreeID).Handle); err != nil || !box.Checked {
			t.Errorf("after a press: %+v, %v", box, err)
		}
	}
}

func TestWindowsHungApplication(t *testing.T) {
	f := openForm(t)
	limits := TreeLimits{Elements: 100, Depth: 10}
	call(user32, "SetPropW", uintptr(f.window), uintptr(wide("hang")), 1)
	f.command(hangID)
	f.reports("hung")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, _, err := f.Tree(ctx, f.app, limits); fault.From(err).Code != fault.Timeout {
		t.Errorf("a hung application gave %v", err)
	}
	call(user32, "RemovePropW", uintptr(f.window), uintptr(wide("hang")))
	f.reports("ready")
	if elements, _, err := f.Tree(t.Context(), f.app, limits); err != nil || len(elements) < 2 {
		t.Errorf("the next call gave %v, %v", elements, err)
	}
}
