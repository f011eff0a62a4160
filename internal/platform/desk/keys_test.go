package desk

import (
	"reflect"
	"testing"
)

func TestParseChord(t *testing.T) {
	for text, want := range map[string]Chord{
		"return":         {Key: Enter},
		"page_down":      {Key: PageDown},
		"f12":            {Key: "F12"},
		"F":              {Char: 'F'},
		"+":              {Char: '+'},
		"_":              {Char: '_'},
		"你":              {Char: '你'},
		"Shift":          {Key: Shift},
		"Control++":      {Modifiers: []Key{Control}, Char: '+'},
		"ctrl+shift+T":   {Modifiers: []Key{Control, Shift}, Char: 't'},
		"cmd+super+left": {Modifiers: []Key{Meta}, Key: ArrowLeft},
	} {
		if got, err := ParseChord(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "ab", "F25", "F01", "Control+", "a+b", "Enter+a", "++", "\x1b", "\xff"} {
		if got, err := ParseChord(text); err == nil {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}
