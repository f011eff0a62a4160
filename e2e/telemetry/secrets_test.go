//go:build hosts

package telemetry_test

import (
	"encoding/base64"
	"errors"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestPlantedSecretsAreInNoEventLogOrPage(t *testing.T) {
	// Every secret holds this, so that a part of one is found too.
	const mark = "zq7plant"
	// Nothing marks this as secret, so a job's page shows it as output. No event or log may.
	const private = "kw3private"
	registered, inherited, token := mark+"-registered", mark+"-inherited", "ghp_"+mark+strings.Repeat("0", 28)
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	m.Env = append(m.Env, "DEPLOY_TOKEN="+inherited)
	m.Write("printed", strings.Join([]string{private, registered, token, "password=" + mark}, "\n"))
	m.Configure("log_level = 'debug'\n[service]\nlog_file = '" + m.Path("../log") + "'")
	front := m.Serve("--profile", "full")
	s := m.Dial(front.URL, m.Token("owner"))
	s.OK("list_files", nil)
	awaitEvent(m, "--tool=list_files")
	m.AddResource("late", registered, "--grant", "agent")

	for _, command := range []args{
		{"command": `echo "$A $API_TOKEN $DEPLOY_TOKEN $B"; cat - printed; false`, "env": args{"A": private + "-plain", "API_TOKEN": mark + "-variable"},
			"stdin": private + "-stdin", "env_resources": args{"B": "late"}},
		{"command": "echo " + registered + " " + inherited + " " + token + " --password " + mark + " postgres://me:" + mark + "@db"},
		{"command": "echo " + mark + "-echoed", "env": args{"SECRET": mark + "-echoed"}},
		{"argv": []string{"true", "--api-key", mark}},
		{"argv": []string{"echo", "--password", "two words, " + mark}},
		{"argv": []string{"echo", "--token=one, " + mark}},
	} {
		if reply := s.Call("run_command", command); reply.Field("job_id") == "" {
			t.Fatalf("%v: %s", command, reply.JSON)
		}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(registered))
	s.OK("write_file", args{"path": "notes", "content": encoded + strings.Repeat(".", 140) + registered})
	s.OK("write_file", args{"path": ".env", "content": "DSN=" + mark})
	encodedFile := base64.StdEncoding.EncodeToString([]byte("DSN=" + mark))
	s.OK("write_file", args{"path": ".env.local", "content_base64": encodedFile})
	s.OK("read_file", args{"path": ".env"})
	prompt := s.OK("run_command", args{"command": "read -r answer", "wait_ms": 0}).Field("job_id")
	s.OK("write_job", args{"job_id": prompt, "data": mark + "-typed\n"})
	// A call is recorded even if it is refused, and "write_jobs" is no tool.
	for name, typed := range map[string]args{
		"reply_to_task": {"answers": []args{{"text": mark}}}, "browser_act": {"values": []string{mark}, "fields": []args{{"value": mark}}},
		"computer_act": {"value": mark, "expect": args{"text": mark}}, "computer_input": {"value": mark}, "write_jobs": {"data": mark},
		"start_job": {"idempotency_key": mark, "temporary_files": []args{{"content": mark}}}, "create_task": {"idempotency_key": mark},
	} {
		s.Call(name, typed)
	}
	// Arguments that these tools lack.
	s.Call("computer_input", args{"text": mark})
	s.Call("run_command", args{"command": "true", "temporary_files": []args{{"content": mark}}})
	s.Call("read_file", args{"path": registered})
	s.Call("read_file", args{"path": "notes", "password": mark, token: 1})
	s.Call(registered, nil)
	harness.Check(t, s.Close())
	harness.Check(t, front.Stop())

	pages := crawl(m)
	for what, text := range map[string]string{"events": m.Gangway("events", "--json").Stdout, "log": m.Read("../log"), "pages": pages} {
		for line := range strings.Lines(text) {
			if strings.Contains(line, mark) || strings.Contains(line, encoded[:12]) || strings.Contains(line, encodedFile) || what != "pages" && strings.Contains(line, private) {
				t.Errorf("%s: %s", what, line)
			}
		}
		if !strings.Contains(text, "[resource:late]") || !strings.Contains(text, "run_command") {
			t.Errorf("%s lacks the calls: %s", what, text)
		}
	}
	if !strings.Contains(pages, private+"-stdin") {
		t.Error("no page shows the output")
	}
}

// crawl returns every page of the dashboard that links lead to.
func crawl(m *harness.Machine) string {
	first, err := url.Parse(m.Listen("dashboard").URL)
	harness.Check(m.T, err)
	client := &http.Client{Transport: harness.Bearer{Token: first.Query().Get("token"), Next: http.DefaultTransport}}
	links, seen := regexp.MustCompile(`href="(/dashboard/[^"#]*)`), map[string]bool{}
	var all strings.Builder
	for queue := []string{first.Path}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		request, err := http.NewRequestWithContext(m.T.Context(), http.MethodGet, "http://"+first.Host+queue[0], nil)
		harness.Check(m.T, err)
		reply, err := client.Do(request)
		harness.Check(m.T, err)
		page, err := io.ReadAll(reply.Body)
		if harness.Check(m.T, errors.Join(err, reply.Body.Close())); reply.StatusCode != http.StatusOK {
			m.T.Fatalf("%s: %s", queue[0], reply.Status)
		}
		all.WriteString(html.UnescapeString(string(page)))
		for _, link := range links.FindAllSubmatch(page, -1) {
			queue = append(queue, html.UnescapeString(string(link[1])))
		}
	}
	return all.String()
}
