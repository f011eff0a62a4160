//go:build hosts && unix

package workers_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
)

const jevKey = "dummy-jev-key-1234"

// asker is an ACP agent that asks twice for one command, and writes down its environment and the answers.
const asker = `answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$(printf %s "$1" | sed 's/.*"id":\([0-9]*\).*/\1/')" "$2"; }
read -r line; answer "$line" '{"protocolVersion":1}'
read -r line; answer "$line" '{"sessionId":"s"}'
read -r prompt; { env; printf %s "$prompt"; } >seen
for id in 1 2; do
  printf '{"jsonrpc":"2.0","id":%s,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c%s","kind":"execute","title":"deploy --token hush-hush","rawInput":{"command":"deploy --token hush-hush"}},"options":[{"optionId":"yes","name":"Yes","kind":"allow_once"},{"optionId":"no","name":"No","kind":"reject_once"}]}}\n' $id $id
  read -r line; echo "$line" >>answers
done
answer "$prompt" '{"stopReason":"end_turn"}'`

// jev is a loopback mock of the service. It advises against everything.
type jev struct {
	mu     sync.Mutex
	bodies []string
}

func (j *jev) requests() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.bodies
}

// advised prepares a machine whose advisor is the mock, and which has no key yet.
func advised(t *testing.T, status int) (*harness.Machine, *jev) {
	j := &jev{}
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		j.mu.Lock()
		j.bodies = append(j.bodies, string(body))
		j.mu.Unlock()
		var asked struct {
			Model     string
			Questions map[string]struct {
				Type     string
				Criteria map[string]string
			}
		}
		if json.Unmarshal(body, &asked) != nil || asked.Model != "jev-1.13.0" || r.Method+r.URL.Path != "POST/v1/systemone" || r.Header.Get("Authorization") != "Bearer "+jevKey {
			t.Errorf("not the wire form: %s %v %s", r.URL, r.Header, body)
		}
		answers := harness.Args{}
		for key, question := range asked.Questions {
			options := slices.Sorted(maps.Keys(question.Criteria))
			answers[key] = harness.Args{"noul": 0.25}
			if question.Type == "choice" {
				against := slices.IndexFunc(options, func(o string) bool { return o == "cancel_task" || o == "human_review" || o == "unclear" })
				answers[key] = harness.Args{"choice": options[against], "confidence": 0.99, "probabilities": harness.Args{options[against]: 1}}
			}
		}
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(harness.Args{"model": asked.Model, "answers": answers, "usage": harness.Args{"input_tokens": 1}})
	}))
	t.Cleanup(mock.Close)
	m := harness.NewMachine(t).Delegating(fmt.Sprintf("[advisor]\nurl = %q\ntimeout_seconds = 8\n", mock.URL+"/v1/systemone"))
	writeProgram(m, "../workers/asker", asker)
	m.Write("../workers/profiles.yaml", m.Read("../workers/profiles.yaml")+fmt.Sprintf("  asker: {adapter: acp, command: %q}\n", m.Path("../workers/asker")))
	return m, j
}

// approveBoth answers the asker from one server after another has shown the same, and returns what they showed.
func approveBoth(m *harness.Machine, s *harness.Server, id string) (shown []string) {
	other := m.Start("--profile", "full")
	for range 2 {
		task := s.Await(id)
		shown = append(shown, task.JSON, other.Await(id).JSON)
		other.OK("respond_to_approval", harness.Args{"task_id": id, "request_id": task.Run.PendingRequest.ID, "decision": "approve_once"})
	}
	return shown
}

