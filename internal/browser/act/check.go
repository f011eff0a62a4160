package act

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"gangway/internal/fault"
)

const (
	maxTypedRunes   = 2000
	maxValueBytes   = 1 << 20
	maxTargetBytes  = 4 << 10
	maxChordsLength = 4 << 10
)

// scope is what an action works on, and so what must be able to answer.
type scope int

const (
	onPage scope = iota
	onTab
	onDialog
)

type action struct {
	do    func(*run, context.Context) error
	scope scope
	// needs and takes list arguments. Those joined by | are alternatives.
	needs, takes string
}

var actions = sync.OnceValue(func() map[string]action {
	const value = "value|value_resource"
	return map[string]action{
		"navigate":       {do: (*run).navigate, scope: onTab, needs: "url"},
		"back":           {do: (*run).travel, scope: onTab},
		"forward":        {do: (*run).travel, scope: onTab},
		"reload":         {do: (*run).reload, scope: onTab},
		"click":          {do: (*run).click, needs: "target|point", takes: "button key"},
		"double_click":   {do: (*run).click, needs: "target|point", takes: "button key"},
		"hover":          {do: (*run).hover, needs: "target|point"},
		"scroll":         {do: (*run).scroll, takes: "target|point delta"},
		"drag":           {do: (*run).drag, needs: "target|point to"},
		"focus":          {do: (*run).focus, needs: "target"},
		"press":          {do: (*run).press, needs: "key", takes: "target"},
		"type":           {do: (*run).typeText, needs: value, takes: "target submit"},
		"fill":           {do: (*run).fillForm, needs: "target values|" + value, takes: "submit"},
		"select":         {do: (*run).fillForm, needs: "target values|" + value},
		"check":          {do: (*run).fillForm, needs: "target"},
		"uncheck":        {do: (*run).fillForm, needs: "target"},
		"fill_form":      {do: (*run).fillForm, needs: "fields", takes: "submit"},
		"submit":         {do: (*run).submit, needs: "target"},
		"upload":         {do: (*run).upload, needs: "target paths|value_resource", takes: "value"},
		"download":       {do: (*run).fetch, takes: "target|url"},
		"accept_dialog":  {do: (*run).answer, scope: onDialog, takes: value},
		"dismiss_dialog": {do: (*run).answer, scope: onDialog},
	}
})

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidRequest, "invalid_arguments", format, args...).WithHint("Correct the arguments.")
}

// Check refuses a request that lacks an argument, or has one that would be ignored.
func (r Request) Check() error {
	action, known := actions()[r.Action]
	if !known {
		return invalid("There is no action %.40q.", r.Action).WithCandidates(slices.Sorted(maps.Keys(actions()))...)
	}
	sent := r.sent()
	maps.Copy(sent, map[string]bool{
		"point": r.At != nil, "to": r.Destination.isSet() || r.DropAt != nil, "url": r.URL != "", "key": r.Key != "", "button": r.Button != "",
		"delta": r.DeltaX != 0 || r.DeltaY != 0, "fields": len(r.Fields) > 0, "submit": r.Submit, "paths": len(r.Files) > 0,
	})
	if err := checkArguments(r.Action, sent, action.needs, action.takes); err != nil {
		return err
	}
	for _, field := range r.Fields {
		if err := checkArguments("Each field", field.sent(), actions()["fill"].needs, ""); err != nil {
			return err
		}
	}
	for _, field := range append([]Field{r.Field, {Target: r.Destination}}, r.Fields...) {
		if err := field.check(); err != nil {
			return err
		}
	}
	return r.checkValues()
}

func (r Request) checkValues() error {
	for _, point := range []*Point{r.At, r.DropAt} {
		if point != nil && (min(point.X, point.Y) < 0 || max(point.X, point.Y) > 1) {
			return invalid("A point runs from 0 to 1 on each axis.")
		}
	}
	switch {
	case r.Action == "type" && !r.isSet() && (r.Resource != "" || r.Submit):
		return invalid("With value_resource or submit, type needs a target.")
	case r.Action == "type" && r.Value != nil && utf8.RuneCountInString(*r.Value) > maxTypedRunes:
		return tooLongToType()
	case r.Action == "upload" && r.Value != nil && r.Resource == "":
		return invalid("upload takes value only as the file name of a value_resource.")
	case r.Button != "" && buttonBit(r.Button) == 0:
		return invalid("button is left, right or middle.")
	case len(r.Key) > maxChordsLength:
		return invalid("key is longer than %d KiB.", maxChordsLength>>10)
	case r.Key != "":
		chords, err := parseChords(r.Key)
		if err == nil && r.Action != "press" && (len(chords) > 1 || modifierBit(chords[0].Key) == 0) {
			return invalid("For a click, key holds only modifiers, as in Control+Shift.")
		}
		return err
	case r.URL != "":
		_, err := Address(r.URL)
		return err
	}
	return nil
}

func tooLongToType() error {
	return fault.New(fault.LimitExceeded, "value_limit", "type takes at most %d characters.", maxTypedRunes).WithHint("Use fill.")
}

func checkArguments(what string, sent map[string]bool, needs, takes string) error {
	required := strings.Fields(needs)
	for i, group := range append(required, strings.Fields(takes)...) {
		count := 0
		for name := range strings.SplitSeq(group, "|") {
			if sent[name] {
				count++
			}
			delete(sent, name)
		}
		// Points are for computer_act, whose callers have their own words for them.
		shown := strings.NewReplacer("|point", "", "|", " or ", "target", "a target (ref, text, label, role, placeholder or css)").Replace(group)
		switch {
		case count > 1:
			return invalid("%s takes only one of %s.", what, strings.ReplaceAll(group, "|", ", "))
		case count == 0 && i < len(required):
			return invalid("%s needs %s.", what, shown)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sent)) {
		if sent[name] {
			return invalid("%s takes no %s.", what, name)
		}
	}
	return nil
}

func (f Field) sent() map[string]bool {
	return map[string]bool{"target": f.isSet(), "value": f.Value != nil, "values": f.Values != nil, "value_resource": f.Resource != ""}
}

func (f Field) check() error {
	if f.Value != nil && len(*f.Value) > maxValueBytes {
		return fault.New(fault.LimitExceeded, "value_limit", "A value takes at most %d MiB.", maxValueBytes>>20).WithHint("Upload it as a file.")
	}
	return f.Target.check()
}

func (t Target) words() string { return t.CSS + t.Text + t.Role + t.Label + t.Placeholder }

func (t Target) isSet() bool { return t.Ref+t.words() != "" }

func (t Target) check() error {
	switch {
	case t.Ref != "" && (t.words() != "" || t.Index != nil):
		return invalid("A ref names its element alone.").WithHint("Drop the other parts of the target. What to enter goes in value.")
	case t.Index != nil && (!t.isSet() || *t.Index < 0):
		return invalid("index counts the matches of a target, from 0.")
	case len(t.words()) > maxTargetBytes:
		return invalid("The target is longer than %d KiB.", maxTargetBytes>>10)
	}
	for _, part := range []string{t.Text, t.Label, t.Placeholder} {
		if part != "" && strings.TrimSpace(part) == "" {
			return invalid("The target's text is blank.")
		}
	}
	return nil
}
