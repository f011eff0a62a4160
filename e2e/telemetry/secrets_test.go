package telemetry_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func addResource(m *harness.Machine, name, value string) {
	add := m.Command(harness.Binary(m.T), "resource", "add", name, "--grant", "agent")
	add.Stdin = strings.NewReader(value)
	if out := m.Finish(add); out.Exit != 0 {
		m.T.Fatalf("%+v", out)
	}
}

func TestPlantedSecretsAreInNoEventAndNoLog(t *testing.T) {
	// Every secret holds this, so that a part of one is found too.
	const mark = "zq7plant"
	registered, inherited, token := mark+"-registered", mark+"-inherited", "ghp_"+mark+strings.Repeat("0", 28)
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	m.Env = append(m.Env, "DEPLOY_TOKEN="+inherited)
	m.Write("printed", mark+"-output")
	m.Configure("log_level = 'debug'\n[service]\nlog_file = '" + m.Path("../log") + "'")
	front := m.Serve("--profile", "full")
	s := m.Dial(front.URL, m.Token("owner"))
	s.OK("list_files", nil)
	awaitEvent(m, "--tool=list_files")
	addResource(m, "late", registered)

	for _, command := range []args{
		{"command": `echo "$A $API_TOKEN $DEPLOY_TOKEN $B"; cat - printed; false`, "env": args{"A": mark + "-plain", "API_TOKEN": mark + "-variable"},
			"stdin": mark + "-stdin", "env_resources": args{"B": "late"}},
		{"command": "echo " + registered + " " + inherited + " " + token + " --password " + mark + " postgres://me:" + mark + "@db"},
		{"command": "echo " + mark + "-echoed", "env": args{"SECRET": mark + "-echoed"}},
		{"argv": []string{"true", "--api-key", mark}},
	} {
		if reply := s.Call("run_command", command); reply.Field("job_id") == "" {
			t.Fatalf("%v: %s", command, reply.JSON)
		}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(registered))
	s.OK("write_file", args{"path": "notes", "content": encoded + strings.Repeat(".", 140) + registered})
	s.OK("write_file", args{"path": ".env", "content": "DSN=" + mark})
	s.OK("read_file", args{"path": ".env"})
	s.Call("read_file", args{"path": registered})
	s.Call("read_file", args{"path": "notes", "password": mark, token: 1})
	s.Call(registered, nil)
	harness.Check(t, s.Close())
	harness.Check(t, front.Stop())

	recorded := m.Gangway("events", "--json").Stdout
	for what, text := range map[string]string{"events": recorded, "log": m.Read("../log")} {
		for line := range strings.Lines(text) {
			if strings.Contains(line, mark) || strings.Contains(line, encoded[:12]) {
				t.Errorf("%s: %s", what, line)
			}
		}
		if !strings.Contains(text, "[resource:late]") || !strings.Contains(text, "run_command") {
			t.Errorf("%s lacks the calls: %s", what, text)
		}
	}
}
