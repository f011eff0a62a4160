package desktop

import (
	"cmp"
	"context"
	"errors"
	"image"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/platform/desk"
)

const (
	maxTypedRunes  = desk.MaxValue
	maxChords      = 50
	pixelsPerNotch = 100
	// Applications tell a drag from a click by motion that comes over time.
	dragSteps    = 12
	dragInterval = 15 * time.Millisecond
	// releasePatience is for letting a button go after the call has ended.
	releasePatience = 2 * time.Second
)

// Input is one use of the pointer or the keyboard, wherever they are.
type Input struct {
	Action string
	// At is where the pointer goes first, and To where a drag ends.
	At, To *image.Point
	Button desk.Button
	Clicks int
	// Delta is in pixels.
	Delta image.Point
	Text  Text
	Keys  string
}

// gesture is input whose arguments have been checked.
type gesture func(context.Context, desk.Desktop) error

// Send carries out input, and returns where the pointer then is.
func (e *Engine) Send(ctx context.Context, in Input) (image.Point, error) {
	if in.Action == "position" {
		d, err := e.connect(ctx)
		if err != nil {
			return image.Point{}, err
		}
		defer d.Close()
		return d.Pointer(ctx)
	}
	send, err := e.gestureFor(ctx, in)
	if err != nil {
		return image.Point{}, err
	}
	d, release, err := e.control(ctx)
	if err != nil {
		return image.Point{}, err
	}
	defer release()
	if err := checkOnScreen(ctx, d, in.At, in.To); err != nil {
		return image.Point{}, err
	}
	if in.At != nil {
		err = d.Move(ctx, *in.At)
	}
	if err == nil {
		err = send(ctx, d)
	}
	var at image.Point
	if err == nil {
		if at, err = d.Pointer(ctx); err != nil {
			err = fault.From(err).AfterSideEffects()
		}
	}
	if err != nil && !refused(err) {
		// Whoever is told that a press failed will not send its release.
		if in.Action == "button_down" {
			err = errors.Join(err, letGo(ctx, d, cmp.Or(in.Button, desk.Left), 1))
		}
		err = fault.From(err).AfterSideEffects()
	}
	return at, err
}

// refused reports whether a desktop turned an action down without starting on it.
func refused(err error) bool {
	coded := fault.From(err)
	switch coded.Code {
	case fault.InvalidRequest, fault.Conflict, fault.PermissionDenied:
		return !coded.SideEffectsStarted
	case fault.Unavailable:
		// A lost connection is worth another try, and may have come at any moment.
		return !coded.SideEffectsStarted && !coded.Retryable
	default:
		return false
	}
}

func checkOnScreen(ctx context.Context, d desk.Desktop, points ...*image.Point) error {
	screen, err := d.Screen(ctx)
	for _, at := range points {
		if err == nil && at != nil && !at.In(screen) {
			return invalid("off_screen", "Give a point on the screen.", "%v is outside the screen, which spans %v.", *at, screen)
		}
	}
	return err
}

func (e *Engine) gestureFor(ctx context.Context, in Input) (gesture, error) {
	button := cmp.Or(in.Button, desk.Left)
	named := Action{Name: in.Action, Keys: in.Keys, Text: in.Text, Delta: in.Delta}
	if in.To != nil {
		named.Destination.Point = &Point{}
	}
	if err := named.checkUnused(); err != nil {
		return nil, err
	}
	switch in.Action {
	case "move":
		if in.At == nil {
			return nil, missing(in.Action, "x and y")
		}
		return nothing, nil
	case "click":
		return click(button, max(in.Clicks, 1)), nil
	case "button_down", "button_up":
		return func(ctx context.Context, d desk.Desktop) error {
			return d.Button(ctx, button, in.Action == "button_down", 1)
		}, nil
	case "drag":
		if in.To == nil {
			return nil, missing(in.Action, "to_x and to_y")
		}
		return drag(button, *in.To), nil
	case "scroll":
		return scroll(in.Delta)
	case "press":
		return press(in.Keys)
	}
	if err := in.Text.check(in.Action); err != nil {
		return nil, err
	}
	text, err := e.reveal(ctx, in.Text)
	if err != nil {
		return nil, err
	}
	return typing(text)
}

func nothing(context.Context, desk.Desktop) error { return nil }

// holding never leaves the button down, even when the call ends midway.
func holding(ctx context.Context, d desk.Desktop, button desk.Button, count int, meanwhile gesture) error {
	err := d.Button(ctx, button, true, count)
	if err == nil {
		err = meanwhile(ctx, d)
	} else if refused(err) {
		return err
	}
	if err = errors.Join(err, letGo(ctx, d, button, count)); err != nil {
		return fault.From(err).AfterSideEffects()
	}
	return nil
}

func letGo(ctx context.Context, d desk.Desktop, button desk.Button, count int) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releasePatience)
	defer cancel()
	return d.Button(ctx, button, false, count)
}

func click(button desk.Button, clicks int) gesture {
	return func(ctx context.Context, d desk.Desktop) error {
		for count := 1; count <= clicks; count++ {
			if err := holding(ctx, d, button, count, nothing); err != nil && count > 1 {
				return fault.From(err).AfterSideEffects()
			} else if err != nil {
				return err
			}
		}
		return nil
	}
}

func drag(button desk.Button, to image.Point) gesture {
	return func(ctx context.Context, d desk.Desktop) error {
		from, err := d.Pointer(ctx)
		if err != nil {
			return err
		}
		return holding(ctx, d, button, 1, func(ctx context.Context, d desk.Desktop) (err error) {
			for step := 1; step <= dragSteps && err == nil; step++ {
				err = cmp.Or(d.Move(ctx, from.Add(to.Sub(from).Mul(step).Div(dragSteps))), clock.Sleep(ctx, dragInterval))
			}
			return err
		})
	}
}

func scroll(delta image.Point) (gesture, error) {
	if delta == (image.Point{}) {
		return nil, missing("scroll", "delta_x or delta_y")
	}
	notches := func(pixels int) int { return (pixels + cmp.Compare(pixels, 0)*(pixelsPerNotch-1)) / pixelsPerNotch }
	return func(ctx context.Context, d desk.Desktop) error {
		return d.Scroll(ctx, notches(delta.X), notches(delta.Y))
	}, nil
}

// press takes chords with spaces between them.
func press(keys string) (gesture, error) {
	names := strings.Fields(keys)
	if keys == " " {
		names = []string{keys}
	}
	if len(names) == 0 {
		return nil, missing("press", "key")
	}
	if len(names) > maxChords {
		return nil, fault.New(fault.LimitExceeded, "key_limit", "There are more than %d keys.", maxChords).WithHint("Use type for text.")
	}
	chords := make([]desk.Chord, len(names))
	for i, name := range names {
		var err error
		if chords[i], err = desk.ParseChord(name); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, d desk.Desktop) error {
		for i, chord := range chords {
			if err := d.Key(ctx, chord); err != nil && i > 0 {
				return fault.From(err).AfterSideEffects()
			} else if err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func typing(text string) (gesture, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if utf8.RuneCountInString(text) > maxTypedRunes {
		return nil, fault.New(fault.LimitExceeded, "text_limit", "The text is over the limit of %d characters.", maxTypedRunes).
			WithHint("Type it in parts, or use computer_act's fill.")
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return nil, invalid("control_character", "Use press for keys such as Escape.", "The text has a control character, or bytes that are not text.")
	}
	return func(ctx context.Context, d desk.Desktop) error { return d.Type(ctx, text) }, nil
}
