//go:build hosts && unix

package runs

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTenThousandEvents(t *testing.T) {
	s := newMachine(t, "").Start()
	id := s.Begin(`for i in $(seq 10000); do say "$i"; done`, args{"worker_profile": "talker", "correlation_id": "c-1"})
	s.Ends(id, "completed")
	all, said := events(s, id), 0
	for _, e := range all {
		if e.Type == "agent.message" {
			if said++; e.Payload["text"] != fmt.Sprint(said) || e.CorrelationID != "c-1" {
				t.Fatalf("message %d is %v", said, e)
			}
		}
	}
	if said != 10_000 || all[len(all)-1].Type != "task.completed" {
		t.Fatalf("%d messages, and then %v", said, all[len(all)-1])
	}
	if end := s.OK("read_task_output", args{"task_id": id, "after_event_id": len(all)}); end.Text != "" || end.Fields["truncated"] != false {
		t.Fatal(end.Text, end.JSON)
	}
	s.Fails("read_task_output", args{"task_id": id, "after_event_id": len(all) + 1}, "invalid_request/invalid_event_cursor")
}

func TestSecretsAndHostPathsAreNotKept(t *testing.T) {
	m := newMachine(t, "")
	const token = "login-token-9876543210-abcdef"
	m.Write("../home/.claude/.credentials.json", `{"claudeAiOauth":{"accessToken":"`+token+`"}}`)
	s := m.Start()
	id := talk(s, `token=$(cut -d'"' -f6 "$CLAUDE_CONFIG_DIR/.credentials.json"); printf %s "$ANTHROPIC_API_KEY" | wc -c >length
say "$ANTHROPIC_API_KEY $token in $PWD/src/a.go and $HOME/notes"
use Bash "{\"command\":\"echo $ANTHROPIC_API_KEY >$PWD/key\"}"
finish "It is $ANTHROPIC_API_KEY"`)
	request, payload := pending(s, id)
	if command := payload["command_display"].(string); !strings.Contains(command, "[resource:ANTHROPIC_API_KEY]") || strings.Contains(command, m.Dir) {
		t.Fatal(command)
	}
	s.OK("respond_to_approval", decision(id, request, "deny"))
	if length := inTree(t, s.Ends(id, "completed"), "length"); strings.TrimSpace(length) != fmt.Sprint(len(apiKey)) {
		t.Fatalf("the agent's key has %s bytes", length)
	}
	log := s.OK("read_task_output", args{"task_id": id}).Text
	if !strings.Contains(log, "[resource:ANTHROPIC_API_KEY] [resource:login] in ") || !strings.Contains(log, "src/a.go") || strings.Contains(log, m.Dir) {
		t.Fatal(log)
	}
	m.ExpectNotStored(apiKey)
	m.ExpectNotStored(token)
}

func TestResultsArePagedExactly(t *testing.T) {
	const unit = "aé€😀" // 10 bytes
	for name, c := range map[string]struct {
		units         int
		more, storage string
		page          int
	}{
		"empty":           {0, "", "inline", 1000},
		"longest inline":  {26214, "abcd", "inline", 30_001},
		"shortest spool":  {26214, "abcde", "spool", 30_001},
		"longest spooled": {838860, "abcdefgh", "spool", 1<<20 + 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newMachine(t, "").Start()
			id := talk(s, fmt.Sprintf(`finish "$(yes %s | head -n %d | tr -d '\n')%s"`, unit, c.units, c.more))
			if task := s.Ends(id, "completed"); len(task.JSON) > 64<<10 {
				t.Fatalf("get_task takes %d bytes", len(task.JSON))
			}
			want := strings.Repeat(unit, c.units) + c.more
			var got strings.Builder
			for _, page := range pages(s, args{"task_id": id, "kind": "result", "max_bytes": c.page}) {
				if got.WriteString(page.Text); len(page.Text) > c.page || !utf8.ValidString(page.Text) || page.Field("storage") != c.storage ||
					page.Fields["size_bytes"] != float64(len(want)) || page.Field("sha256") != fmt.Sprintf("%x", sha256.Sum256([]byte(want))) {
					t.Fatalf("%d bytes with %s", len(page.Text), page.JSON)
				}
			}
			if got.String() != want {
				t.Fatalf("%d bytes came of %d", got.Len(), len(want))
			}
			for _, offset := range []int{2, len(want) + 1} {
				s.Fails("read_task_output", args{"task_id": id, "kind": "result", "offset_bytes": offset}, "invalid_request/invalid_result_offset")
			}
		})
	}
}

func TestResultOverTheLimitKeepsTheWorktree(t *testing.T) {
	s := newMachine(t, "").Start()
	id := talk(s, work+`finish "$(head -c 8388609 /dev/zero | tr '\0' x)"`)
	expectKept(t, s.Ends(id, "failed/tool_failure/result_too_large"))
	s.Fails("read_task_output", args{"task_id": id, "kind": "result"}, "not_found/result_not_retrievable")
}

func TestManifestIsHashed(t *testing.T) {
	m := newMachine(t, "")
	s := m.Start()
	task := s.Ends(s.Begin("", nil), "completed")
	frozen := m.Read("../state/tasks/" + task.Task.ID + "/" + task.Run.ID + "/manifest.json")
	if facts := task.Task.Evidence.ServerAuthoritative; facts["manifest_sha256"] != fmt.Sprintf("%x", sha256.Sum256([]byte(frozen))) ||
		facts["base_commit"] != strings.TrimSpace(m.Git("rev-parse", "HEAD")) {
		t.Fatal(task.JSON)
	}
	// The release before this one reads format 1 alone.
	if job := m.Read("../state/jobs/" + task.Run.JobID + "/manifest.json"); !strings.HasPrefix(job, `{"version":2,`) {
		t.Fatalf("%.100s", job)
	}
}
