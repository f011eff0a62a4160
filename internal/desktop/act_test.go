package desktop

import (
	"errors"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gangway/internal/platform/desk"
	"gangway/internal/policy"
	"gangway/internal/secret"
)

const nameRef, pinRef, agreeRef, saveRef = "e2", "e3", "e4", "e5"

func TestAClickReportsItsEffectAndKeepsRefs(t *testing.T) {
	e, f := newForm(t)
	a := action(t, e, "click", saveRef)
	a.Expect.Text, f.apps[0].Active = "Saved", false
	f.react = func(input string) error {
		if input == "left up 1" {
			f.elements = slices.Insert(f.elements, 2, desk.Element{Handle: "status", Depth: 2, Role: "text", Name: "Saved"})
		}
		return nil
	}
	out := acts(t, e, a, "completed/confirmed")
	// The button reaches below its window, so its centre is not the place to click.
	f.expectSent(t, "activate", "move (200,290)", "left down 1", "left up 1")
	if out.Changes != `+ e6 text "Saved"` {
		t.Errorf("changes: %s", out.Changes)
	}
	a.SnapshotID, a.Name, a.Expect = out.SnapshotID, "press", Expect{TextGone: "Saved"}
	acts(t, e, a, "completed/not_observed")
	f.expectSent(t, "press save")
}

func TestActionsCheckTheirOwnResult(t *testing.T) {
	e, f := newForm(t)
	typed := action(t, e, "type_text", nameRef)
	typed.Text.Value = new(" 你好")
	if out := acts(t, e, typed, "completed/confirmed"); out.Changes != `~ e2 textbox "Name" value="Ada 你好" focused @200,110` {
		t.Errorf("changes: %s", out.Changes)
	}
	f.expectSent(t, "focus name", "type  你好")

	acts(t, e, action(t, e, "check", agreeRef), "completed/confirmed")
	acts(t, e, action(t, e, "check", agreeRef), "completed/confirmed")
	acts(t, e, action(t, e, "press", saveRef), "completed/unknown")
	f.expectSent(t, "press agree", "press save")

	f.react = func(string) error { f.find("name").Value = "Ada"; return nil }
	for ref, want := range map[string]string{nameRef: "completed/not_observed", pinRef: "completed/unknown"} {
		fill := action(t, e, "fill", ref)
		fill.Text.Value = new("Zoë")
		acts(t, e, fill, want)
	}
}

func TestTypingIsNotConfirmedByWhatWasThere(t *testing.T) {
	e, f := newForm(t)
	a := action(t, e, "type", nameRef)
	a.Text.Value = new("a")
	f.react = func(string) error { f.find("name").Value = "Ada"; return nil }
	acts(t, e, a, "completed/not_observed")
}

func TestNothingIsSentAtATargetThatChanged(t *testing.T) {
	dialog := desk.Window{Title: "Sure?", Bounds: image.Rect(150, 250, 250, 300)}
	for name, c := range map[string]struct {
		change    func(*fakeDesk)
		reason    string
		pointOnly bool
	}{
		"renamed":   {change: func(f *fakeDesk) { f.find("save").Name = "Delete" }, reason: "stale_snapshot"},
		"gone":      {change: func(f *fakeDesk) { f.elements = f.elements[:5] }, reason: "stale_snapshot"},
		"moved":     {change: func(f *fakeDesk) { f.find("save").Bounds.Min.Y-- }, reason: "stale_snapshot"},
		"closed":    {change: func(f *fakeDesk) { f.apps = nil }, reason: "stale_snapshot"},
		"dialog":    {change: func(f *fakeDesk) { f.apps[0].Windows = append(f.apps[0].Windows, dialog) }, reason: "stale_snapshot"},
		"replaced":  {change: func(f *fakeDesk) { f.apps[0].Windows[0].ID++ }, reason: "stale_snapshot"},
		"covered":   {change: func(f *fakeDesk) { f.onTop = formPID + 1 }, reason: "target_covered"},
		"repainted": {change: func(f *fakeDesk) { f.colour = color.Black }, reason: "stale_snapshot", pointOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, target := range []Target{{Point: &Point{0.5, 0.95}}, {Ref: saveRef}} {
				if c.pointOnly && target.Point == nil {
					continue
				}
				e, f := newForm(t)
				a := action(t, e, "click", "")
				a.Target = target
				c.change(f)
				refuses(t, e, a, c.reason)
				f.expectSent(t)
			}
		})
	}
}

