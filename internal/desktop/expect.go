package desktop

import (
	"strconv"
	"strings"

	"gangway/internal/platform/desk"
)

// Expect is what should hold after an action. All that is set must.
type Expect struct {
	Text        string  `json:"text" doc:"Is shown" record:"masked"`
	TextGone    string  `json:"text_gone"`
	Value       *string `json:"value" doc:"Of the target" record:"masked"`
	Checked     *bool   `json:"checked" doc:"The target"`
	URLContains string  `json:"url_contains"`
}

func (e Expect) check(target desk.Element) error {
	if target.Password && e.Value != nil {
		return invalid("password_field", "Expect text instead.", "A password's value is never read.")
	}
	return nil
}

// ownEffect returns what tells from the target that an action did its own job.
// It is nil if nothing does, or if the caller has said what to expect.
func (a Action) ownEffect(before desk.Element, text string) func(now desk.Element) bool {
	switch {
	case a.Expect != Expect{} || a.Target.Ref == "" || a.entersText() && before.Password:
		return nil
	case a.Name == "focus":
		return func(now desk.Element) bool { return now.Focused }
	case a.Name == "check" || a.Name == "uncheck":
		return func(now desk.Element) bool { return now.Checked == (a.Name == "check") }
	case a.Name == "fill":
		return func(now desk.Element) bool { return sameValue(now, text) }
	// Enter and Tab may send the text off or move on, so the field need not keep it.
	case a.Name == "type" && !strings.ContainsAny(text, "\n\t"):
		return func(now desk.Element) bool { return now.Value != before.Value && strings.Contains(now.Value, text) }
	}
	return nil
}

func (e Expect) needsTarget(effect func(desk.Element) bool) bool {
	return effect != nil || e.Value != nil || e.Checked != nil
}

func (e Expect) holdsFor(target desk.Element, effect func(desk.Element) bool) bool {
	return (effect == nil || effect(target)) && (e.Value == nil || sameValue(target, *e.Value)) && (e.Checked == nil || target.Checked == *e.Checked)
}

func sameValue(element desk.Element, want string) bool {
	if element.Value == want {
		return true
	}
	got, gotErr := strconv.ParseFloat(element.Value, 64)
	number, wantErr := strconv.ParseFloat(want, 64)
	return element.Role != "textbox" && gotErr == nil && wantErr == nil && got == number
}

func (o *Outcome) judge(held bool) {
	if o.Effect = NotObserved; held {
		o.Effect = Confirmed
	}
}
