package desk

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzExecLinesKeepAQuotedWord(f *testing.F) {
	f.Add(`a "b" \ $c`)
	f.Add("é\t'%f'\n")
	quote := strings.NewReplacer(`"`, `\"`, "`", "\\`", `$`, `\$`, `\`, `\\`)
	store := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, word string) {
		splitExec(parseEntry("[Desktop Entry]\n" + word)["Exec"])
		entry := parseEntry("[Desktop Entry]\r\nExec = edit \"" + store.Replace(quote.Replace(word)) + "\" %f\r\n")
		if words, closed := splitExec(entry["Exec"]); utf8.ValidString(word) && (!closed || !slices.Equal(words, []string{"edit", word, "%f"})) {
			t.Fatalf("%q is read as %q", word, words)
		}
	})
}