func TestAdviceIsShownAndDecidesNothing(t *testing.T) {
	t.Parallel()
	m, j := advised(t, http.StatusOK)
	m.Env = append(m.Env, "SERVERFS_JEV_API_KEY="+jevKey)
	s := m.Start("--profile", "full")
	const goal = "Deploy with PASSWORD=hush-hush and stop."
	id := s.Task("create_task", harness.Args{"goal": goal, "worker_profile": "asker"}).Task.ID
	if len(j.requests()) > 0 {
		t.Fatal("a task that has not started was sent")
	}
	for range 2 {
		mustContain(t, s.Task("delegate_task", harness.Args{"task_id": id, "idempotency_key": "k"}).JSON, `"single_objective":0.25`, `"execution_fit":"unclear"`,
			`"routing_advice":{"status":"ok","requested_runtime":"asker","recommendation":"human_review","confidence":0.99,"matches_requested_runtime":false,"automatic":false}`)
	}
	s.Await(id)
	mustContain(t, m.Gangway("approve").Stdout, "The advisor suggests cancel_task (confidence 0.99).")
	for i, shown := range approveBoth(m, s, id) {
		if mustContain(t, shown, `"approval_advice":{"status":"ok"`, `"recommendation":"cancel_task"`, `"sensitive_access":0.25`); strings.Contains(shown, `"cached":true`) != (i >= 2) {
			t.Errorf("showing %d: %s", i, shown)
		}
	}
	task := s.Ends(id, "completed")
	if seen := inTree(t, task, "seen"); strings.Count(inTree(t, task, "answers"), `"yes"`) != 2 || !strings.Contains(seen, goal) || strings.Contains(seen, jevKey) {
		t.Errorf("the agent saw %s\nand %s", seen, inTree(t, task, "answers"))
	}
	sent := strings.Join(j.requests(), "\n")
	if mustContain(t, sent, "Deploy with PASSWORD=[masked] and stop.", "deploy --token [masked]", `"scripted":`); len(j.requests()) != 2 ||
		strings.Contains(sent, "hush") || strings.Contains(sent, m.Dir) || strings.Contains(sent, `"missing":`) {
		t.Errorf("%d requests: %s", len(j.requests()), sent)
	}
	events := s.OK("read_task_output", harness.Args{"task_id": id}).Text
	for event, want := range map[string]int{"task.preflight": 1, "task.routing_advice": 1, "approval.advice": 2} {
		if got := strings.Count(events, `"`+event+`"`); got != want {
			t.Errorf("%d of %s in %s", got, event, events)
		}
	}
	state := os.DirFS(m.State)
	harness.Check(t, fs.WalkDir(state, ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			if content, _ := fs.ReadFile(state, name); strings.Contains(string(content), jevKey) {
				t.Errorf("%s holds the key", name)
			}
		}
		return nil
	}))
}

func TestAFailingAdvisorBlocksNothing(t *testing.T) {
	t.Parallel()
	m, j := advised(t, http.StatusServiceUnavailable)
	m.Env = append(m.Env, "GANGWAY_JEV_API_KEY="+jevKey)
	s := m.Start()
	task := s.Task("create_task", harness.Args{"goal": "Go.", "worker_profile": "asker", "start": true})
	mustContain(t, task.JSON, `"preflight":{"status":"unavailable"}`)
	for _, shown := range approveBoth(m, s, task.Task.ID) {
		mustContain(t, shown, `"approval_advice":{"status":"unavailable"`)
	}
	// The task and each of its approvals are tried twice.
	if s.Ends(task.Task.ID, "completed"); len(j.requests()) != 6 {
		t.Errorf("%d requests", len(j.requests()))
	}
}

func TestWithNoKeyThereIsNoTraffic(t *testing.T) {
	t.Parallel()
	m, j := advised(t, http.StatusOK)
	s := m.Start()
	task := s.Task("create_task", harness.Args{"goal": "Go.", "worker_profile": "asker", "start": true})
	shown := task.JSON + strings.Join(approveBoth(m, s, task.Task.ID), "")
	if s.Ends(task.Task.ID, "completed"); len(j.requests()) > 0 || strings.Contains(shown, "advice") || strings.Contains(shown, "preflight") {
		t.Errorf("%d requests; shown: %s", len(j.requests()), shown)
	}
}

func TestAnAdvisorInPlainTextIsRefused(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure("[advisor]\nurl = 'http://advisor.invalid/v1/systemone'\n")
	mustContain(t, m.Gangway("tools").Stderr, "config.toml:2: advisor.url: must be an https URL")
}
