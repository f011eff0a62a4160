package desk

import "testing"

func FuzzAChordIsOneKey(f *testing.F) {
	for _, seed := range []string{"Enter", "ctrl+shift+T", "Control++", "é", "+a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if chord, err := ParseChord(text); err == nil && ((chord.Key == "") == (chord.Char == 0) || len(chord.Modifiers) > len(modifiers)) {
			t.Fatalf("%q is read as %+v", text, chord)
		}
	})
}
