package search_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gangway/e2e/harness"
)

func TestKindsOfQuery(t *testing.T) {
	s := machineWith(t, map[string]string{
		"a.go":    "func Grow(n int)\ngrow(1)\nGrowth",
		"b/c.txt": "un café noir\ncafés\nПРИВЕТ мир\n5 \u212a\n",
	}).Start()

	expectFacts(t, expect(s, "search_text", args{"query": "Grow("}, "a.go:1:func Grow(n int)"), `{"hits":1,"truncated":false}`)
	expect(s, "search_text", args{"query": "GROW(", "case_sensitive": false}, "a.go:1:func Grow(n int)", "a.go:2:grow(1)")
	expect(s, "search_text", args{"query": `^Grow\w+$`, "regex": true}, "a.go:3:Growth")
	expect(s, "search_text", args{"query": "привет", "case_sensitive": false}, "b/c.txt:3:ПРИВЕТ мир")
	expect(s, "search_text", args{"query": "5 k", "case_sensitive": false}, "b/c.txt:4:5 \u212a")
	expect(s, "search_text", args{"query": `\bcafé\b`, "regex": true}, "b/c.txt:1:un café noir")
	expect(s, "search_text", args{"query": `^\w+ [^\W\d]+$`, "regex": true, "path": "b"}, "b/c.txt:3:ПРИВЕТ мир", "b/c.txt:4:5 \u212a")
	expect(s, "search_text", args{"query": `int\)\s+grow`, "regex": true})
	expect(s, "search_text", args{"query": "n ", "glob": "*.txt"}, "b/c.txt:1:un café noir")
	expect(s, "search_text", args{"query": "n ", "exclude": []string{"b"}}, "a.go:1:func Grow(n int)")
	expect(s, "search_text", args{"query": "noir", "path": "b/c.txt"}, "b/c.txt:1:un café noir")
}

func TestContextAndPages(t *testing.T) {
	s := machineWith(t, map[string]string{"a": "1\nhit\n3\nhit\n5\n6\n7\nhit\n", "b": "1\nhit\n"}).Start()
	expect(s, "search_text", args{"query": "hit", "context_lines": 1},
		"a-1-1", "a:2:hit", "a-3-3", "a:4:hit", "a-5-5", "--", "a-7-7", "a:8:hit", "--", "b-1-1", "b:2:hit")

	call := args{"query": "hit", "context_lines": 1, "max_results": 2}
	first := expect(s, "search_text", call, "a-1-1", "a:2:hit", "a-3-3", "a:4:hit", "a-5-5")
	expectFacts(t, first, `{"hits":2,"truncated":true,"next":{"after":"a:5"}}`)
	last := expect(s, "search_text", following(call, first), "--", "a-7-7", "a:8:hit", "--", "b-1-1", "b:2:hit")
	expectFacts(t, last, `{"hits":2,"truncated":false}`)
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	harness.Check(t, err)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "première\n" + strings.Repeat("filler 😀\n", 70_000) + strings.Repeat("y", 600_000) + "\nla dernière\nend\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	m := harness.NewMachine(t)
	s := m.Start()
	for _, saved := range []string{
		clean, crlf, "\ufeff" + crlf, strings.TrimSuffix(clean, "\n"), utf16(t, unicode.LittleEndian, crlf), utf16(t, unicode.BigEndian, clean),
	} {
		m.Write("f", saved)
		for _, query := range []string{"ière", "^(pre|la ).*ière$", `^[pl].*[e-f]$`} {
			expect(s, "search_text", args{"query": query, "regex": query != "ière", "context_lines": 1},
				"f:1:première", "f-2-filler 😀", "--", "f-70002-"+strings.Repeat("y", 400)+"…", "f:70003:la dernière", "f-70004-end")
		}
		expect(s, "search_text", args{"query": "yy$", "regex": true}, "f:70002:…"+strings.Repeat("y", 400))
	}
}

func TestForeignBytesAndBinaryFiles(t *testing.T) {
	s := machineWith(t, map[string]string{
		"binary":    "program\x00needle\n",
		"latin1":    strings.Repeat("plain text\n", 20_000) + "caf\xe9 needle\n",
		"late.log":  strings.Repeat("entry\n", 20_000) + "\x00\nneedle\n",
		"zero-size": "",
	}).Start()
	expect(s, "search_text", args{"query": "needle"}, "late.log:20002:needle", "latin1:20001:caf\ufffd needle")
	expect(s, "search_text", args{"query": "[c-d].{4}[m-n]", "regex": true}, "latin1:20001:caf\ufffd needle")
	expectFacts(t, expect(s, "search_text", args{"query": "program"}), `{"hits":0,"truncated":false,"binary":1}`)
}

func TestLongLinesAreCutAroundTheMatch(t *testing.T) {
	m := harness.NewMachine(t)
	s := m.Start()
	want := "f:2:…" + strings.Repeat("é", 60) + "needle" + strings.Repeat("é", 137) + "…"
	// The match lies across each kind of buffer boundary in turn.
	for _, before := range []int{1000, 32<<10 - 2, 256<<10 - 2, 500<<10 - 2} {
		m.Write("f", "top\n"+strings.Repeat("é", before)+"needle"+strings.Repeat("é", 300_000)+"\nneedle")
		for _, query := range []args{{"query": "needle"}, {"query": "NEEDLE", "case_sensitive": false}, {"query": `\w{0}ne+dle`, "regex": true}} {
			expect(s, "search_text", query, want, "f:3:needle")
		}
		expect(s, "search_text", args{"query": "^needle", "regex": true}, "f:3:needle")
	}
	m.Write("f", "top\n"+strings.Repeat("é", 25<<20)+"needle"+strings.Repeat("é", 200))
	expect(s, "search_text", args{"query": "needle"}, want)
	expect(s, "search_text", args{"query": "absent.*", "regex": true})
}

func TestPagesThroughOneLargeFile(t *testing.T) {
	var content, want strings.Builder
	for line := 1; line <= 200_000; line++ {
		separator, text := "-", fmt.Sprint("line ", line)
		if line%9000 == 0 {
			separator, text = ":", "hit"
		}
		content.WriteString(text + "\n")
		if near := (line + 2) % 9000; near <= 4 && line > 2 {
			fmt.Fprint(&want, "f", separator, line, separator, text, "\n")
		}
	}
	s := machineWith(t, map[string]string{"f": content.String()}).Start()
	for _, call := range []args{{"max_results": 3}, {"max_bytes": 45, "path": "f"}} {
		call["query"], call["context_lines"] = "hit", 2
		if difference := firstDifference(strings.ReplaceAll(allPages(s, "search_text", call), "--\n", ""), want.String()); difference != "" {
			t.Errorf("%v: %s", call, difference)
		}
	}
}

func TestAPatternSentAsTextGetsAHint(t *testing.T) {
	s := machineWith(t, map[string]string{"f": "a|b\n"}).Start()
	expectFacts(t, expect(s, "search_text", args{"query": "a|c"}), `{"hits":0,"truncated":false,"hint":"The query was taken literally. Set regex for a pattern."}`)
	expectFacts(t, expect(s, "search_text", args{"query": "a|b"}, "f:1:a|b"), `{"hits":1,"truncated":false}`)
	expectFacts(t, expect(s, "search_text", args{"query": "c|d", "regex": true}), `{"hits":0,"truncated":false}`)
}