// All of the fake screen has one colour, so the picture tells nothing.
func TestAPointOfTheWholeScreenIsStaleOnceItsWindowChanges(t *testing.T) {
	for name, c := range map[string]struct {
		at     Point
		change func(*fakeDesk)
		stale  bool
	}{
		"moved":     {Point{0.1, 0.1}, func(f *fakeDesk) { f.apps[1].Windows[0].Bounds.Min.X++ }, true},
		"title bar": {Point{0.1, 0.01}, func(f *fakeDesk) { f.apps[1].Windows[0].Bounds.Min.X++ }, true},
		"closed":    {Point{0.1, 0.1}, func(f *fakeDesk) { f.apps = f.apps[:1] }, true},
		"renamed":   {Point{0.5, 0.73}, func(f *fakeDesk) { f.find("save").Name = "Delete" }, true},
		"elsewhere": {Point{0.5, 0.73}, func(f *fakeDesk) { f.apps = f.apps[:1] }, false},
	} {
		t.Run(name, func(t *testing.T) {
			e, f := newForm(t)
			f.apps = append(f.apps, desk.App{PID: 8, Windows: []desk.Window{{ID: 2, Bounds: image.Rect(0, 20, 80, 80)}}})
			o, a := observing(), action(t, e, "click", "")
			o.View.WholeScreen = true
			a.SnapshotID, a.Target.Point = observe(t, e, o).SnapshotID, &c.at
			if c.change(f); c.stale {
				refuses(t, e, a, "stale_snapshot")
				f.expectSent(t)
			} else {
				acts(t, e, a, "completed/unknown")
			}
		})
	}
}

func TestKeysWithNoTargetGoOnlyToTheWindowThatWasInFront(t *testing.T) {
	e, f := newForm(t)
	f.apps[0].Windows = append(f.apps[0].Windows, desk.Window{ID: 2, Title: "Outbox"})
	a := action(t, e, "submit", "")
	slices.Reverse(f.apps[0].Windows)
	refuses(t, e, a, "stale_snapshot")

	o := observing()
	o.View.WholeScreen, f.apps[0].Active = true, false
	a.SnapshotID, f.apps[0].Active = observe(t, e, o).SnapshotID, true
	refuses(t, e, a, "stale_snapshot")
	f.expectSent(t)
}

func TestTheTreeAfterAnActionIsBounded(t *testing.T) {
	e, _ := newForm(t)
	a := action(t, e, "press", saveRef)
	a.TreeLines, a.Elements = 1, 4
	if out := acts(t, e, a, "completed/unknown"); out.Tree != "e1 window \"Sign up\" @200,200\n… and 2 more" || out.Changes != "" {
		t.Errorf("what was not read is shown, or said to have gone: %+v", out)
	}
}

func TestAFieldThatTurnsOutToBeAPasswordIsNotJudged(t *testing.T) {
	e, f := newForm(t)
	a := action(t, e, "type", nameRef)
	a.Text.Value = new("hunter2")
	f.react = func(input string) error { f.find("name").Password = input != "focus name"; return nil }
	acts(t, e, a, "completed/unknown")
}

func TestASecondClickThatIsRefusedDoesNotDenyTheFirst(t *testing.T) {
	e, f := newForm(t)
	f.react = func(input string) error {
		if input == "left down 2" {
			return desk.Unavailable("screen_locked", "It is locked.", "Unlock it.")
		}
		return nil
	}
	acts(t, e, action(t, e, "double_click", saveRef), "unknown/unknown")
}

func TestAnApplicationsOwnDialogCoversItsWindow(t *testing.T) {
	e, f := newForm(t)
	f.apps[0].Windows = slices.Insert(f.apps[0].Windows, 0, desk.Window{Title: "Sure?", Bounds: image.Rect(150, 250, 250, 300)})
	refuses(t, e, action(t, e, "click", saveRef), "target_covered")
	f.find("name").Disabled = true
	refuses(t, e, action(t, e, "click", nameRef), "target_disabled")
	f.expectSent(t)
}

func TestWrongArgumentsDoNotSpendASnapshot(t *testing.T) {
	e, f := newForm(t)
	good := action(t, e, "hover", saveRef)
	for reason, spoil := range map[string]func(*Action){
		"unknown_ref":                 func(a *Action) { a.Target.Ref = "e99" },
		"missing_argument":            func(a *Action) { a.Name = "drag" },
		"conflicting_arguments":       func(a *Action) { a.Target.Point = &Point{} },
		"off_screen":                  func(a *Action) { a.Target = Target{Point: &Point{200, 290}} },
		"wrong_surface":               func(a *Action) { a.Name = "reload" },
		"unused_argument":             func(a *Action) { a.Name, a.Keys = "click", "Control" },
		"password_field":              func(a *Action) { a.Target.Ref, a.Expect.Value = pinRef, new("guess") },
		"not_checkable":               func(a *Action) { a.Expect.Checked = new(false) },
		"unknown_key":                 func(a *Action) { a.Name, a.Keys = "keystroke", "Tab Entre" },
		"control_character":           func(a *Action) { a.Name, a.Text.Value = "type", new("a\x1b") },
		"text_limit":                  func(a *Action) { a.Name, a.Text.Value = "type", new(strings.Repeat("é", maxTypedRunes+1)) },
		"snapshot_missing_or_expired": func(a *Action) { a.Account = "eve" },
	} {
		a := good
		spoil(&a)
		refuses(t, e, a, reason)
	}
	acts(t, e, good, "completed/unknown")
	f.expectSent(t, "move (200,290)")
}

