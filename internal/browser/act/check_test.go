package act

import (
	"fmt"
	"strings"
	"testing"
)

func TestARequestLacksNothingAndHasNothingToIgnore(t *testing.T) {
	button, text := Target{Text: "Go"}, new("x")
	for want, request := range map[string]Request{
		"no action":                     {Action: "evaluate"},
		"click needs a target":          {Action: "click"},
		"click takes no value":          {Action: "click", Field: Field{Target: button, Value: text}},
		"only one of target, point":     {Action: "click", Field: Field{Target: button}, At: &Point{}},
		"from 0 to 1":                   {Action: "click", At: &Point{X: 1.5}},
		"only modifiers":                {Action: "click", Field: Field{Target: button}, Key: "Control+a"},
		"names its element alone":       {Action: "fill", Field: Field{Target: Target{Ref: "e1", Text: "x"}, Value: text}},
		"fill needs values or value":    {Action: "fill", Field: Field{Target: button}},
		"fill takes only one of":        {Action: "fill", Field: Field{Target: button, Value: text, Resource: "r"}},
		"Each field needs a target":     {Action: "fill_form", Fields: []Field{{Value: text}}},
		"type needs a target":           {Action: "type", Field: Field{Resource: "r"}},
		"at most 2000 characters":       {Action: "type", Field: Field{Value: new(strings.Repeat("é", maxTypedRunes+1))}},
		"is not a key":                  {Action: "press", Key: "Tab Entre"},
		"is blank":                      {Action: "hover", Field: Field{Target: Target{Text: " "}}},
		"drag needs to":                 {Action: "drag", Field: Field{Target: button}},
		"only one of target, url":       {Action: "download", Field: Field{Target: button}, URL: "a.test"},
		"dismiss_dialog takes no value": {Action: "dismiss_dialog", Field: Field{Value: text}},
	} {
		if err := request.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", request.Action, err, want)
		}
	}
}

func TestKeysAreStruckAsOnAKeyboard(t *testing.T) {
	show := func(events []keyEvent) string {
		var lines []string
		for _, e := range events {
			lines = append(lines, fmt.Sprintf("%s %s/%s %d %q", e.Type, e.Key, e.Code, e.Modifiers, e.Text))
		}
		return strings.Join(lines, ", ")
	}
	for chord, want := range map[string]string{
		"Enter":   `keyDown Enter/Enter 0 "\r", keyUp Enter/Enter 0 ""`,
		" ":       `keyDown  /Space 0 " ", keyUp  /Space 0 ""`,
		"ctrl+a":  `rawKeyDown Control/ControlLeft 2 "", rawKeyDown a/KeyA 2 "", keyUp a/KeyA 2 "", keyUp Control/ControlLeft 0 ""`,
		"Shift+1": `rawKeyDown Shift/ShiftLeft 8 "", keyDown !/Digit1 8 "!", keyUp !/Digit1 8 "", keyUp Shift/ShiftLeft 0 ""`,
	} {
		chords, err := parseChords(chord)
		if err != nil {
			t.Fatal(err)
		}
		if got := show(chordEvents(chords[0])); got != want {
			t.Errorf("%q gave %s", chord, got)
		}
	}
	// kb gives this accent's number to the down arrow.
	if got := typingEvents("\u0301")[0]; got.Text != "\u0301" || got.Code != "" {
		t.Errorf("a combining accent was typed as %+v", got)
	}
}
