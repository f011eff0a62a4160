package charset

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTextSurvivesEveryCharset(f *testing.F) {
	f.Add("é\r\n😀\r\n", "a\nb", uint8(3))
	f.Add("\xe9\n", "\ufeffx", uint8(0))
	f.Fuzz(func(t *testing.T, old, added string, limit uint8) {
		for _, c := range marked {
			if c.Name != "utf-8-bom" && (!utf8.ValidString(old) || !utf8.ValidString(added)) {
				continue
			}
			file, _ := c.Encode(old)
			if text, err := Of(file).Decode(file); err != nil || text != old {
				t.Fatalf("%s turns %q into %q: %v", c.Name, old, text, err)
			}
			more, _, err := Fit(added, file, true)
			text, _ := c.Decode(append(file, more...))
			plain := strings.NewReplacer("\r", "").Replace
			if want := old + strings.TrimPrefix(added, "\ufeff"); err != nil || !strings.HasPrefix(text, old) || plain(text) != plain(want) {
				t.Fatalf("%s: %q and %q give %q: %v", c.Name, old, added, text, err)
			}
		}
		head := Head(old, int(limit))
		if len(head) > int(limit) || utf8.ValidString(old) && (!utf8.ValidString(head) || len(head)+utf8.UTFMax <= min(len(old), int(limit))) {
			t.Fatalf("%d bytes of %q are %q", limit, old, head)
		}
	})
}
