package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gangway/internal/charset"
	"gangway/internal/confine"
	"gangway/internal/plainjson"
	"gangway/internal/secret/mask"
	"gangway/internal/workspace"
)

const (
	// shortestSecret keeps settings such as "1" or "true" from being masked everywhere.
	shortestSecret = 8
	// shortestToken tells a token in a login file from its other fields.
	shortestToken = 20
	maxLoginBytes = 256 << 10
)

const outsideMark = "<outside-workdir>"

// Scrubber makes a worker's or a check's words fit to store and to show.
type Scrubber struct {
	places []place

	mu      sync.Mutex
	secrets []mask.Secret
	// set is nil if there are none.
	set *mask.Set
}

// place is a folder of the host, and what stands for it alone and before a name.
type place struct{ dir, alone, before string }

// NewScrubber makes paths in dir relative, and hides where the other folders are.
func NewScrubber(dir string, others []string, secrets ...mask.Secret) *Scrubber {
	s := &Scrubber{}
	s.add(secrets)
	for i, dir := range append([]string{dir}, others...) {
		p := place{alone: outsideMark, before: outsideMark + "/"}
		if i == 0 {
			p = place{alone: "<workdir>"}
		}
		if filepath.IsAbs(dir) && filepath.Dir(dir) != dir {
			for _, p.dir = range slices.Compact([]string{dir, filepath.ToSlash(dir), workspace.RealPath(dir)}) {
				s.places = append(s.places, p)
			}
		}
	}
	slices.SortStableFunc(s.places, func(a, b place) int { return cmp.Compare(len(b.dir), len(a.dir)) })
	return s
}

func (s *Scrubber) add(secrets []mask.Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := len(s.secrets)
	for _, secret := range secrets {
		if !slices.ContainsFunc(s.secrets, func(other mask.Secret) bool { return bytes.Equal(other.Value, secret.Value) }) {
			s.secrets = append(s.secrets, secret)
		}
	}
	if len(s.secrets) > known {
		s.set = mask.NewSet(s.secrets...)
	}
}

// Mask hides the secrets alone.
func (s *Scrubber) Mask(text string) string {
	s.mu.Lock()
	set := s.set
	s.mu.Unlock()
	if set == nil || len(text) < shortestSecret {
		return text
	}
	var masked strings.Builder
	filter := set.Writer(&masked)
	_, _ = io.WriteString(filter, text) // A builder takes everything.
	_ = filter.Close()
	return masked.String()
}

// Text hides secrets and host paths.
func (s *Scrubber) Text(text string) string {
	text = s.Mask(text)
	for _, p := range s.places {
		text = p.replace(text)
	}
	return text
}

// replace leaves alone a longer name that only holds the folder's, as /srv/rootfs holds /root.
func (p place) replace(text string) string {
	var out strings.Builder
	done := 0
	for from := 0; ; {
		at := strings.Index(text[from:], p.dir)
		if at < 0 {
			break
		}
		at += from
		from = at + len(p.dir)
		rest := text[from:]
		if at > 0 && inName(text[at-1]) || rest != "" && inName(rest[0]) || len(rest) > 1 && rest[0] == '.' && inName(rest[1]) {
			continue
		}
		out.WriteString(text[done:at])
		if len(rest) > 1 && os.IsPathSeparator(rest[0]) && rest[1] > ' ' {
			out.WriteString(p.before)
			from++
		} else {
			out.WriteString(p.alone)
		}
		done = from
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func inName(b byte) bool {
	return b == '-' || b == '_' || b >= '0' && b <= '9' || b|' ' >= 'a' && b|' ' <= 'z' || b >= 0x80
}

// scrubbed is a value with every text in it scrubbed, and cut so that its JSON takes at most room bytes.
func scrubbed[T any](s *Scrubber, value T, room int) (clean T, cut bool) {
	tree := treeOf(value)
	tree = rewrite(tree, s.Text, room)
	encoded, _ := plainjson.Marshal(tree) // It came from JSON.
	for limit := room; len(encoded) > room && limit > 0; limit /= 2 {
		shorten := func(text string) string {
			if longest := max(limit, shortestCut); len(text) > longest {
				return charset.Head(text, longest) + "…"
			}
			return text
		}
		tree, cut = rewrite(tree, shorten, limit/bytesPerItem), true
		encoded, _ = plainjson.Marshal(tree)
	}
	_ = json.Unmarshal(encoded, &clean) // It has the shape that it had.
	return clean, cut
}

const (
	// shortestCut leaves ids and states whole.
	shortestCut = 64
	// bytesPerItem makes lists shrink in step with texts.
	bytesPerItem = 8
)

func treeOf(value any) (tree any) {
	encoded, _ := json.Marshal(value) // What cannot be encoded has no text to show.
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

// rewrite edits a decoded JSON value in place. Lists keep their first items, and so do objects with more than a record has.
func rewrite(tree any, edit func(string) string, items int) any {
	switch node := tree.(type) {
	case string:
		return edit(node)
	case []any:
		node = node[:min(len(node), items)]
		for i := range node {
			node[i] = rewrite(node[i], edit, items)
		}
		return node
	case map[string]any:
		edited := map[string]any{}
		for key, value := range node {
			if len(edited) < max(items, mostFields) {
				edited[edit(key)] = rewrite(value, edit, items)
			}
		}
		return edited
	}
	return tree
}

const mostFields = 32

// secretsOf are the values of an agent's variables, and the tokens in its login files.
func secretsOf(env, logins []string) (secrets []mask.Secret) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); len(strings.TrimSpace(value)) >= shortestSecret && !isSetting(name, value) {
			secrets = append(secrets, mask.Secret{Name: name, Value: []byte(value)})
		}
	}
	for _, path := range logins {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxLoginBytes {
			continue
		}
		content, _ := os.ReadFile(path) // The agent will say that it cannot log in.
		for _, token := range tokensIn(content) {
			secrets = append(secrets, mask.Secret{Name: "login", Value: []byte(token)})
		}
	}
	return secrets
}

// isSetting picks the variables whose values a report may well hold for other reasons.
func isSetting(name, value string) bool {
	if secretive(name) {
		return false
	}
	return filepath.IsAbs(value) || slices.ContainsFunc([]string{"MODEL", "REGION", "LOCATION"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

func secretive(name string) bool {
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL"}, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
}

// SecretsIn picks what to mask from a whole environment: the owner may pass on tokens, and a proxy may hold a password.
func SecretsIn(env []string) []mask.Secret {
	return secretsOf(slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !confine.HoldsLogin(value) && !secretive(name)
	}), nil)
}

// tokensIn takes the long words of a file that have a digit and are no plain path or address.
func tokensIn(content []byte) []string {
	words := strings.FieldsFunc(string(content), func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"',=`, r) })
	return slices.DeleteFunc(words, func(word string) bool {
		return len(word) < shortestToken || !strings.ContainsAny(word, "0123456789") || filepath.IsAbs(word) || strings.Contains(word, "://")
	})
}
