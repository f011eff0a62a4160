package desktop

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gangway/internal/platform/desk"
)

func TestTheTreeHasOneLineForEachElementThatMatters(t *testing.T) {
	e, f := newForm(t)
	f.find("agree").Name = "Agree\ne9 button"
	o := observing()
	seen := observe(t, e, o)
	const want = `e1 window "Sign up" @200,200
 e2 textbox "Name" value="Ada" @200,110
 e3 textbox "PIN" password
 e4 checkbox "Agree\ne9 button" unchecked
 e5 button "Save" @200,290
`
	if seen.Tree != want {
		t.Errorf("tree:\n%s", seen.Tree)
	}
	if shot, _, err := image.DecodeConfig(bytes.NewReader(seen.Picture.Data)); err != nil || shot.Width != 200 {
		t.Errorf("screenshot: %+v, %v", shot, err)
	}
	o.View.Values, o.Page.Query, o.Screenshot = false, "NAME", false
	if seen = observe(t, e, o); seen.Tree != "e2 textbox \"Name\" @200,110\n" {
		t.Errorf("filtered:\n%s", seen.Tree)
	}
	a := action(t, e, "click", "")
	a.SnapshotID, a.Target.Point = seen.SnapshotID, &Point{}
	refuses(t, e, a, "screenshot_needed")
}

func TestALargeTreeIsPagedWithoutLoss(t *testing.T) {
	e, f := newForm(t)
	for i := range 500 {
		f.elements = append(f.elements, desk.Element{Handle: desk.Handle(fmt.Sprint(i)), Depth: 2, Role: "cell", Name: strings.Repeat("é", i)})
	}
	o := observing()
	if o.Screenshot = false; !observe(t, e, o).Incomplete {
		t.Error("a walk that met its limit is not reported")
	}
	o.View.Elements, o.Page.MaxBytes = 1000, 1<<20
	whole, pages := observe(t, e, o).Tree, ""
	o.Page.Lines, o.Page.MaxBytes = 100, 20_000
	for more := true; more; more = o.Page.Offset > 0 {
		seen := observe(t, e, o)
		if len(seen.Tree) > o.Page.MaxBytes || strings.Count(seen.Tree, "\n") > o.Page.Lines {
			t.Fatalf("a page has %d bytes", len(seen.Tree))
		}
		pages, o.Page.Offset = pages+seen.Tree, seen.Next
	}
	if pages != whole {
		t.Error("the pages do not add up to the tree")
	}
}

func TestApplicationsAreNeverGuessed(t *testing.T) {
	e, f := newForm(t)
	f.apps = append(f.apps, desk.App{PID: 8, Name: "Form", Windows: []desk.Window{{Title: "Survey"}}})
	_, err := e.Activate(t.Context(), "form")
	if got := fails(t, err, "application_ambiguous").Details.Candidates; len(got) != 2 {
		t.Errorf("candidates: %q", got)
	}
	_, err = e.Activate(t.Context(), "surv")
	if got := fails(t, err, "application_not_running").Details.Candidates; !slices.Equal(got, []string{`8 Form ["Survey"]`}) {
		t.Errorf("candidates: %q", got)
	}
	f.programs = []desk.Program{{ID: "a.Notes", Name: "Notes"}, {ID: "b.Notes", Name: "Notes"}}
	_, err = e.Open(t.Context(), Opening{Name: "notes"})
	_ = fails(t, err, "application_ambiguous")
	_, err = e.Open(t.Context(), Opening{Name: ".Not"})
	_ = fails(t, err, "application_not_found")
	f.expectSent(t)

	if app, err := e.Activate(t.Context(), "Survey"); err != nil || app.PID != 8 || !app.Active {
		t.Errorf("activated %+v, %v", app, err)
	}
	if app, err := e.Open(t.Context(), Opening{Name: "a.Notes"}); err != nil || app != nil {
		t.Errorf("with no new window, opened %+v, %v", app, err)
	}
	f.react = func(string) error { f.apps = append(f.apps, desk.App{PID: 9}); return nil }
	if app, err := e.Open(t.Context(), Opening{Name: "b.Notes"}); err != nil || app.PID != 9 {
		t.Errorf("opened %+v, %v", app, err)
	}
	f.expectSent(t, "activate", "launch a.Notes", "launch b.Notes")
}

