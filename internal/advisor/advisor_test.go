package advisor

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"gangway/internal/agent"
	"gangway/internal/config"
	"gangway/internal/policy"
	"gangway/internal/secret"
)

const goodReply = `{"answers":{"necessary_for_objective":{"noul":0.904},"scope_bounded":{"noul":1},"destructive_or_irreversible":{"noul":0},
	"sensitive_access":{"noul":0.1},"external_side_effect":{"noul":0.2},"recommendation":{"choice":"deny","confidence":0.7,"probabilities":{"deny":0.8}}}}`

// service is a loopback mock that gives its replies in turn, and then repeats the last.
type service struct {
	*Advisor
	dir    string
	mu     sync.Mutex
	bodies []string
}

func serve(t *testing.T, replies ...http.HandlerFunc) *service {
	s := &service{dir: t.TempDir()}
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		reply := replies[min(len(s.bodies), len(replies)-1)]
		s.bodies = append(s.bodies, string(body))
		s.mu.Unlock()
		reply(w, r)
	}))
	t.Cleanup(mock.Close)
	t.Setenv("GANGWAY_JEV_API_KEY", "dummy-jev-1234")
	s.Advisor = New(config.Advisor{URL: mock.URL, Model: "m", TimeoutSeconds: 1}, secret.New(t.TempDir()), slog.New(slog.DiscardHandler))
	return s
}

func (s *service) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies
}

func says(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (s *service) about(t *testing.T, id, command string) ApprovalAdvice {
	advice, _ := s.Approval(t.Context(), Occasion{Dir: s.dir, ID: id}, Submission{Prompt: "goal"},
		agent.Request{Command: command, AvailableDecisions: []agent.Decision{agent.ApproveOnce, agent.Deny}})
	return advice
}

func TestAFailureIsUnavailableAndIsNotAskedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		reply    http.HandlerFunc
		requests int
	}{
		"refused":      {says(401, goodReply), 1},
		"down":         {says(503, ""), 2},
		"redirect":     {says(307, ""), 1},
		"not JSON":     {says(200, "<html>"), 1},
		"no answers":   {says(200, "{}"), 1},
		"out of range": {says(200, strings.Replace(goodReply, "0.904", "7", 1)), 1},
		"not on offer": {says(200, strings.Replace(goodReply, `"choice":"deny"`, `"choice":"approve_session"`, 1)), 1},
		"endless":      {says(200, strings.Repeat(" ", maxReplyBytes)+goodReply), 1},
		"silent":       {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 1},
	} {
		s := serve(t, c.reply)
		for range 2 {
			if advice := s.about(t, "r1", "ls"); advice.Status != Unavailable || advice.Recommendation != "" || len(s.requests()) != c.requests {
				t.Errorf("%s: %+v after %d requests", name, advice, len(s.requests()))
			}
		}
	}
}

func TestOnlyAnAnswerIsReused(t *testing.T) {
	s := serve(t, says(400, ""), says(429, ""), says(200, goodReply))
	for _, step := range []struct {
		id, command, status string
		cached              bool
		requests            int
	}{
		{"r1", "ls", Unavailable, false, 1}, {"r2", "ls", OK, false, 3}, {"r3", "ls", OK, true, 3}, {"r2", "ls", OK, false, 3},
		{"r4", strings.Repeat("x", maxTextBytes) + "a", OK, false, 4}, {"r5", strings.Repeat("x", maxTextBytes) + "b", OK, false, 5},
	} {
		if advice := s.about(t, step.id, step.command); advice.Status != step.status || advice.Cached != step.cached || len(s.requests()) != step.requests {
			t.Fatalf("%s: %+v after %d requests", step.id, advice, len(s.requests()))
		}
	}
	if s.dir = t.TempDir(); s.about(t, "r1", "ls").Cached {
		t.Fatal("another task's answer was reused")
	}
}

func TestCallsAtOnceAskOnce(t *testing.T) {
	s := serve(t, says(200, goodReply))
	s.settings.TimeoutSeconds = 60
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if advice := s.about(t, "r1", "ls"); advice.Recommendation != "deny" || advice.Scores["necessary_for_objective"] != 0.9 {
				t.Errorf("%+v", advice)
			}
		})
	}
	if calls.Wait(); len(s.requests()) != 1 {
		t.Fatalf("%d requests", len(s.requests()))
	}
}

func TestNoSecretLeaves(t *testing.T) {
	s := serve(t, says(200, goodReply))
	t.Setenv("DEPLOY_TOKEN", "HUSH from the environment")
	err := s.resources.Add(t.Context(), secret.Addition{
		Name: "db", Input: strings.NewReader("HUSH from the store"), Grant: secret.Grant{Profile: policy.Full, Folders: []string{t.TempDir()}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"HUSH from the environment", "HUSH from the store", "PASSWORD=HUSH", "export MY_API_KEY='a HUSH'", `{"client_secret": "a HUSH"}`,
		`{\"token\":\"HUSH\"}`, "--password HUSH", "-H 'Authorization: Bearer HUSH'", "Bearer HUSH12345", "https://me:HUSH@example.com/a",
		"curl -u me:HUSH", "sk-ant-HUSH0123456789abcdef", "ghp_HUSH0123456789abcdef", "AKIAHUSH0123456789AB",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nHUSH\n-----END OPENSSH PRIVATE KEY-----",
		strings.Repeat("x", maxTextBytes-20) + " HUSH from the store",
	} {
		s.Approval(t.Context(), Occasion{Dir: s.dir, ID: text}, Submission{Prompt: "before " + text, AcceptanceCriteria: []string{text}},
			agent.Request{Command: text + " after", FileChanges: []agent.FileChange{{Path: "a.go", Diff: "HUSH"}}, ToolInput: "HUSH"})
		body := s.requests()[len(s.requests())-1]
		if strings.Contains(body, "HUSH") || !strings.Contains(body, "before ") || !strings.Contains(body, "a.go") || len(text) < 100 && !strings.Contains(body, " after") {
			t.Errorf("%.80q was sent as %.600s", text, body)
		}
	}
}

func TestTextsAndListsAreCut(t *testing.T) {
	s := serve(t, says(200, goodReply))
	s.Approval(t.Context(), Occasion{Dir: s.dir, ID: "r"}, Submission{Prompt: "a" + strings.Repeat("é", maxTextBytes), Checks: make([]string, 99)}, agent.Request{})
	var sent struct{ State struct{ Task Submission } }
	err := json.Unmarshal([]byte(s.requests()[0]), &sent)
	if task := sent.State.Task; err != nil || len(task.Prompt) > maxTextBytes || !strings.HasSuffix(task.Prompt, "é [cut]") || len(task.Checks) != maxItems {
		t.Fatal(err, len(task.Prompt), len(task.Checks))
	}
}