func TestASnapshotIsSpentOnceAmongEngines(t *testing.T) {
	e, f := newForm(t)
	a := action(t, e, "press", saveRef)
	var calls sync.WaitGroup
	for range 6 {
		calls.Go(func() {
			if _, err := f.engine(filepath.Dir(e.dir)).Act(t.Context(), a); err != nil && !hasReason(err, "snapshot_missing_or_expired") {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	f.expectSent(t, "press save")
}

func TestSnapshotsAreFewAndShortLived(t *testing.T) {
	e, _ := newForm(t)
	first := action(t, e, "press", saveRef)
	earlier := time.Now().Add(-time.Minute)
	if err := os.Chtimes(filepath.Join(e.snapshotDir(), first.SnapshotID), earlier, earlier); err != nil {
		t.Fatal(err)
	}
	var last Action
	for range snapshotsKept {
		last = action(t, e, "press", saveRef)
	}
	if kept, _ := os.ReadDir(e.snapshotDir()); len(kept) != snapshotsKept {
		t.Errorf("%d are kept", len(kept))
	}
	refuses(t, e, first, "snapshot_missing_or_expired")
	e.now = func() time.Time { return time.Now().Add(snapshotLifetime + time.Second) }
	refuses(t, e, last, "snapshot_missing_or_expired")
}

func TestAFailureMidwayIsAnUnknownDispatchAndLetsGo(t *testing.T) {
	e, f := newForm(t)
	a := action(t, e, "drag", saveRef)
	a.Destination.Ref = nameRef
	f.react = func(string) error {
		if len(f.sent) == 3 {
			return errors.New("the display went away")
		}
		return nil
	}
	if out := acts(t, e, a, "unknown/unknown"); out.Problem == nil || out.Problem.Retryable {
		t.Errorf("problem: %+v", out.Problem)
	}
	f.expectSent(t, "move (200,290)", "left down 1", "move (200,275)", "left up 1")

	fill := action(t, e, "fill", saveRef)
	fill.Text.Value = new("x")
	refuses(t, e, fill, desk.ReasonUnsupported)
}

func TestClosingAnApplicationIsAnEffect(t *testing.T) {
	e, f := newForm(t)
	a := action(t, e, "press", saveRef)
	a.Expect.TextGone = "Sign up"
	f.react = func(string) error { f.apps = nil; return nil }
	if out := acts(t, e, a, "completed/confirmed"); out.SnapshotID != "" {
		t.Errorf("there is a snapshot of nothing: %+v", out)
	}
}

func TestPasswordsAndTypedSecretsAreNeverShownOrStored(t *testing.T) {
	e, f := newForm(t)
	const token = "correct-horse-battery"
	if err := e.resources.Add(t.Context(), secret.Addition{Name: "token", Input: strings.NewReader(token + "\n"), Grant: secret.Grant{Profile: policy.Full}}); err != nil {
		t.Fatal(err)
	}
	a := action(t, e, "fill", nameRef)
	a.Text = Text{Resource: "token", Authority: policy.Authority{Profile: policy.Full}}
	shown := acts(t, e, a, "completed/confirmed").Changes
	if got := f.find("name").Value; got != token {
		t.Fatalf("the field holds %q", got)
	}
	f.find("save").Name, f.apps[0].Windows[0].Title = "Save "+token, token
	seen := observe(t, f.engine(filepath.Dir(e.dir)), observing())
	shown += seen.Tree + seen.App.Windows[0]
	stored, _ := os.ReadFile(filepath.Join(e.snapshotDir(), seen.SnapshotID))
	if all := shown + string(stored); strings.Contains(all, token) || strings.Contains(all, "hunter2") || !strings.Contains(shown, "token") {
		t.Errorf("shown and stored: %s", all)
	}

	guess := action(t, e, "focus", pinRef)
	guess.Expect.Value = new("hunter2")
	refuses(t, e, guess, "password_field")
	guess = action(t, e, "focus", pinRef)
	guess.Expect.Text = "hunter"
	acts(t, e, guess, "completed/not_observed")
}
