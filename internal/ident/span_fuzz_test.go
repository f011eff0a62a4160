package ident

import (
	"regexp"
	"testing"
)

func FuzzTraceparents(f *testing.F) {
	f.Add("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	f.Add(" 01-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-fe-more")
	valid := regexp.MustCompile(`^00-[0-9a-f]{32}-[0-9a-f]{16}-0[01]$`)
	f.Fuzz(func(t *testing.T, header string) {
		span := ParseTraceparent(header)
		if sent := span.Traceparent(); span.Correlated() && !valid.MatchString(sent) || ParseTraceparent(sent) != span {
			t.Fatalf("%q is passed on as %q", header, sent)
		}
	})
}
