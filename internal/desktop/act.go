package desktop

import (
	"cmp"
	"context"
	"image"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/desk"
)

// Target is an element of a snapshot, or a place in its screenshot.
type Target struct {
	Ref   string `json:"ref"`
	Point *Point `json:"point"`
}

func (t Target) given() bool { return t != Target{} }

// Action is one step on what a snapshot showed.
type Action struct {
	Account, SnapshotID string
	Surface             Surface
	Name                string
	Target, Destination Target
	Button              desk.Button
	Delta               image.Point
	Text                Text
	Keys                string
	URL                 string

	Expect Expect
	// Patience bounds all up to the end of the dispatch, and Verify the wait for the effect.
	Patience, Verify time.Duration
	// ElementWait is how long a tab's target gets to become ready. Zero is half of Patience.
	ElementWait time.Duration
	// LoadState is what a tab must reach after the action, within Patience.
	LoadState string

	Screenshot bool
	// TreeLines asks for so many lines of the whole tree afterwards.
	TreeLines int
	// Elements replaces the snapshot's bound on the walk of an application's tree, unless it is 0.
	Elements int
}

// Whether an action reached its target.
const (
	Completed = "completed"
	Unknown   = "unknown"
)

// Whether it did what was expected. With nothing to check, that is Unknown.
const (
	Confirmed   = "confirmed"
	NotObserved = "not_observed"
)

// Outcome reports an action that was sent, or may have been. One that
// certainly was not is an error instead.
type Outcome struct {
	Dispatch, Effect string
	Changes, Tree    string
	// SnapshotID is for the next action. It is empty if nothing is left to observe.
	SnapshotID string
	URL        string
	Picture    *Picture
	// Problem is why the dispatch or the effect is unknown, if something failed.
	Problem *fault.Error
}

func (o *Outcome) note(err error) {
	if err != nil && o.Problem == nil {
		o.Problem = fault.From(err).AfterSideEffects()
	}
}

// Act spends a snapshot on an action. Wrong arguments do not spend it.
func (e *Engine) Act(ctx context.Context, a Action) (Outcome, error) {
	s, err := e.recall(a.SnapshotID, a.Account)
	if err != nil {
		return Outcome{}, err
	}
	if s.View.Surface != a.Surface {
		return Outcome{}, invalid("wrong_surface", "Set surface to "+string(s.View.Surface)+".", "The snapshot is of another surface.")
	}
	a.Name, s.View.Elements = a.usualName(), cmp.Or(a.Elements, s.View.Elements)
	if err := a.check(s); err != nil {
		return Outcome{}, err
	}
	if a.Surface == Browser {
		return e.actOnTab(ctx, a, s)
	}
	return e.actOnApp(ctx, a, s)
}

// treeAfter is as much of a tree as the action asks for.
func (a Action) treeAfter(lines []string) string {
	if a.TreeLines == 0 {
		return ""
	}
	return Page{Lines: a.TreeLines, MaxBytes: maxTreeAfterBytes}.first(lines)
}

func unknownRef(ref string) error {
	return invalid("unknown_ref", "Take a ref from the snapshot's tree, or observe again.", "The snapshot has no element %.40q.", ref)
}

func (a Action) usualName() string {
	if a.Name == "keystroke" && a.Keys != "" {
		return "press"
	}
	switch a.Name {
	case "type_text", "keystroke":
		return "type"
	case "set_value":
		return "fill"
	case "key_press":
		return "press"
	}
	return a.Name
}

func (a Action) check(s *snapshot) error {
	for _, t := range []Target{a.Target, a.Destination} {
		switch p := t.Point; {
		case p == nil:
		case t.Ref != "":
			return invalid("conflicting_arguments", "Send one of them.", "A target has both a ref and a point.")
		case min(p.X, p.Y) < 0 || max(p.X, p.Y) > 1:
			return invalid("off_screen", "Divide by the screenshot's width and height.", "A point's x and y go from 0 to 1.")
		case len(s.Look) == 0:
			return invalid("screenshot_needed", "Use a ref, or observe with a screenshot.", "The snapshot has no screenshot to point at.")
		}
	}
	if err := a.checkUnused(); err != nil {
		return err
	}
	if a.TreeLines > 0 && !s.View.Tree {
		return invalid("tree_needed", "Observe with the tree, or leave post_observation_detail out.", "The snapshot has no tree to show again.")
	}
	if (a.Expect.Value != nil || a.Expect.Checked != nil) && a.Target.Ref == "" {
		return missing(a.Name, "target.ref, to expect value or checked")
	}
	switch a.Name {
	case "click", "double_click", "hover":
		if !a.Target.given() {
			return missing(a.Name, "target")
		}
	case "drag":
		if !a.Target.given() || !a.Destination.given() {
			return missing(a.Name, "target and destination")
		}
	case "focus", "fill", "check", "uncheck", "select", "scroll_into_view":
		if a.Target.Ref == "" {
			return missing(a.Name, "target.ref")
		}
	}
	if a.entersText() || a.Name == "select" {
		return a.Text.check(a.Name)
	}
	return nil
}

// checkUnused refuses what would be ignored, since a click without its Control is another action.
func (a Action) checkUnused() error {
	clicks := a.Name == "click" || a.Name == "double_click"
	for _, argument := range []struct {
		name       string
		sent, used bool
	}{
		{"key", a.Keys != "", a.Name == "press" || clicks && a.Surface == Browser},
		{"value", a.Text.Value != nil || a.Text.Resource != "", a.entersText() || a.Name == "select"},
		{"destination", a.Destination.given(), a.Name == "drag"},
		{"button", a.Button != "" && a.Button != desk.Left, clicks || a.Name == "drag"},
		{"delta", a.Delta != image.Point{}, a.Name == "scroll"},
		{"url", a.URL != "", a.Name == "navigate"},
	} {
		if argument.sent && !argument.used {
			return invalid("unused_argument", "Leave it out, or choose another action.", "The action %s takes no %s.", a.Name, argument.name)
		}
	}
	return nil
}

func (a Action) entersText() bool { return a.Name == "type" || a.Name == "fill" }
