package shell

import (
	"strings"
	"testing"
)

func FuzzPreflightPointsAtTheText(f *testing.F) {
	for _, seed := range []string{`go test && echo "a`, "Get-Item ‘a’ <# b #> \"$(c \"d\")\" # e", "@'\nx\n'@ | ForEach-Object -Parallel { `\" }", `npm i ^& "x" && dir`} {
		f.Add(seed)
	}
	s := &Set{system: "linux", paths: func() map[string]string { return nil }}
	f.Fuzz(func(t *testing.T, text string) {
		code, _ := maskPowerShell(text)
		if len(code) != len(text) {
			t.Fatalf("%q is masked as %q", text, code)
		}
		for i := range len(code) {
			if code[i] != text[i] && code[i] != ' ' && code[i] != stringFill {
				t.Fatalf("%q is masked as %q", text, code)
			}
		}
		// Text that could name a path stays off the disk.
		if strings.Contains(strings.ToLower(text), "mo") {
			return
		}
		for _, first := range []*program{
			s.checkPOSIX(Command{Shell: Bash, Text: text, Later: true}, &findings{}),
			s.checkPowerShell(Command{Shell: WindowsPowerShell, Text: text, Later: true}, &findings{}),
			checkCmd(Command{Shell: Cmd, Text: text, Later: true}, &findings{}),
		} {
			// Recovery replaces exactly these bytes.
			if first != nil && text[first.start:first.end] != first.name {
				t.Fatalf("in %q, %q is not at %d to %d", text, first.name, first.start, first.end)
			}
		}
	})
}

func FuzzNoRuleIsActiveUnvalidated(f *testing.F) {
	f.Add(builtInJSON)
	f.Add([]byte("\ufeff{\"version\":1,\r\n\"rules\":[]}"))
	f.Fuzz(func(t *testing.T, content []byte) {
		rules, err := decodeRules(content)
		for _, rule := range rules {
			if err == nil && rule.Status == Active && rule.Validated != rule.digest() {
				t.Fatalf("%s is in force", rule.ID)
			}
		}
	})
}
