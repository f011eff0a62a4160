// Package mask takes secret values out of a stream of output. It guards against
// accidents: a command that wants to can always encode a value some other way.
package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"net/url"

	"gangway/internal/plainjson"
)

const (
	// shortestLine keeps the braces and keywords of a multi-line value in sight.
	shortestLine = 8
	// longestEscaped covers passwords and tokens. Longer values are caught line by line.
	longestEscaped = 1 << 10
)

// Secret is a value to mask, and the name that stands in its place.
type Secret struct {
	Name  string
	Value []byte
}

// Set holds every form of some secrets. Any number of writers may share it.
type Set struct {
	markers  [][]byte
	matchers [2]*matcher
}

// NewSet takes time and memory in proportion to the values.
func NewSet(secrets ...Secret) *Set {
	set := &Set{}
	var plain, encoded []pattern
	for i, secret := range secrets {
		set.markers = append(set.markers, []byte("[resource:"+secret.Name+"]"))
		for _, form := range plainForms(secret.Value) {
			plain = append(plain, pattern{form, i})
		}
		for _, form := range encodedForms(secret.Value) {
			encoded = append(encoded, pattern{form, i})
		}
	}
	// A terminal puts CR before each LF. Encoders wrap, indent and group, and Base64 has two alphabets.
	set.matchers = [2]*matcher{newMatcher(plain, newAlphabet("\r", "")), newMatcher(encoded, newAlphabet("\r\n\t ", "-+_/"))}
	return set
}

func plainForms(value []byte) [][]byte {
	core := bytes.TrimSpace(value)
	forms := [][]byte{core}
	if len(core) <= longestEscaped {
		quoted, _ := plainjson.Marshal(string(core)) // Any string can be encoded.
		forms = append(forms, quoted[1:len(quoted)-1], []byte(url.QueryEscape(string(core))))
	}
	// Logs prefix, indent and pick lines. PEM's armour is the same for every key.
	for line := range bytes.Lines(core) {
		if line = bytes.TrimSpace(line); len(line) >= shortestLine && len(line) < len(core) && !bytes.HasPrefix(line, []byte("-----")) {
			forms = append(forms, line)
		}
	}
	return forms
}

func encodedForms(value []byte) (forms [][]byte) {
	core := bytes.TrimSpace(value)
	// Inside longer data, only the characters that take no bit from a neighbour are known.
	for before := range 3 {
		text := base64.RawStdEncoding.AppendEncode(nil, append(make([]byte, before), core...))
		forms = append(forms, text[(before*8+5)/6:(before+len(core))*8/6])
	}
	for _, whole := range [][]byte{core, append(bytes.Clone(core), '\n'), value} {
		digits := hex.AppendEncode(nil, whole)
		forms = append(forms, digits, bytes.ToUpper(digits), base64.StdEncoding.AppendEncode(nil, whole), base64.RawStdEncoding.AppendEncode(nil, whole))
	}
	return forms
}
