package store

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheAddressHoldsThePathUnchanged(t *testing.T) {
	for _, dir := range []string{`C:\Users\Zoë B\gangway`, `\\server\share\gangway`, "/home/a?b#c%41/gangway"} {
		escaped, _, _ := strings.Cut(strings.TrimPrefix((&Ledger{dir: dir}).address(), "file:"), "?")
		if path, err := url.PathUnescape(escaped); err != nil || path != filepath.Join(dir, FileName) {
			t.Errorf("%s became %s: %v", dir, path, err)
		}
	}
}
