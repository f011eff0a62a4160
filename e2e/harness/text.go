package harness

import (
	"strings"
	"testing"
)

// Contains ends the test unless the text has every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%.2000s", part, text)
		}
	}
}

// Lacks ends the test if the text has any part.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%.2000s", part, text)
		}
	}
}
