package git

import (
	"bufio"
	"strings"
	"testing"
)

func FuzzStatusKeepsEveryName(f *testing.F) {
	f.Add("a b\né", "1 .M N... 100644 100644 100644 a b c")
	f.Add("# branch.head x", "u UU N... 1 2 3 4 a b c d")
	f.Add("a", "1        ")
	f.Fuzz(func(t *testing.T, name, record string) {
		if strings.Contains(name, "\x00") {
			return
		}
		for _, head := range []string{"? ", "1 .M N... 100644 100644 100644 a b ", "2 R. N... 100644 100644 100644 a b R100 ", "u UU N... 100644 100644 100644 100644 a b c "} {
			e, err := parseEntry(head+name, bufio.NewReader(strings.NewReader(name+"\x00")))
			if err != nil || e.file != name || e.kind == '2' && e.oldFile != name {
				t.Fatalf("%q is read as %+v: %v", head+name, e, err)
			}
		}
		if e, err := parseEntry(record, bufio.NewReader(strings.NewReader(""))); err == nil && !strings.HasSuffix(record, " "+e.file) {
			t.Fatalf("%q is read as %+v", record, e)
		}
	})
}
