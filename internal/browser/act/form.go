package act

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/input"

	"gangway/internal/browser/page"
	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/platform/desk"
)

// control is what an element stands for in a form.
type control struct {
	element  page.Element
	ID       int    `json:"control"`
	Kind     string `json:"kind"`
	Checked  bool   `json:"checked"`
	Multiple bool   `json:"multiple"`
	Password bool   `json:"password"`
	// Suggests is set for a text field that opens a list, and Expanded while it is open.
	Suggests bool   `json:"suggests"`
	Expanded bool   `json:"expanded"`
	Problem  string `json:"problem"`
}

func inspect(ctx context.Context, element page.Element) (c control, err error) {
	err = onElement(ctx, element, &c, "inspect")
	c.element = element.Document().Element(c.ID)
	return c, err
}

func (c control) obstacle() error {
	if c.Problem == "" {
		return nil
	}
	return &obstacle{problem: c.Problem, element: c.element}
}

func (c control) isToggle() bool { return c.Kind == "checkbox" || c.Kind == "radio" }

// takeKeyboard readies a control for a field's text.
func (r *run) takeKeyboard(ctx context.Context, c control, field Field, text, selection string) error {
	if c.Password { // The form may be sent before any snapshot sees it.
		r.page.NotePasswords(text)
	}
	err := c.obstacle()
	if err == nil && field.Resource != "" {
		// The page may space or case the value in ways that no mask knows.
		err = onElement(ctx, c.element, nil, "conceal")
	}
	if err != nil {
		return err
	}
	return giveFocus(ctx, c.element, selection)
}

// fillForm also serves fill, select, check and uncheck, which are forms of one field.
func (r *run) fillForm(ctx context.Context) error {
	fields := r.Fields
	switch r.Action {
	case "check", "uncheck":
		fields = []Field{{Target: r.Target, Value: new(strconv.FormatBool(r.Action == "check"))}}
	case "fill", "select":
		fields = []Field{r.Field}
	}
	values := make([]string, len(fields))
	for i, field := range fields {
		var err error
		if values[i], err = r.valueOf(field); err != nil {
			return err
		}
	}
	var last page.Element
	for i, field := range fields {
		var err error
		if last, err = r.fill(ctx, field, values[i]); err != nil {
			return r.stoppedAt(i, err)
		}
	}
	if !r.Submit {
		return nil
	}
	// A page may make a field anew as it is filled, and then only the target finds it.
	target := Target{Ref: last.Ref()}
	if _, err := inspect(ctx, last); page.IsStale(err) {
		target = fields[len(fields)-1].Target
	}
	r.Note = "The form was not sent."
	return r.sendForm(ctx, target)
}

