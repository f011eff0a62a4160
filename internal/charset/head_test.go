package charset

import "testing"

func TestCutsSplitNoCharacter(t *testing.T) {
	for _, c := range []struct {
		text             string
		limit            int
		head, clip, tail string
	}{
		{"", 0, "", "", ""},
		{"a😀b", 9, "a😀b", "a😀b", "a😀b"},
		{"a😀b", 6, "a😀b", "a😀b", "a😀b"},
		{"a😀b", 5, "a😀", "a😀…", "😀b"},
		{"a😀b", 4, "a", "a…", "b"},
		{"😀", 3, "", "…", ""},
		{"\x80\x80\x80\x80\x80\x80", 5, "\x80\x80\x80\x80\x80", "\x80\x80\x80\x80\x80…", ""},
	} {
		if head, clip, tail := Head(c.text, c.limit), Clip(c.text, c.limit), Tail(c.text, c.limit); head != c.head || clip != c.clip || tail != c.tail {
			t.Errorf("%q at %d: %q, %q, %q", c.text, c.limit, head, clip, tail)
		}
	}
}
