package config

import (
	"strings"
	"testing"

	"gangway/internal/fault"
)

func FuzzARefusalNamesTheFile(f *testing.F) {
	for _, seed := range []string{"profile = 'edit'\r\n[workspaces.a]\r\npath = 'C:\\a'\r\ndeny = ['*.x']", "plugins = { a = { url = 'http://a.invalid', headers.b = 'c' } }", "[[commands.a]]\nargv = [“x”]", "[serve]\nlisten = ':1'\n[oauth]\n[sandbox]\n[agents]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc := emptyDocument("/c/config.toml")
		err := doc.decode(strings.NewReader(text), &doc.File)
		if err == nil {
			err = doc.checkValues()
		}
		if err != nil && (!strings.HasPrefix(fault.From(err).Message, doc.path) || fault.From(err).Hint == "") {
			t.Fatalf("%q: %v", text, err)
		}
		for _, key := range doc.keys {
			if key.line > strings.Count(text, "\n")+1 {
				t.Fatalf("%q has %q on line %d", text, key.parts, key.line)
			}
		}
	})
}
