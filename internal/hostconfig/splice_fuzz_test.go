package hostconfig

import (
	"strings"
	"testing"
	"unicode/utf8"

	"gangway/internal/fault"
)

// spliced reads the result back, so an edit that harms another key is a refusal.
func spliced(t *testing.T, host Host, content []byte, want *Entry) ([]byte, bool) {
	f := &file{host: host, path: []string{host.section, "gangway"}, content: content}
	edited, err := f.rewritten(want)
	if err != nil && (fault.From(err).Code != fault.InvalidRequest || fault.From(err).Hint == "") {
		t.Fatalf("an error with no code or hint: %v", err)
	}
	return edited, err == nil
}

func fuzzSplices(f *testing.F, host Host, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, `C:\é "x"`)
	}
	f.Fuzz(func(t *testing.T, text, command string) {
		if !utf8.ValidString(command) || command == "" {
			return
		}
		entry := &Entry{Command: command, Args: []string{"stdio", command}}
		added, ok := spliced(t, host, []byte(text), entry)
		if !ok {
			spliced(t, host, []byte(text), nil)
			return
		}
		if again, ok := spliced(t, host, added, entry); !ok || string(again) != string(added) {
			t.Fatalf("a second edit turns %q into %q", added, again)
		}
		removed, ok := spliced(t, host, added, nil)
		if !ok {
			t.Fatalf("what was added to %q cannot be removed from %q", text, added)
		}
		if strings.Contains(text, "gangway") || strings.ContainsAny(text, "\\\x00") || !utf8.ValidString(text) {
			return
		}
		// Every byte but white space and commas is still there, in order.
		rest := string(removed)
		for _, r := range text {
			var found bool
			if !strings.ContainsRune(whitespace+",", r) && !strings.Contains(text, "null") {
				if _, rest, found = strings.Cut(rest, string(r)); !found {
					t.Fatalf("%q became %q", text, removed)
				}
			}
		}
	})
}

func FuzzJSONEntries(f *testing.F) {
	fuzzSplices(f, Host{format: jsonFormat{}, section: "s"}, "", "// a\r\n{\r\n\t\"s\": {\"a\": {}, /* b */},\r\n}", `{"s":{"gangway":{"args":[],"env":{}},"z":1}}`, "\ufeff{\"s\":null}")
}

func FuzzTOMLEntries(f *testing.F) {
	fuzzSplices(f, Host{format: tomlFormat{}, section: "s"}, "", "a = 1 # b\r\n[s.a]\r\nb = '''\n[x]'''", "s = { a = {}, gangway = { args = [] } }", "[s]\ngangway.command = 'a'\n[s.gangway.env]\n[[t]]")
}
