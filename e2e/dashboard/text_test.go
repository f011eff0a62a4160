//go:build hosts && linux

package dashboard

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestTextStaysTextAndSecretsStayOut(t *testing.T) {
	t.Parallel()
	const (
		hostile              = `"><img src=x class=planted onerror=alert(1)><b class=planted>`
		registered, variable = "registered-Zq81xw", "variable-Hk20pv"
		shaped               = "ghp_" + "Abcdefghij0123456789Abcdefghij012345"
	)
	planted := hostile + " " + registered + " " + shaped + " " + strings.Repeat("unbroken", 40)
	m := harness.NewMachine(t).Delegating(fmt.Sprintf(`
[plugins.dying]
command = ["sh", "-c", 'echo "$0" >&2; exit 1', %q]
[plugins.described]
definition = "described.toml"
`, planted)).Talking()
	m.Write("../described.toml", fmt.Sprintf("version = 1\nurl = \"https://notes.example\"\n[tools.never_called]\nrequest = \"GET /\"\ndescription = %q\n", planted))
	run(m, registered, "resource", "add", "deploy")
	s, b := m.Start(), newTab(t)
	s.Call("list_plugins", args{"start": "dying"})
	b.watch(m)
	b.resize(narrow, 800)
	check := func() {
		t.Helper()
		b.is(`$(".planted")`, "null")
		// With the longest of dates, whatever the clock says.
		b.is(`$$(".facts time").forEach((time) => { time.textContent = "Dec 28, 2026, 10:48:48 PM" }), `+overflow, "0")
		page := b.eval("document.documentElement.outerHTML")
		for _, secret := range []string{registered, variable, shaped} {
			if at := strings.Index(page, secret); at >= 0 {
				t.Fatalf("%s shows %s: %.400s", b.eval("location.href"), secret, page[max(0, at-200):])
			}
		}
	}

	m.Write("printed", planted+"</samp></pre><script class=planted>alert(2)</script>\n")
	ran := s.OK("run_command", args{"argv": []string{"sh", "-c", `cat printed; echo "$API_TOKEN" >&2`, planted}, "env": args{"API_TOKEN": variable}})
	if !strings.Contains(ran.Field("stderr"), variable) {
		t.Fatalf("nothing was planted: %s", ran.JSON)
	}
	change := s.OK("write_file", args{"path": hostile + ".txt", "content": planted}).Field("change_id")
	s.OK("claim_paths", args{"action": "claim", "paths": []string{hostile}})
	task := delegate(s, planted, fmt.Sprintf(`echo '%s' >'%s'; say '\%[1]s'; use Bash '{"command":"\%[1]s","dangerouslyDisableSandbox":true}'`, planted, hostile),
		args{"acceptance_criteria": []string{planted}})
	// This page gets the text through the script, and the others through the parser.
	b.shows("#waiting", "gangway approve", hostile)
	check()

	paths := []string{
		"", "calls", "events", "jobs", "jobs/" + ran.Field("job_id"), "tasks", "tasks/" + task, "changes", "changes/" + change, "leases", "plugins",
		"calls?q=" + url.QueryEscape(hostile[2:]),
	}
	for i := 0; i < len(paths); i++ {
		b.open(paths[i])
		b.eval(`$$("details").forEach((row) => row.open = true)`)
		b.shows("main", hostile[2:])
		if paths[i] == "plugins" {
			b.shows("[data-key=dying] .note", hostile)
			b.shows("[data-key=described] td.line", hostile)
		}
		check()
		for trace := range strings.FieldsSeq(b.eval(`$$(".heading a[href*=traces]").map((a) => a.pathname.replace("/dashboard/", "")).join(" ")`)) {
			if !slices.Contains(paths, trace) {
				paths = append(paths, trace)
			}
		}
	}
	if !strings.HasPrefix(paths[len(paths)-1], "traces/") {
		t.Error("no trace was reached")
	}
}
