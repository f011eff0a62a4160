package secret

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/secret/mask"
)

const (
	// MaxBytes bounds a resource, and all that one job uses: masking takes memory in proportion.
	MaxBytes = 128 << 10
	// minBytes keeps a mask from matching all over ordinary output.
	minBytes = 4
)

// Value is what a resource holds. Printing one shows only its name.
type Value struct {
	Name    string
	content []byte
	binary  bool
}

// Format keeps the content out of every log and error.
func (v Value) Format(out fmt.State, _ rune) { fmt.Fprintf(out, "resource %s", v.Name) }

// Bytes is the value for a file or a standard input.
func (v Value) Bytes() []byte { return v.content }

// Text is the value for a variable or a form field. Unless it is binary, that is without its last line end.
func (v Value) Text() (string, error) {
	switch text := string(v.content); {
	case !v.binary:
		return strings.TrimSuffix(text, "\n"), nil
	case isText(text):
		return text, nil
	}
	return "", fault.New(fault.InvalidRequest, "resource_not_text", "Resource %q is not text, so it cannot be a variable.", v.Name).
		WithHint("Take it as standard input or as a file.")
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// tidy makes text the same however an editor saved it: UTF-8 with no mark, LF, and no blank lines at the end.
func tidy(name string, content []byte) ([]byte, error) {
	text, err := charset.Of(content).Decode(content)
	if err != nil || !isText(text) {
		return nil, fault.New(fault.InvalidRequest, "resource_not_text", "The value of %q is neither UTF-8 nor UTF-16 with a byte order mark.", name).
			WithHint("Save it as UTF-8, or add it with --binary to keep its exact bytes.")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	body := strings.TrimRight(text, " \t\n")
	padding, _, ended := strings.Cut(text[len(body):], "\n")
	text = body + padding
	several := strings.Contains(strings.TrimSpace(text), "\n")
	if !several && body != "" && text != strings.Trim(text, " \t\n") {
		return nil, fault.New(fault.InvalidRequest, "resource_padded", "The value of %q begins or ends with white space.", name).
			WithHint("Remove it, or if it belongs there, add the value with --binary and no line end.")
	}
	// OpenSSH refuses a key whose last line is open. One line stays as it is, as some programs read it byte for byte.
	if ended || several {
		text += "\n"
	}
	return []byte(text), nil
}

func newValue(name string, content []byte, binary bool) (_ Value, err error) {
	if !binary {
		if content, err = tidy(name, content); err != nil {
			return Value{}, err
		}
	}
	if len(bytes.TrimSpace(content)) < minBytes {
		return Value{}, fault.New(fault.InvalidRequest, "resource_too_short", "The value of %q is empty or under %d bytes, too short to mask.", name, minBytes).
			WithHint("Check that the file or the pipe holds the value.")
	}
	return Value{Name: name, content: content, binary: binary}, nil
}

// Read returns a value, if its grant admits the authority and its file is as it was pinned.
func (s Store) Read(name string, authority policy.Authority) (Value, error) {
	x, err := s.load()
	if err != nil {
		return Value{}, err
	}
	r, err := x.record(name)
	if usable := x.usable(authority); fault.Is(err, fault.NotFound) && len(usable) > 0 {
		return Value{}, fault.From(err).WithHint("The nearest that you may use is %s.", fault.Nearest(name, usable)).WithCandidates(usable...)
	}
	switch {
	case err != nil:
		return Value{}, err
	case !r.Grant.Admits(authority):
		return Value{}, fault.New(fault.PolicyDenied, "resource_not_granted", "Resource %q is not granted to the %s profile in this workspace.", name, authority.Profile).
			WithHint("Do without it, or ask the owner to grant it with `gangway resource grant`.")
	}
	return s.value(name, r)
}

func (x index) usable(authority policy.Authority) (names []string) {
	const mostCandidates = 50
	for _, name := range x.names() {
		if r, err := x.record(name); err == nil && r.Grant.Admits(authority) && len(names) < mostCandidates {
			names = append(names, name)
		}
	}
	return names
}

func (s Store) value(name string, r record) (Value, error) {
	content, err := s.content(name, r)
	if err != nil {
		return Value{}, err
	}
	if r.digest(content) != r.Pin {
		return Value{}, fault.New(fault.IntegrityError, "resource_changed", "The file of resource %q has changed since it was pinned.", name).
			WithHint("Ask the owner to look at it, and to run `gangway resource pin %s` if the change is theirs.", name)
	}
	return newValue(name, content, r.Binary)
}

func (s Store) content(name string, r record) ([]byte, error) {
	return readPrivate(s.path(r), fmt.Sprintf("The file of resource %q", name), MaxBytes)
}

func (s Store) path(r record) string {
	if r.File != "" {
		return r.File
	}
	return filepath.Join(s.dir(), r.Kept)
}

// Secrets returns every value that can be read, whatever its grant, for masking alone.
// It takes a file that has changed since it was pinned too, since that is no less secret.
func (s Store) Secrets() (secrets []mask.Secret) {
	x, _ := s.load() // Nothing can have been given a value that cannot be read.
	for _, name := range x.names() {
		r, err := x.record(name)
		if err != nil {
			continue
		}
		content, _ := s.content(name, r)
		if value, err := newValue(name, content, r.Binary); err == nil {
			secrets = append(secrets, mask.Secret{Name: name, Value: value.content})
		}
	}
	return secrets
}

// Stamp changes when a resource is added, pinned or removed. It costs one look at the disk.
func (s Store) Stamp() string {
	info, err := os.Lstat(filepath.Join(s.stateDir, "resources", indexName))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}
