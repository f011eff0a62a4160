package act

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"

	"gangway/internal/browser/page"
	"gangway/internal/platform/desk"
)

// What is selected in a field when it gets the focus.
const (
	selectAll     = "all"
	selectEnd     = "end"
	selectNothing = ""
)

func (r *run) keys(ctx context.Context, events []keyEvent) error {
	for _, event := range events {
		r.acted = true
		if err := r.page.Main().Call(ctx, input.CommandDispatchKeyEvent, event, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) pressKey(ctx context.Context, key desk.Key) error {
	return r.keys(ctx, chordEvents(desk.Chord{Key: key}))
}

func giveFocus(ctx context.Context, element page.Element, selection string) error {
	var kept bool
	if err := onElement(ctx, element, &kept, "focus", selection); err != nil || kept {
		return err
	}
	return &obstacle{problem: "unfocusable", element: element}
}

func (r *run) focus(ctx context.Context) error {
	return r.use(ctx, r.Target, func(element page.Element, _ int) error {
		c, err := inspect(ctx, element)
		if err != nil {
			return err
		}
		if c.Problem == "disabled" || c.Problem == "hidden" {
			return c.obstacle()
		}
		return giveFocus(ctx, c.element, selectNothing)
	})
}

func (r *run) press(ctx context.Context) error {
	if r.isSet() {
		if err := r.focus(ctx); err != nil {
			return err
		}
	}
	r.interceptChoosers(r.touched.Session)
	chords, err := parseChords(r.Key)
	for _, chord := range chords {
		if err == nil {
			err = r.keys(ctx, chordEvents(chord))
		}
	}
	return err
}

func (r *run) typeText(ctx context.Context) error {
	text, err := r.valueOf(r.Field)
	switch {
	case err != nil:
		return err
	case utf8.RuneCountInString(text) > maxTypedRunes:
		return tooLongToType()
	case !r.isSet():
		if err := r.noteIfPassword(ctx, text); err != nil {
			return err
		}
		return r.keys(ctx, typingEvents(text))
	}
	var c control
	err = r.use(ctx, r.Target, func(element page.Element, _ int) (err error) {
		if c, err = inspect(ctx, element); err != nil {
			return err
		}
		return r.takeKeyboard(ctx, c, r.Field, strings.TrimRight(text, "\r\n"), selectEnd)
	})
	if err == nil {
		err = r.keys(ctx, typingEvents(text))
	}
	if err != nil || !r.Submit {
		return err
	}
	return r.sendForm(ctx, Target{Ref: c.element.Ref()})
}

// noteIfPassword masks text that goes to a focused password field, whose form may be sent before any snapshot sees it.
func (r *run) noteIfPassword(ctx context.Context, text string) error {
	found, err := r.search(ctx, "focusedPassword", Target{})
	if len(found) > 0 {
		r.page.NotePasswords(strings.TrimRight(text, "\r\n"))
	}
	return err
}

// valueOf is a field's value. A secret one is masked from now on.
func (r *run) valueOf(field Field) (string, error) {
	if field.Resource == "" {
		if field.Value == nil {
			return "", nil
		}
		return *field.Value, nil
	}
	value, err := r.Secrets.Read(field.Resource, r.Authority)
	if err != nil {
		return "", err
	}
	text, err := value.Text()
	r.page.Conceal(value.Name, text)
	return text, err
}
