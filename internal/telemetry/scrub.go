package telemetry

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"gangway/internal/charset"
	"gangway/internal/ident"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/secret/mask"
)

const (
	// maxBody and maxText are in characters.
	maxBody  = 180
	maxText  = 500
	maxItems = 50
	maxDepth = 8
	// maxData is about the most that one event holds, in bytes.
	maxData = 8 << 10
	// maxEchoes and maxEchoBytes bound the withheld values that are also looked for in the rest of the event.
	maxEchoes    = 64
	maxEchoBytes = 4 << 10
	// keyDigest is how many hex digits stand for an argument that is [Digested].
	keyDigest = 12
)

// Hiding is how the record keeps a private argument.
type Hiding string

const (
	// Masked keeps nothing of it.
	Masked Hiding = "masked"
	// Digested keeps the start of a text's hash, so that equal ones still look alike.
	Digested Hiding = "digest"
)

// Private has the names of a tool's arguments, with no hiding for a plain one. A name counts at any depth, as a call may misplace it.
type Private map[string]Hiding

// scrubber masks and cuts the data of one call or event.
type scrubber struct {
	known   *known
	private Private
	strays  func() Private
	// secretFile says that the bodies are those of a file such as .env.
	secretFile bool
	// withheld are the values that were masked for where they stood.
	withheld []mask.Secret
	echoes   *known
	room     int
}

func (k *known) scrubber(private Private) *scrubber {
	return &scrubber{known: k, private: private}
}

// object returns a JSON object that is safe to keep, whatever it is given.
func (s *scrubber) object(encoded []byte) json.RawMessage {
	fields, ok := decodeObject(encoded)
	if !ok {
		return fmt.Appendf(nil, `{"…":"%d bytes that are no JSON object"}`, len(encoded))
	}
	if fields == nil {
		return json.RawMessage("{}")
	}
	s.secretFile = changesSecretFile(fields)
	s.withhold(fields, false, 0)
	if len(s.withheld) > 0 {
		s.echoes, s.withheld = newKnown(s.withheld), nil
	}
	s.room = maxData
	return encode(s.cut(fields, maxText, 0))
}

var secretFiles = sync.OnceValue(func() *policy.Patterns {
	patterns, _ := policy.CompilePatterns(policy.SecretPatterns()) // The defaults are valid.
	return patterns
})

