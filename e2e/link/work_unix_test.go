//go:build hosts && unix

package link_test

import (
	"encoding/json"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// gated counts its runs in "runs", and then waits for the file "go".
const gated = "echo run >> runs; n=0; until [ -e go ] || [ $((n+=1)) -gt 1200 ]; do sleep 0.05; done; echo through"

func onlyJob(m *harness.Machine) reply {
	var listed struct{ Jobs []reply }
	harness.Check(m.T, json.Unmarshal([]byte(m.Gangway("call", "list_jobs", "--profile", "full").Stdout), &listed))
	if len(listed.Jobs) != 1 {
		m.T.Fatalf("the jobs are %+v", listed.Jobs)
	}
	return listed.Jobs[0]
}

func TestTheLargestRequestAndResult(t *testing.T) {
	g, m, _, _ := cabled(t)
	content := strings.Repeat("0123456789abcdé", 1<<20-256)
	g.ok("write_file", harness.Args{"path": "large", "content": content})
	m.Expect("large", content)
	if got := g.ok("read_file", harness.Args{"path": "large", "max_bytes": 5 << 20}).text; len(got) < 5<<20-1024 || !strings.HasPrefix(content, got) {
		t.Errorf("read %d bytes", len(got))
	}
}

func TestAJobOutlivesItsLinkAndItsServer(t *testing.T) {
	g, m, wire, c := cabled(t)
	replies := make(chan reply)
	go func() { replies <- g.call(t.Context(), "run_command", harness.Args{"command": gated}) }()
	harness.Eventually(t, "the job starts", func() bool { return m.Exists("runs") })
	wire.Reset()
	if lost := (<-replies).Error; lost == nil || lost.Details.Reason != "outcome_unknown" || lost.Retryable {
		t.Errorf("%+v", lost)
	}
	c.connected(2).kill()
	connect(m, c.process.Args[2:]...).connected(1)
	g.reaches(m)
	m.Write("go", "")
	id := onlyJob(m).JobID
	harness.Eventually(t, "the job succeeds", func() bool { return g.ok("read_job", harness.Args{"job_id": id}).Status == "succeeded" })
	m.Expect("runs", "run\n")
}

func TestARevocationStopsJobs(t *testing.T) {
	for _, when := range []string{"connected", "away"} {
		t.Run(when, func(t *testing.T) {
			g, m, _, c := cabled(t)
			g.becomeOperator()
			g.ok("run_command", harness.Args{"command": gated, "wait_ms": 0})
			harness.Eventually(t, "the job starts", func() bool { return m.Exists("runs") })
			if when == "away" {
				c.kill()
			}
			g.revoke()
			if when == "away" {
				connect(m, c.process.Args[2:]...)
			}
			harness.Eventually(t, "the job is cancelled", func() bool { return onlyJob(m).Status == "cancelled" })
		})
	}
}