func TestPlainInput(t *testing.T) {
	e, f := newForm(t)
	for _, in := range []Input{
		{Action: "click", At: &image.Point{5, 6}, Button: desk.Right, Clicks: 2},
		{Action: "scroll", Delta: image.Pt(-1, 250)},
		{Action: "type", Text: Text{Value: new("a\r\nb")}},
	} {
		if at, err := e.Send(t.Context(), in); err != nil || at != image.Pt(5, 6) {
			t.Fatalf("%s: %v, %v", in.Action, at, err)
		}
	}
	_, err := e.Send(t.Context(), Input{Action: "drag", To: &image.Point{400, 0}})
	_ = fails(t, err, "off_screen")
	_, err = e.Send(t.Context(), Input{Action: "click", Keys: "Control"})
	_ = fails(t, err, "unused_argument")
	f.expectSent(t, "move (5,6)", "right down 1", "right up 1", "right down 2", "right up 2", "scroll -1 3", "type a\nb")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.react = func(string) error { cancel(); return nil }
	_, err = e.Send(ctx, Input{Action: "drag", To: &image.Point{125, 6}})
	if !fails(t, err, "request_cancelled").SideEffectsStarted || f.sent[len(f.sent)-1] != "left up 1" {
		t.Errorf("a cancelled drag sent %q", f.sent)
	}
}

func TestAPressThatFailsIsReleased(t *testing.T) {
	e, f := newForm(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.react = func(string) error { cancel(); return ctx.Err() }
	_, err := e.Send(ctx, Input{Action: "button_down", Button: desk.Right})
	_ = fails(t, err, "request_cancelled")
	f.expectSent(t, "right down 1", "right up 1")
}

func TestOnlyValuesAreTakenOutOfATabsLines(t *testing.T) {
	for line, want := range map[string]string{
		` e2 textbox "a \" value=\"b" value="c \\" focused`:                                 ` e2 textbox "a \" value=\"b" focused`,
		"+  e3 slider value=\"3\"\n~ e4 combobox \"Fruit\" value=\"Pear\" options=\"Pear\"": "+  e3 slider\n~ e4 combobox \"Fruit\" options=\"Pear\"",
		`"e5 textbox value=\"text\""`:                                                       `"e5 textbox value=\"text\""`,
	} {
		if got := (View{}).filtered(line); got != want {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestTheRingIsNoChangeOfPicture(t *testing.T) {
	shot := image.NewRGBA(image.Rect(0, 0, 1280, 800))
	draw.Draw(shot, shot.Rect, image.White, image.Point{}, draw.Src)
	before := lookOf(shot)
	draw.Draw(shot, image.Rect(620, 380, 684, 444), desk.Ring{Color: color.RGBA{0, 0xE5, 0xFF, 0xFF}, Size: 64}.Draw(false), image.Point{}, draw.Over)
	draw.Draw(shot, image.Rect(0, 0, 300, 200), image.Black, image.Point{}, draw.Src)
	if after := lookOf(shot); before.differsAt(after, Point{0.51, 0.51}) || !before.differsAt(after, Point{}) {
		t.Error("want a change under the new window, and none under the ring")
	}
}

func TestAScreenshotThatNoPNGHoldsBecomesAJPEG(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 1400, 1400))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for i := 3; i < len(noise.Pix); i += 4 {
		noise.Pix[i] = 0xFF
	}
	if picture, err := encode(noise, "", 0); err != nil || picture.MIMEType != "image/jpeg" {
		t.Fatalf("got %v", err)
	}
	_, err := encode(noise, "png", 0)
	_ = fails(t, err, "image_limit")
}

func TestARingNeedsAColour(t *testing.T) {
	e, _ := newForm(t)
	for _, colour := range []string{"red", "#12345", "00E5FF", "#00E5FF80"} {
		_ = fails(t, e.StartRing(t.Context(), Ring{Color: colour, Size: 64}), "invalid_color")
	}
}
