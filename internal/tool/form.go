package tool

import (
	"slices"
	"time"
)

// Form is a question for the person behind a call, in no transport's form.
type Form struct {
	// Key names what is asked. An answer counts only for the same key.
	Key     string  `json:"key"`
	Message string  `json:"message"`
	Fields  []Field `json:"fields"`
	// Once keeps a call that is polled from showing the form again.
	Once bool `json:"once,omitempty"`
	// Wait is how long, from its start, a call may stay open for the answer.
	Wait time.Duration `json:"wait"`
	// State is set by dispatch, and must come back with the answer.
	State string `json:"state"`
}

// Field takes text, unless it has Choices or is a Toggle. None has a default,
// so that a host which submits a form untouched decides nothing.
type Field struct {
	Name        string   `json:"name"`
	Title       string   `json:"title"`
	Description string   `json:"description,omitempty"`
	Choices     []Choice `json:"choices,omitempty"`
	Toggle      bool     `json:"toggle,omitempty"`
	Required    bool     `json:"required,omitempty"`
}

// Choice is one value that a field offers.
type Choice struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

// Filled holds what a person entered: a string for each field, or a bool for a toggle.
type Filled map[string]any

// Text is the value of a text field or a choice.
func (f Filled) Text(name string) string {
	text, _ := f[name].(string)
	return text
}

// On is the value of a toggle.
func (f Filled) On(name string) bool { return f[name] == true }

// Person is the way from a call to whoever sits at its host.
type Person struct {
	// Local says that the person is at this machine.
	Local bool
	// MayShow, if set, reports whether the form can be shown now.
	MayShow func(Form) bool
	// Answered is the key of the form that this call is an answer to, and
	// Filled is nil if that form was declined. Dispatch has checked that it was asked.
	Answered string
	Filled   Filled
	// WaitUntil, if set, ends the one wait that the rounds of a call share.
	WaitUntil time.Time
}

// Patience is as much of a wait as the call has left.
func (p Person) Patience(wait time.Duration) time.Duration {
	if p.WaitUntil.IsZero() {
		return wait
	}
	return min(wait, time.Until(p.WaitUntil))
}

// Asking is the error with which a handler ends to have a form shown.
type Asking struct{ Form Form }

func (*Asking) Error() string { return "the call needs a person's answer" }

// Ask returns what the person entered, or nil if they declined, entered
// nonsense or cannot be asked. Its error is an [Asking], which the handler
// returns. The call then runs again from its start, so it asks before it acts.
func (p Person) Ask(form Form) (Filled, error) {
	switch {
	case p.Answered != form.Key && p.MayShow != nil && p.MayShow(form):
		return nil, &Asking{form}
	case p.Answered != form.Key || slices.ContainsFunc(form.Fields, p.Filled.misfits):
		return nil, nil
	}
	return p.Filled, nil
}

func (f Filled) misfits(field Field) bool {
	switch value := f[field.Name].(type) {
	case nil:
		return field.Required
	case bool:
		return !field.Toggle
	case string:
		if value == "" {
			return field.Required
		}
		return field.Toggle || field.Choices != nil && !slices.ContainsFunc(field.Choices, func(c Choice) bool { return c.Value == value })
	}
	return true
}