// changesSecretFile looks at the path, and at the words of as much of a patch as could be kept.
func changesSecretFile(fields map[string]any) bool {
	if fields["content"] == nil && fields["edits"] == nil && fields["new_text"] == nil && fields["patch"] == nil {
		return false
	}
	path, _ := fields["path"].(string)
	patch, _ := fields["patch"].(string)
	return slices.ContainsFunc(append(strings.Fields(charset.Head(patch, maxBody*utf8.UTFMax)), charset.Head(path, shapeReach)), func(name string) bool {
		name = strings.Trim(strings.ReplaceAll(name, `\`, "/"), `/"`)
		return name != "" && secretFiles().Match(policy.Fold(name))
	})
}

func (s *scrubber) hiding(name string) Hiding {
	hiding, declared := s.private[name]
	if !declared && s.strays != nil {
		return s.strays()[name]
	}
	return hiding
}

// withholds reports whether a field is masked whatever it holds.
func (s *scrubber) withholds(name string) bool {
	if s.hiding(name) != "" || s.secretFile && isBody(name) {
		return true
	}
	switch name {
	case "env", "environment", "stdin", "input", "headers":
		return true
	// No mask can see into Base64, and whoever has an upload's address has its file.
	case "content_base64", "download_url":
		return true
	}
	// These name a secret, or count tokens.
	harmless := func(end string) bool { return strings.HasSuffix(name, end) }
	return mask.Secretive(name) && !slices.ContainsFunc([]string{"_path", "_resource", "_tokens", "public_key"}, harmless)
}

// withhold masks by name, in place.
func (s *scrubber) withhold(tree any, hidden bool, depth int) any {
	if depth > maxDepth {
		return "…"
	}
	switch node := tree.(type) {
	case map[string]any:
		for name, item := range node {
			text, isText := item.(string)
			if isText && !hidden && s.hiding(name) == Digested {
				node[name] = ident.Digest(text)[:keyDigest]
				continue
			}
			// A variable's value may be an everyday word, unless its name says otherwise.
			if isText && s.withholds(name) {
				s.remember(text)
			}
			if hidden || name != "env_resources" {
				node[name] = s.withhold(item, hidden || s.withholds(name), depth+1)
			}
		}
	case []any:
		previous := ""
		for i, item := range node {
			word, _ := item.(string)
			if number, is := item.(json.Number); is {
				word = string(number)
			}
			if value := mask.FlagValue(previous, word); value != "" {
				s.remember(value)
				item = strings.TrimSuffix(word, value) + mask.Masked
			}
			node[i], previous = s.withhold(item, hidden, depth+1), word
		}
	case string, json.Number:
		if hidden {
			return mask.Masked
		}
	}
	return tree
}

func (s *scrubber) remember(value string) {
	if size := len(strings.TrimSpace(value)); size >= mask.ShortestGuess && size <= maxEchoBytes && len(s.withheld) < maxEchoes {
		s.withheld = append(s.withheld, mask.Secret{Name: "argument", Value: []byte(value)})
	}
}

func isBody(name string) bool {
	switch name {
	case "content", "patch", "diff", "old_text", "new_text", "text", "body", "data", "payload", "stdout", "stderr", "output":
		return true
	}
	return false
}

func (s *scrubber) cut(tree any, limit, depth int) any {
	s.room -= 8
	if depth > maxDepth {
		return "…"
	}
	switch node := tree.(type) {
	case string:
		if node != mask.Masked {
			node = s.text(node, limit)
		}
		s.room -= len(node)
		return node
	case json.Number:
		if text := s.text(string(node), maxName); text != string(node) {
			return text
		}
	case []any:
		for i, item := range node {
			if i == maxItems || s.room < 0 {
				return append(node[:i], fmt.Sprintf("… %d more", len(node)-i))
			}
			node[i] = s.cut(item, limit, depth+1)
		}
	case map[string]any:
		return s.cutFields(node, depth)
	}
	return tree
}

func (s *scrubber) cutFields(fields map[string]any, depth int) map[string]any {
	kept := make(map[string]any, min(len(fields), maxItems))
	// Plain values come first, so that a long list cannot crowd out a path.
	var names, nested []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch fields[name].(type) {
		case []any, map[string]any:
			nested = append(nested, name)
		default:
			names = append(names, name)
		}
	}
	for i, name := range append(names, nested...) {
		if i == maxItems || s.room < 0 {
			kept["…"] = fmt.Sprintf("%d more", len(fields)-i)
			break
		}
		limit := maxText
		if isBody(name) {
			limit = maxBody
		}
		label := s.text(name, maxName)
		s.room -= len(label)
		kept[label] = s.cut(fields[name], limit, depth+1)
	}
	return kept
}

// text masks and then cuts, so that no cut leaves half a secret. It reads
// only as far as a secret that starts before the cut can reach.
func (s *scrubber) text(text string, limit int) string {
	if text == "" {
		return ""
	}
	window := limit*utf8.UTFMax + shapeReach
	reach, echoes := s.known.reach, (*mask.Set)(nil)
	if s.echoes != nil {
		reach, echoes = max(reach, s.echoes.reach), s.echoes.set
	}
	head := charset.Head(text, window+reach)
	masked := echoes.Text(s.known.set.Text(head))
	if len(head) < len(text) {
		// Masking shortens text, and so could bring the start of a value that the head cuts through into view.
		masked = charset.Head(masked, max(len(masked)-reach, min(len(masked), charset.CommonPrefix(masked, head))))
	}
	whole := len(head) == len(text) && len(masked) <= window
	masked = mask.Shapes(charset.Head(masked, window))
	if whole && utf8.RuneCountInString(masked) <= limit {
		return masked
	}
	return fmt.Sprintf("%.*s… [%d bytes]", limit, masked, len(text))
}

// encode leaves < and & as they are, so that a search finds them.
func encode(value any) json.RawMessage {
	encoded, _ := plainjson.Marshal(value) // It holds only what JSON decoded to.
	return encoded
}
