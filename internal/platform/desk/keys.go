package desk

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gangway/internal/fault"
)

// Key is a key that has a name rather than a character. The names are the web's.
type Key string

// The named keys, besides F1 to F24.
const (
	Enter       Key = "Enter"
	Tab         Key = "Tab"
	Escape      Key = "Escape"
	Space       Key = "Space"
	Backspace   Key = "Backspace"
	Delete      Key = "Delete"
	Insert      Key = "Insert"
	Home        Key = "Home"
	End         Key = "End"
	PageUp      Key = "PageUp"
	PageDown    Key = "PageDown"
	ArrowLeft   Key = "ArrowLeft"
	ArrowRight  Key = "ArrowRight"
	ArrowUp     Key = "ArrowUp"
	ArrowDown   Key = "ArrowDown"
	CapsLock    Key = "CapsLock"
	PrintScreen Key = "PrintScreen"
	ContextMenu Key = "ContextMenu"

	Control Key = "Control"
	Alt     Key = "Alt"
	Shift   Key = "Shift"
	// Meta is Command, Super or the Windows key.
	Meta Key = "Meta"
)

const functionKeys = 24

var (
	modifiers = []Key{Control, Alt, Shift, Meta}
	namedKeys = []Key{
		Enter, Tab, Escape, Space, Backspace, Delete, Insert, Home, End, PageUp, PageDown,
		ArrowLeft, ArrowRight, ArrowUp, ArrowDown, CapsLock, PrintScreen, ContextMenu, Control, Alt, Shift, Meta,
	}
)

// Function returns n for the key Fn, and otherwise 0.
func (k Key) Function() int {
	digits, isFunction := strings.CutPrefix(string(k), "F")
	n, err := strconv.Atoi(digits)
	if !isFunction || err != nil || n < 1 || n > functionKeys || digits != strconv.Itoa(n) {
		return 0
	}
	return n
}

// Chord is one key pressed while modifiers are held.
type Chord struct {
	// Modifiers are among Control, Alt, Shift and Meta, each at most once.
	Modifiers []Key
	// Either Key or Char is set. Key may itself be a modifier.
	Key Key
	// Char may need Shift on the user's layout, which the back end then adds.
	// With modifiers, a letter is in lower case.
	Char rune
}

// ParseChord reads a chord such as "Enter", "ctrl+shift+t" or "Control++".
func ParseChord(text string) (Chord, error) {
	var chord Chord
	rest := text
	for len(rest) > 1 {
		name, after, found := strings.Cut(rest, "+")
		if !found {
			break
		}
		modifier := keyNamed(name)
		if !slices.Contains(modifiers, modifier) {
			return Chord{}, unknownKey(text)
		}
		if !slices.Contains(chord.Modifiers, modifier) {
			chord.Modifiers = append(chord.Modifiers, modifier)
		}
		rest = after
	}
	if chord.Key = keyNamed(rest); chord.Key != "" {
		return chord, nil
	}
	char, size := utf8.DecodeRuneInString(rest)
	if size != len(rest) || char == utf8.RuneError || !unicode.IsPrint(char) {
		return Chord{}, unknownKey(text)
	}
	if chord.Char = char; len(chord.Modifiers) > 0 {
		chord.Char = unicode.ToLower(char)
	}
	return chord, nil
}

func keyNamed(name string) Key {
	switch name = strings.ToLower(strings.ReplaceAll(name, "_", "")); name {
	case "ctrl":
		return Control
	case "option":
		return Alt
	case "cmd", "command", "super", "win":
		return Meta
	case "return":
		return Enter
	case "esc":
		return Escape
	case "del":
		return Delete
	case " ":
		return Space
	case "left", "right", "up", "down":
		name = "arrow" + name
	}
	if function := Key(strings.ToUpper(name)); function.Function() > 0 {
		return function
	}
	for _, key := range namedKeys {
		if strings.EqualFold(name, string(key)) {
			return key
		}
	}
	return ""
}

func unknownKey(text string) error {
	return fault.New(fault.InvalidRequest, "unknown_key", "%.40q is not a key.", text).
		WithHint("Give one character, F1 to F24 or one of %v, after any modifiers, as in Control+s.", namedKeys)
}
