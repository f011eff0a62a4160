package act

import (
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"

	"gangway/internal/platform/desk"
)

// The bits of the protocol's modifiers field.
const (
	altBit int64 = 1 << iota
	controlBit
	metaBit
	shiftBit
)

// firstNamedKey is where kb starts to use runes as the numbers of keys, though they are letters too.
const firstNamedKey = 0x80

type keyEvent = input.DispatchKeyEventParams

func modifierBit(key desk.Key) int64 {
	return map[desk.Key]int64{desk.Alt: altBit, desk.Control: controlBit, desk.Meta: metaBit, desk.Shift: shiftBit}[key]
}

// parseChords reads chords with spaces between them.
func parseChords(text string) (chords []desk.Chord, err error) {
	words := strings.Fields(text)
	if len(words) == 0 {
		words = []string{text}
	}
	for _, word := range words {
		chord, err := desk.ParseChord(word)
		if err != nil {
			return nil, err
		}
		chords = append(chords, chord)
	}
	return chords, nil
}

// heldBits is the modifiers that a click holds, given as a chord such as Control+Shift.
func heldBits(chords []desk.Chord) (bits int64) {
	for _, chord := range chords {
		for _, key := range append(slices.Clone(chord.Modifiers), chord.Key) {
			bits |= modifierBit(key)
		}
	}
	return bits
}

func namedKey(name desk.Key) kb.Key {
	switch n := int64(name.Function()); {
	case name == desk.Space:
		return *kb.Keys[' ']
	case modifierBit(name) != 0:
		code := map[desk.Key]int64{desk.Shift: 16, desk.Control: 17, desk.Alt: 18, desk.Meta: 91}[name]
		return kb.Key{Key: string(name), Code: string(name) + "Left", Windows: code}
	case n > 0:
		const beforeF1 = 111
		return kb.Key{Key: string(name), Code: string(name), Windows: beforeF1 + n}
	}
	for _, key := range kb.Keys {
		if key.Key == string(name) {
			return *key
		}
	}
	return kb.Key{Key: string(name), Code: string(name)}
}

// charKey is the key for a character on a US keyboard, or one that only types it.
func charKey(char rune) kb.Key {
	if char == '\n' {
		char = '\r'
	}
	if key, known := kb.Keys[char]; known && char < firstNamedKey {
		return *key
	}
	return kb.Key{Key: string(char), Text: string(char)}
}

func shifted(key kb.Key) kb.Key {
	for char := range rune(firstNamedKey) {
		if other := kb.Keys[char]; other != nil && other.Shift && other.Code == key.Code {
			return *other
		}
	}
	return key
}

func stroke(key kb.Key, held int64) (down, up keyEvent) {
	if key.Shift {
		held |= shiftBit
	}
	up = keyEvent{Type: input.DispatchKeyEventTypeKeyUp, Modifiers: held, Key: key.Key, Code: key.Code, WindowsVirtualKeyCode: key.Windows}
	down = up
	down.Type = input.DispatchKeyEventTypeRawKeyDown
	if key.Text != "" && held&^shiftBit == 0 {
		down.Type, down.Text, down.UnmodifiedText = input.DispatchKeyEventTypeKeyDown, key.Text, key.Unmodified
	}
	return down, up
}

// chordEvents presses the modifiers in order, strikes the key, and lets them go in reverse.
func chordEvents(chord desk.Chord) []keyEvent {
	var presses, releases []keyEvent
	var held int64
	for _, modifier := range chord.Modifiers {
		_, up := stroke(namedKey(modifier), held)
		held |= modifierBit(modifier)
		down, _ := stroke(namedKey(modifier), held)
		presses, releases = append(presses, down), append([]keyEvent{up}, releases...)
	}
	key := charKey(chord.Char)
	if chord.Key != "" {
		key = namedKey(chord.Key)
	} else if held&shiftBit != 0 {
		key = shifted(key)
	}
	down, up := stroke(key, held)
	// On macOS the menu bar, which these events never reach, turns such chords into commands.
	if runtime.GOOS == "darwin" && held == metaBit {
		down.Commands = map[rune][]string{'a': {"selectAll"}, 'c': {"copy"}, 'v': {"paste"}, 'x': {"cut"}, 'z': {"undo"}}[unicode.ToLower(chord.Char)]
	}
	return slices.Concat(presses, []keyEvent{down, up}, releases)
}

func typingEvents(text string) (events []keyEvent) {
	for _, char := range strings.ReplaceAll(text, "\r\n", "\n") {
		down, up := stroke(charKey(char), 0)
		events = append(events, down, up)
	}
	return events
}
