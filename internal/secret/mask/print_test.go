package mask

import "testing"

func TestPrintsFindValuesThatTheyDoNotHold(t *testing.T) {
	prints := Prints(append(Shaped(`curl --token "first-välue" -u me:second-value https://x:third-value@host; PASSWORD=short`),
		Secret{Value: []byte("  aaaaaaaa\r\n{\nlast-of-lines")}))
	for text, want := range map[string]string{
		"first-välue":                       "[masked]",
		"<second-value|third-value> short":  "<[masked]|[masked]> short",
		"aaaaaaaaaaa { aaaaaaa":             "[masked] { aaaaaaa",
		"first-value, then last-of-lines\n": "first-value, then [masked]\n",
		"":                                  "",
	} {
		if got := ByPrints(text, prints); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}