func (r *run) stoppedAt(index int, err error) error {
	if r.Action == "fill_form" || r.Submit {
		r.Note = fmt.Sprintf("Stopped at field %d of %d.", index+1, max(len(r.Fields), 1))
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok && r.Action == "fill_form" {
		coded.Message = r.Note + " " + coded.Message
	}
	return err
}

func (r *run) fill(ctx context.Context, field Field, value string) (page.Element, error) {
	options := field.Values
	if options == nil {
		options = []string{value}
	}
	var c control
	// finish is what follows the first effect, and so must not be tried again.
	finish := func() error { return nil }
	err := r.use(ctx, field.Target, func(element page.Element, attempt int) (err error) {
		if c, err = inspect(ctx, element); err != nil {
			return err
		}
		switch {
		case (r.Action == "check" || r.Action == "uncheck") && !c.isToggle():
			return wrongElement(ctx, element, "a checkbox, a switch or a radio button")
		case c.Kind == "select":
			return r.choose(ctx, c, options)
		case c.Kind == "listbox" || c.Kind == "combobox" || c.Kind == "text" && r.Action == "select" && c.Suggests:
			finish = func() error { return r.clickOptions(ctx, options) }
			if c.Kind == "listbox" || c.Expanded {
				return c.obstacle()
			}
			return r.tryClick(ctx, c.element, attempt, plainClick)
		case r.Action == "select" || field.Values != nil:
			return wrongElement(ctx, element, "a list of options")
		case c.isToggle():
			finish = func() error { return r.confirmToggle(ctx, c) }
			want, err := c.wanted(value)
			if err != nil || want == c.Checked {
				finish = func() error { return nil }
				return err
			}
			return r.tryClick(ctx, c.element, attempt, plainClick)
		case c.Kind == "text" || c.Kind == "picker":
			return r.enter(ctx, c, field, value)
		}
		return wrongElement(ctx, element, "a field that can be filled")
	})
	if err != nil {
		return c.element, err
	}
	return c.element, finish()
}

func invalidValue(message string) *fault.Error {
	return fault.New(fault.InvalidRequest, "invalid_value", "%s", message)
}

func (r *run) enter(ctx context.Context, c control, field Field, value string) error {
	var example string
	if err := onElement(ctx, c.element, &example, "misfit", value); err != nil {
		return err
	}
	if example != "" {
		return invalidValue("The field cannot hold that value.").WithHint("Send one like %s.", r.excerpt(example))
	}
	if err := r.takeKeyboard(ctx, c, field, value, selectAll); err != nil {
		return err
	}
	r.acted = true
	switch {
	case c.Kind == "picker":
		return onElement(ctx, c.element, nil, "pick", value)
	case value == "":
		return r.pressKey(ctx, desk.Delete)
	}
	return r.page.Main().Call(ctx, input.CommandInsertText, input.InsertTextParams{Text: strings.ReplaceAll(value, "\r\n", "\n")}, nil)
}

func (c control) wanted(value string) (bool, error) {
	want, err := strconv.ParseBool(value)
	switch {
	case err != nil:
		return false, invalidValue("A checkbox or radio button takes true or false.").WithHint("Name the one to check as the target.")
	case c.Kind == "radio" && c.Checked && !want:
		return false, invalidValue("A radio button cannot be unchecked.").WithHint("Check another of its group.")
	}
	return want, nil
}

// confirmToggle waits for a clicked toggle to change. One that left the page has answered in its own way.
func (r *run) confirmToggle(ctx context.Context, before control) error {
	limit := r.within(elementPatience)
	for attempt := 0; ; attempt++ {
		var now control
		err := r.unlessLeaving(ctx, before.element.Frame(), func(ctx context.Context) (err error) {
			now, err = inspect(ctx, before.element)
			return err
		})
		switch {
		case moot(err):
			return nil
		case err != nil || now.Checked != before.Checked:
			return err
		case time.Now().After(limit):
			return fault.New(fault.ExecutionFailed, "state_unchanged", "The control was clicked, but the page kept its state.").WithHint("Read the page to see why.")
		}
		if err := clock.Sleep(ctx, backoff(attempt)); err != nil {
			return err
		}
	}
}

func (r *run) choose(ctx context.Context, c control, options []string) error {
	if len(options) != 1 && !c.Multiple {
		return invalidValue("This list takes one option.").WithHint("Send it as value.")
	}
	if err := c.obstacle(); err != nil {
		return err
	}
	var refusal struct {
		Problem string   `json:"problem"`
		Options []string `json:"options"`
	}
	actedBefore := r.acted
	r.acted = true
	if err := onElement(ctx, c.element, &refusal, "choose", options); err != nil || refusal.Problem == "" {
		return err
	}
	r.acted = actedBefore
	for i, option := range refusal.Options {
		refusal.Options[i] = r.excerpt(option)
	}
	if refusal.Problem == "ambiguous" {
		return fault.New(fault.Conflict, "ambiguous_option", "Several options have that label.").WithHint("Send the value of one.").WithCandidates(refusal.Options...)
	}
	// A list is often filled a moment after an earlier choice.
	return &obstacle{lasting: fault.New(fault.NotFound, "no_option", "The list has no such option.").WithHint("Send a label or a value.").WithCandidates(refusal.Options...)}
}

// clickOptions chooses in a list that the page draws itself.
func (r *run) clickOptions(ctx context.Context, options []string) error {
	for _, option := range options {
		if strings.TrimSpace(option) == "" {
			return invalidValue("An option of this list is chosen by its text.").WithHint("Send that as value.")
		}
		if err := r.clickOn(ctx, Target{Role: "option", CSS: ":not(option)", Text: option}, plainClick); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) submit(ctx context.Context) error { return r.sendForm(ctx, r.Target) }

func (r *run) sendForm(ctx context.Context, target Target) error {
	return r.use(ctx, target, func(element page.Element, attempt int) error {
		var how struct {
			Form    bool `json:"form"`
			Button  int  `json:"button"`
			Invalid []struct {
				Field int    `json:"field"`
				Why   string `json:"why"`
			} `json:"invalid"`
		}
		if err := onElement(ctx, element, &how, "submission"); err != nil {
			return err
		}
		var complaints []string
		for _, invalid := range how.Invalid {
			for _, line := range describe(ctx, element.Document().Element(invalid.Field)) {
				complaints = append(complaints, line+": "+r.excerpt(invalid.Why))
			}
		}
		r.Note = ""
		switch {
		case len(how.Invalid) > 0:
			return fault.New(fault.InvalidRequest, "form_invalid", "The form was not sent, as some of its fields are invalid.").
				WithHint("Correct them, and submit again.").WithCandidates(complaints...)
		case how.Button != 0:
			return r.tryClick(ctx, element.Document().Element(how.Button), attempt, plainClick)
		case how.Form:
			r.acted = true
			if err := onElement(ctx, element, nil, "submit"); !moot(err) {
				return err
			}
			return nil
		}
		c, err := inspect(ctx, element)
		if err := cmp.Or(err, c.obstacle()); err != nil {
			return err
		}
		if err := giveFocus(ctx, c.element, selectNothing); err != nil {
			return err
		}
		return r.pressKey(ctx, desk.Enter)
	})
}
