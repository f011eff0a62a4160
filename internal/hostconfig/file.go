package hostconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/ident"
)

// maxFileBytes is generous because Claude Code keeps its history in the same file.
const maxFileBytes = 64 << 20

// table is a decoded JSON object or TOML table.
type table = map[string]any

// format edits the text of a file in place. A path is the keys that lead to an entry.
type format interface {
	decode(text string, path []string) (table, error)
	// set gives a key of the entry a string or a list of strings, making the entry if need be.
	set(text string, path []string, key string, value any) (string, error)
	remove(text string, path []string) (string, error)
}

// file is a host's file as it was read, seen from one entry.
type file struct {
	host    Host
	path    []string
	found   bool
	content []byte
	text    string
	decoded table
}

func readFile(host Host, name string) (*file, error) {
	f := &file{host: host, path: []string{host.section, name}}
	info, err := os.Stat(host.File)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return nil, fileError(err, host.File)
	case !info.Mode().IsRegular():
		return nil, f.malformed(errors.New("it is not a regular file"))
	case info.Size() > maxFileBytes:
		return nil, fault.New(fault.LimitExceeded, "file_limit", "%s is larger than 64 MiB.", host.File).WithHint(byHand)
	}
	if f.content, err = os.ReadFile(host.File); err != nil {
		return nil, fileError(err, host.File)
	}
	f.found = true
	return f, nil
}

const byHand = "Edit it by hand: gangway setup --print shows the entry."

func fileError(err error, path string) *fault.Error {
	coded := fault.FromOS(err, path)
	if coded.Code == fault.LimitExceeded {
		return coded.WithHint("Free some space, and run the command again.")
	}
	return coded.WithHint("Check the file, its folder and their permissions. %s", byHand)
}

func (f *file) malformed(cause error) error {
	return fault.New(fault.InvalidRequest, "malformed_host_config", "%s cannot be read: %v.", f.host.File, cause).
		WithHint("Correct the file, and run the command again. Nothing was changed.")
}

// digest is empty for a file that does not exist.
func (f *file) digest() string {
	if !f.found {
		return ""
	}
	return ident.Digest(f.content)
}

// entry parses the file, and returns the entry and the user's keys in it, or nil.
func (f *file) entry() (entry *Entry, extras []string, err error) {
	stored := charset.Of(f.content)
	if f.text, err = stored.Decode(f.content); err != nil {
		return nil, nil, f.malformed(err)
	}
	if again, err := stored.Encode(f.text); err != nil || !bytes.Equal(again, f.content) {
		return nil, nil, f.malformed(fmt.Errorf("it is not valid %s", stored.Name))
	}
	// Other foreign bytes pass through an edit unharmed.
	if line, problem := charset.Fault(strings.ToValidUTF8(f.text, "?")); line > 0 {
		return nil, nil, f.malformed(fmt.Errorf("line %d: %s", line, problem))
	}
	if f.decoded, err = f.host.format.decode(f.text, f.path); err != nil {
		return nil, nil, f.malformed(err)
	}
	if entry, extras, err = entryIn(f.decoded, f.path); err != nil {
		return nil, nil, f.malformed(err)
	}
	return entry, extras, nil
}

func entryIn(keys table, path []string) (*Entry, []string, error) {
	for depth, key := range path {
		inner, ok := keys[key].(table)
		if !ok && keys[key] != nil {
			return nil, nil, fmt.Errorf("%s must hold named keys, and holds a list or a single value", strings.Join(path[:depth+1], "."))
		}
		keys = inner
	}
	if keys == nil {
		return nil, nil, nil
	}
	entry := &Entry{}
	entry.Type, _ = keys["type"].(string)
	entry.Command, _ = keys["command"].(string)
	args, _ := keys["args"].([]any)
	for _, arg := range args {
		entry.Args = append(entry.Args, fmt.Sprint(arg))
	}
	return entry, slices.DeleteFunc(slices.Sorted(maps.Keys(keys)), ownKey), nil
}

func ownKey(key string) bool { return key == "type" || key == "command" || key == "args" }

// rewritten is the file with its entry changed to want, or removed if that is nil.
func (f *file) rewritten(want *Entry) ([]byte, error) {
	current, _, err := f.entry()
	if err != nil {
		return nil, err
	}
	text, err := f.host.edit(f.text, f.path, current, want)
	if err != nil || !f.changesOnlyEntry(text, want) {
		return nil, fault.New(fault.InvalidRequest, "unsupported_layout", "%s is laid out in a way that Gangway cannot edit safely.", f.host.File).WithHint(byHand)
	}
	return charset.Of(f.content).Encode(text)
}

func (h Host) edit(text string, path []string, current, want *Entry) (_ string, err error) {
	if want == nil {
		return h.format.remove(text, path)
	}
	if current == nil {
		current = &Entry{}
	}
	set := func(differs bool, key string, value any) {
		if differs && err == nil {
			text, err = h.format.set(text, path, key, value)
		}
	}
	set(current.Type != want.Type, "type", want.Type)
	set(current.Command != want.Command, "command", want.Command)
	set(!slices.Equal(current.Args, want.Args), "args", want.Args)
	return text, err
}

// changesOnlyEntry reads an edit back before anything is written.
func (f *file) changesOnlyEntry(text string, want *Entry) bool {
	edited, err := f.host.format.decode(text, f.path)
	if err != nil {
		return false
	}
	got, _, err := entryIn(edited, f.path)
	// Printing sorts the keys, and unlike DeepEqual takes TOML's nan for itself.
	return err == nil && got.equal(want) && fmt.Sprint(f.others(edited, want == nil)) == fmt.Sprint(f.others(f.decoded, want == nil))
}

// others is all that an edit must leave as it was.
func (f *file) others(document table, removing bool) []table {
	section, _ := document[f.path[0]].(table)
	entry, _ := section[f.path[1]].(table)
	document, section, entry = maps.Clone(document), maps.Clone(section), maps.Clone(entry)
	delete(document, f.path[0])
	delete(section, f.path[1])
	maps.DeleteFunc(entry, func(key string, _ any) bool { return removing || ownKey(key) })
	return []table{document, section, entry}
}

// Snippet is a file of the host's format that holds only this entry.
func (h Host) Snippet(name string, entry *Entry) (string, error) {
	if entry == nil {
		return "", nil
	}
	return h.edit("", []string{h.section, name}, nil, entry)
}
