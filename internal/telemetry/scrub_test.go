package telemetry

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gangway/internal/secret/mask"
)

func TestArgumentsAreMaskedAndCut(t *testing.T) {
	k := newKnown([]mask.Secret{{Name: "db", Value: []byte("correct horse")}})
	private := map[string]Private{
		"start_job": {"idempotency_key": Digested, "content": Masked}, "write_job": {"data": Masked},
		"reply_to_task": {"answers": Masked}, "browser_act": {"value": Masked}, "computer_input": {"text": Masked},
	}
	for _, c := range []struct{ tool, given, want string }{
		{"", `{"path":"a<é>.go","n":12345678901234567890,"on":true}`, `{"n":12345678901234567890,"on":true,"path":"a<é>.go"}`},
		{"", `{"a":{"Password":1234,"apiKey":["x"]}}`, `{"a":{"Password":"[masked]","apiKey":["[masked]"]}}`},
		{"", `{"env":{"A":"b"},"stdin":"c","env_resources":{"TOKEN":"db"}}`, `{"env":{"A":"[masked]"},"env_resources":{"TOKEN":"db"},"stdin":"[masked]"}`},
		{"", `{"idempotency_key":"k"}`, `{"idempotency_key":"[masked]"}`},
		{"start_job", `{"idempotency_key":"k","private_key_path":"p"}`, `{"idempotency_key":"8254c329a928","private_key_path":"p"}`},
		{"start_job", `{"temporary_files":[{"name":"a","content":"b"}]}`, `{"temporary_files":[{"content":"[masked]","name":"a"}]}`},
		{"", `{"command":"echo correct\u0020horse","correct horse":1}`, `{"[resource:db]":1,"command":"echo [resource:db]"}`},
		{"", `{"command":"DB_PASS=x curl https://me:pw@host --token y"}`, `{"command":"DB_PASS=[masked] curl https://me:[masked]host --token [masked]"}`},
		{"", `{"argv":["login","--password","x","y"]}`, `{"argv":["login","--password","[masked]","y"]}`},
		{"", `{"command":"echo open-sesame","env":{"TOKEN":"open-sesame"}}`, `{"command":"echo [resource:argument]","env":{"TOKEN":"[masked]"}}`},
		{"", `{"argv":["login","--token=a b,c","--password",1234,"--tag=d e"]}`, `{"argv":["login","--token=[masked]","--password","[masked]","--tag=d e"]}`},
		{"write_file", `{"content_base64":"QT1i","file":{"download_url":"https://files/a?sig=b"}}`, `{"content_base64":"[masked]","file":{"download_url":"[masked]"}}`},
		{"write_job", `{"data":"hunter2\n"}`, `{"data":"[masked]"}`},
		{"mail_send", `{"data":"hello"}`, `{"data":"hello"}`},
		{"reply_to_task", `{"answers":[{"text":"hunter2"}]}`, `{"answers":[{"text":"[masked]"}]}`},
		{"browser_act", `{"text":"Log in","fields":[{"value":"x"}]}`, `{"fields":[{"value":"[masked]"}],"text":"Log in"}`},
		{"computer_input", `{"text":"x"}`, `{"text":"[masked]"}`},
		{"", `{"path":"app/.env","edits":[{"new_text":"A=b"}]}`, `{"edits":[{"new_text":"[masked]"}],"path":"app/.env"}`},
		{"", `{"patch":"--- a/.env\n+++ b/.env\n+A=b"}`, `{"patch":"[masked]"}`},
		{"", `{"content":"` + strings.Repeat("é", 181) + `"}`, `{"content":"` + strings.Repeat("é", 180) + `… [362 bytes]"}`},
		{"", `{"goal":"` + strings.Repeat("é", 500) + `"}`, `{"goal":"` + strings.Repeat("é", 500) + `"}`},
		{"", `"correct horse"`, `{"…":"15 bytes that are no JSON object"}`},
		{"", `null`, `{}`},
	} {
		if got := k.scrubber(private[c.tool]).object([]byte(c.given)); string(got) != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.given, got, c.want)
		}
	}
}

func TestNoCutLeavesPartOfASecret(t *testing.T) {
	for _, value := range []string{"Z" + strings.Repeat("QX", 10), "Z" + strings.Repeat("QX", 4000)} {
		k := newKnown([]mask.Secret{{Name: "a", Value: []byte(value)}})
		for _, planted := range []string{value, strings.Repeat(value, 300), "ghp_" + value[1:], "password='Z " + value[1:] + "'"} {
			for before := maxText - 30; before < maxText; before += 7 {
				if got := k.scrubber(nil).text(strings.Repeat(" ", before)+planted, maxText); strings.ContainsAny(got, "ZQX") {
					t.Errorf("%.40q after %d bytes: %q", planted, before, strings.TrimSpace(got))
				}
			}
		}
		if got := k.scrubber(nil).text(strings.Repeat(value, 300), maxText); strings.ContainsAny(got, "ZQX") {
			t.Errorf("%q", got)
		}
	}
}

func TestAnEventIsSmallWhateverItIsGiven(t *testing.T) {
	long := `"` + strings.Repeat("x", 400) + `"`
	var fields strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&fields, `"z%d":%s,`, i, long)
	}
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count) + "0]" }
	for _, rest := range []string{
		fields.String() + `"z":0`, `"a":` + list("0", 1<<20), `"a":` + list(list(long, 20), 40),
		`"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000), `"content":"` + strings.Repeat("x", 1<<20) + `"`, `"a":` + strings.Repeat("1", 1<<16),
	} {
		got := newKnown(nil).scrubber(nil).object([]byte(`{"path":"kept",` + rest + `}`))
		if len(got) > 2*maxData || !json.Valid(got) || !strings.Contains(string(got), `"path":"kept"`) {
			t.Errorf("%.40s gave %d bytes: %.200s", rest, len(got), got)
		}
	}
}
