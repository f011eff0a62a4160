package desktop

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/desk"
)

// fakeDesk is one form on a screen. It brings about what a real desktop does
// only by chance; e2e/desktop uses a real one.
type fakeDesk struct {
	desk.Desktop
	apps     []desk.App
	programs []desk.Program
	elements []desk.Element
	colour   color.Color
	onTop    int
	pointer  image.Point
	// sent is all input so far, and react hears each piece.
	sent  []string
	react func(input string) error
}

const formPID = 7

func newForm(t *testing.T) (*Engine, *fakeDesk) {
	window := image.Rect(100, 100, 300, 300)
	f := &fakeDesk{
		apps: []desk.App{{PID: formPID, Name: "form", Active: true, Windows: []desk.Window{{Title: "Sign up", Bounds: window}}}},
		elements: []desk.Element{
			{Handle: "window", Role: "window", Name: "Sign up", Bounds: window},
			{Handle: "box", Depth: 1, Role: desk.RoleGroup, Bounds: window},
			{Handle: "name", Depth: 2, Role: "textbox", Name: "Name", Value: "Ada", Editable: true, Bounds: image.Rect(100, 100, 300, 120)},
			{Handle: "pin", Depth: 2, Role: "textbox", Name: "PIN", Value: "hunter2", Editable: true, Password: true},
			{Handle: "agree", Depth: 2, Role: "checkbox", Name: "Agree", Checkable: true},
			{Handle: "save", Depth: 2, Role: "button", Name: "Save", Bounds: image.Rect(100, 280, 300, 340)},
			{Handle: "caption", Depth: 3, Role: "text", Name: "Save"},
		},
		colour: color.White, onTop: formPID, react: func(string) error { return nil },
	}
	return f.engine(t.TempDir()), f
}

func (f *fakeDesk) engine(stateDir string) *Engine {
	e := New(stateDir, nil)
	e.open = func(context.Context) (desk.Desktop, error) { return f, nil }
	return e
}

func (f *fakeDesk) find(handle desk.Handle) *desk.Element {
	if i := slices.IndexFunc(f.elements, func(e desk.Element) bool { return e.Handle == handle }); i >= 0 {
		return &f.elements[i]
	}
	return nil
}

func (f *fakeDesk) send(format string, args ...any) error {
	f.sent = append(f.sent, fmt.Sprintf(format, args...))
	return f.react(f.sent[len(f.sent)-1])
}

func (f *fakeDesk) Close() error                                      { return nil }
func (f *fakeDesk) Running(context.Context) ([]desk.App, error)       { return slices.Clone(f.apps), nil }
func (f *fakeDesk) Installed(context.Context) ([]desk.Program, error) { return f.programs, nil }
func (f *fakeDesk) OwnerAt(context.Context, image.Point) (int, error) { return f.onTop, nil }
func (f *fakeDesk) Pointer(context.Context) (image.Point, error)      { return f.pointer, nil }
func (f *fakeDesk) ButtonHeld(context.Context) (bool, error)          { return false, nil }
func (f *fakeDesk) Scroll(_ context.Context, dx, dy int) error        { return f.send("scroll %d %d", dx, dy) }
func (f *fakeDesk) Key(_ context.Context, chord desk.Chord) error     { return f.send("key %v", chord) }

func (f *fakeDesk) Screen(context.Context) (image.Rectangle, error) {
	return image.Rect(0, 0, 400, 400), nil
}

func (f *fakeDesk) Launch(_ context.Context, l desk.Launch) error {
	return f.send("launch %s", l.Program.ID)
}

func (f *fakeDesk) Activate(_ context.Context, app desk.App) error {
	for i := range f.apps {
		f.apps[i].Active = f.apps[i].PID == app.PID
	}
	return f.send("activate")
}

func (f *fakeDesk) Capture(_ context.Context, area image.Rectangle) (image.Image, error) {
	shot := image.NewRGBA(area)
	draw.Draw(shot, area, image.NewUniform(f.colour), image.Point{}, draw.Src)
	return shot, nil
}

func (f *fakeDesk) Tree(_ context.Context, _ desk.App, limits desk.TreeLimits) ([]desk.Element, bool, error) {
	return slices.Clone(f.elements[:min(len(f.elements), limits.Elements)]), len(f.elements) > limits.Elements, nil
}

func (f *fakeDesk) Element(_ context.Context, _ desk.App, handle desk.Handle) (desk.Element, error) {
	if element := f.find(handle); element != nil {
		return *element, nil
	}
	return desk.Element{}, desk.ElementGone()
}

func (f *fakeDesk) Press(_ context.Context, _ desk.App, handle desk.Handle) error {
	f.find(handle).Checked = f.find(handle).Checkable && !f.find(handle).Checked
	return f.send("press %s", handle)
}

func (f *fakeDesk) Focus(_ context.Context, _ desk.App, handle desk.Handle) error {
	f.find(handle).Focused = true
	return f.send("focus %s", handle)
}

func (f *fakeDesk) SetValue(_ context.Context, _ desk.App, handle desk.Handle, value string) error {
	if !f.find(handle).Editable {
		return desk.Unsupported("a value")
	}
	f.find(handle).Value = value
	return f.send("set %s", handle)
}

func (f *fakeDesk) Move(_ context.Context, to image.Point) error {
	f.pointer = to
	return f.send("move %v", to)
}

func (f *fakeDesk) Button(ctx context.Context, button desk.Button, down bool, count int) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return f.send("%s %s %d", button, map[bool]string{true: "down", false: "up"}[down], count)
}

func (f *fakeDesk) Type(_ context.Context, text string) error {
	if name := f.find("name"); name.Focused {
		name.Value += text
	}
	return f.send("type %s", text)
}

func (f *fakeDesk) expectSent(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(f.sent, want) {
		t.Fatalf("sent %q, want %q", f.sent, want)
	}
	f.sent = nil
}

func observing() Observing {
	return Observing{
		Account: "ada", Application: "form", Screenshot: true, Page: Page{MaxBytes: 1 << 16},
		View: View{Surface: Application, Tree: true, Values: true, Elements: 100, Depth: 10},
	}
}

func observe(t *testing.T, e *Engine, o Observing) Observation {
	t.Helper()
	seen, err := e.Observe(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return seen
}

// action gives the effect no time: the fake reacts at once or never.
func action(t *testing.T, e *Engine, name, ref string) Action {
	t.Helper()
	return Action{
		Account: "ada", SnapshotID: observe(t, e, observing()).SnapshotID, Surface: Application,
		Name: name, Target: Target{Ref: ref}, Patience: time.Minute,
	}
}

func acts(t *testing.T, e *Engine, a Action, want string) Outcome {
	t.Helper()
	out, err := e.Act(t.Context(), a)
	if err != nil || out.Dispatch+"/"+out.Effect != want {
		t.Fatalf("%s: got %+v, %v; want %s", a.Name, out, err, want)
	}
	return out
}

func fails(t *testing.T, err error, reason string) *fault.Error {
	t.Helper()
	if !hasReason(err, reason) || strings.TrimSpace(fault.From(err).Hint) == "" {
		t.Fatalf("got %v, want %s with a hint", err, reason)
	}
	return fault.From(err)
}

func refuses(t *testing.T, e *Engine, a Action, reason string) {
	t.Helper()
	_, err := e.Act(t.Context(), a)
	if fails(t, err, reason).SideEffectsStarted {
		t.Fatalf("%s claims side effects", reason)
	}
}
