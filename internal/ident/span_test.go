package ident

import (
	"strings"
	"testing"
)

const trace, parent = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

func TestTraceparentIsReadAsTheStandardSays(t *testing.T) {
	ids := trace + "-" + parent
	for header, want := range map[string]string{
		"00-" + ids + "-01": "01", " 00-" + ids + "-00\t": "00", "00-" + ids + "-03": "01", "00-" + ids + "-02": "00", "cc-" + ids + "-01-later": "01",
		"": "", "00-" + ids: "", "ff-" + ids + "-01": "", "00-" + ids + "-01-later": "", "cc-" + ids + "-01later": "",
		"00-" + strings.ToUpper(ids) + "-01": "", "00-" + ids + "-01,00-" + ids + "-01": "", "00-" + ids + "-0\n": "",
		"00-" + trace[:8] + "<" + trace[9:] + "-" + parent + "-01": "",
		"00-" + strings.Repeat("0", 32) + "-" + parent + "-01":     "", "00-" + trace + "-0000000000000000-01": "",
	} {
		if want != "" {
			want = "00-" + ids + "-" + want
		}
		if got := ParseTraceparent(header).Traceparent(); got != want {
			t.Errorf("%q gave %q, want %q", header, got, want)
		}
	}
}

func TestSpansInheritAndNeverInvent(t *testing.T) {
	run := Span{TraceID: trace, SpanID: parent, Unsampled: true}.Run("call_a")
	child := run.Child()
	if run.ParentSpanID != parent || child.SpanID == run.SpanID || child != (Span{"call_a", trace, child.SpanID, run.SpanID, true}) {
		t.Errorf("%+v, then %+v", run, child)
	}
	first, second := Span{}.Run("call_a"), Span{}.Run("call_b")
	if first.TraceID == second.TraceID || first.ParentSpanID != "" || ParseTraceparent(first.Traceparent()).SpanID != first.SpanID {
		t.Errorf("%+v and %+v", first, second)
	}
	if orphan := (Span{}).Child(); orphan != (Span{}) || !Valid("call", NewOrdered("call")) {
		t.Errorf("%+v, %s", orphan, NewOrdered("call"))
	}
}
