//go:build hosts

// Package chat_test drives the chat toolset through the binary. A3_2 is a mock.
package chat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/e2e/harness/a32mock"
	"gangway/internal/platform/proc"
)

type (
	args    = harness.Args
	strs    = []string
	answer  = a32mock.Answer
	machine = harness.Machine
)

const (
	noCooldowns = "cooldown_seconds = 0\nagent_cooldown_seconds = 0\n"
	// longCooldowns end only when a test lets time pass.
	longCooldowns = "cooldown_seconds = 600\nagent_cooldown_seconds = 600\n"
)

var chatFlags = strs{"--profile", "full", "--toolsets", "files,agents,chat"}

// office is a machine with a mock A3_2, and a server.
type office struct {
	*harness.Server
	t    *testing.T
	m    *machine
	a32  *a32mock.Server
	tabs map[string]string
}

// newOffice takes the rest of the [chat] table, and registers an agent for each name.
func newOffice(t *testing.T, toml string, names ...string) *office {
	t.Parallel()
	o := &office{t: t, m: harness.NewMachine(t), a32: a32mock.New(t), tabs: map[string]string{}}
	o.m.Delegating(fmt.Sprintf("[chat]\nendpoint = %q\n%s", o.a32.URL, toml))
	t.Cleanup(o.dismissCouriers)
	o.Server = o.m.Start(chatFlags...)
	for _, name := range names {
		o.tabs[name] = o.a32.OpenTab()
		o.OK("register_agent", args{"name": name, "role": "Tester", "tab_id": o.tabs[name]})
	}
	return o
}

// another is the same office through a new server.
func (o *office) another() *office { return o.through(o.m.Start(chatFlags...)) }

func (o *office) through(s *harness.Server) *office {
	other := *o
	other.Server = s
	return &other
}

func (o *office) rosterFile() string { return filepath.Join(o.m.State, "chat", "agents.json") }

// dismissCouriers keeps any from outliving the test: one whose agent is gone gives up.
func (o *office) dismissCouriers() {
	lifelines, _ := filepath.Glob(filepath.Join(o.m.State, "chat", "messages", "*.log"))
	harness.Eventually(o.t, "the couriers have gone", func() bool {
		_ = os.Remove(o.rosterFile())
		return !slices.ContainsFunc(lifelines, func(path string) bool {
			held, _ := proc.LifelineHeld(path)
			return held
		})
	})
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// pass stands in for waiting, by moving every stored time back.
func (o *office) pass(length time.Duration) {
	roster, err := os.ReadFile(o.rosterFile())
	harness.Check(o.t, err)
	roster = timestamp.ReplaceAllFunc(roster, func(stamp []byte) []byte {
		at, err := time.Parse(time.RFC3339Nano, string(stamp))
		harness.Check(o.t, err)
		return at.Add(-length).AppendFormat(nil, time.RFC3339Nano)
	})
	harness.Check(o.t, os.WriteFile(o.rosterFile()+".new", roster, 0o600))
	harness.Check(o.t, os.Rename(o.rosterFile()+".new", o.rosterFile()))
}

func obliging(_, message string) answer {
	if strings.Contains(message, "AGENT_READY") {
		return answer{Text: "AGENT_READY"}
	}
	return answer{Text: "Re: " + message}
}

func (o *office) answerWith(a answer) { o.a32.OnSend(func(_, _ string) answer { return a }) }

func (o *office) limit() { o.answerWith(answer{Status: http.StatusTooManyRequests, RetryAfter: "1"}) }

// stall holds every answer back until it is released.
func (o *office) stall(then func(tabID, message string) answer) (release func()) {
	released := make(chan struct{})
	o.a32.OnSend(func(tabID, message string) answer {
		<-released
		return then(tabID, message)
	})
	release = sync.OnceFunc(func() { close(released) })
	o.t.Cleanup(release)
	return release
}

func (o *office) awaitRequests(count int) {
	o.t.Helper()
	harness.Eventually(o.t, "A3_2 is asked", func() bool { return len(o.a32.Requests()) >= count })
}

func (o *office) expectRequests(want int) {
	o.t.Helper()
	if got := o.a32.Requests(); len(got) != want {
		o.t.Fatalf("A3_2 got %d requests, want %d: %.2000v", len(got), want, got)
	}
}

// heard is what reached an agent's tab.
func (o *office) heard(name string) (texts strs) {
	for _, message := range o.a32.Messages(o.tabs[name]) {
		if message.Role == "user" {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

type message struct {
	Status, Reply string
	ID            string    `json:"message_id"`
	NextOffset    int       `json:"next_offset"`
	RetryAfter    int       `json:"retry_after_seconds"`
	Until         time.Time `json:"cooldown_until"`
}

func (o *office) message(tool string, call args, want string) (m message) {
	o.t.Helper()
	reply := o.OK(tool, call)
	if reply.Decode(&m); m.Status != want {
		o.t.Fatalf("%s: want %s, got %.500s", tool, want, reply.JSON)
	}
	return m
}

func (o *office) initialize(name, want string) message {
	o.t.Helper()
	return o.message("initialize_agent", args{"name": name}, want)
}

func (o *office) send(name, text, want string) message {
	o.t.Helper()
	return o.message("send_to_agent", args{"name": name, "message": text}, want)
}

// post sends without waiting for the reply.
func (o *office) post(name, text string) (id string) {
	o.t.Helper()
	return o.OK("send_to_agent", args{"name": name, "message": text, "wait_ms": 0}).Field("message_id")
}

func (o *office) reply(name, want string) message {
	o.t.Helper()
	return o.message("read_agent_reply", args{"name": name}, want)
}

// expectWait allows for the time since the wait began.
func (o *office) expectWait(m message, want time.Duration) {
	o.t.Helper()
	for _, got := range []time.Duration{time.Duration(m.RetryAfter) * time.Second, time.Until(m.Until)} {
		if got > want+time.Second || got < want-time.Minute {
			o.t.Fatalf("the wait is %v, want %v", got, want)
		}
	}
}

type agent struct {
	Name, Role, Instructions string
	TabID                    string `json:"tab_id"`
	TaskID                   string `json:"task_id"`
	HeldBy                   string `json:"held_by"`
	Initialized, Busy        bool
}

func (o *office) agents(call args) []agent {
	o.t.Helper()
	var listed struct{ Agents []agent }
	o.OK("list_agents", call).Decode(&listed)
	return listed.Agents
}

func (o *office) agent(name string) agent { return o.agents(args{"name": name})[0] }

type task struct {
	ID                    string `json:"task_id"`
	Name, Status, Summary string
	Dispatch              string `json:"dispatch_status"`
	DispatchError         string `json:"dispatch_error"`
}

func (o *office) task(tool string, call args) task {
	o.t.Helper()
	var result struct{ Task task }
	o.OK(tool, call).Decode(&result)
	return result.Task
}

// assign gives an agent a new task, and waits until it has answered.
func (o *office) assign(name, id string, writeScopes ...string) task {
	o.t.Helper()
	t := o.task("assign_agent_task", args{"name": name, "task_id": id, "objective": "Do " + id, "write_scopes": append(strs{}, writeScopes...)})
	o.reply(name, "ok")
	return t
}

func (o *office) tasks(call args) []task {
	o.t.Helper()
	var listed struct{ Tasks []task }
	o.OK("list_agent_tasks", call).Decode(&listed)
	return listed.Tasks
}

// expectClaims takes each as "holder path", in the order of the paths.
func (o *office) expectClaims(want ...string) {
	o.t.Helper()
	var listed struct {
		Claims []struct {
			Holder, Path string
			Stale        bool
		}
	}
	o.OK("list_agent_path_claims", args{}).Decode(&listed)
	var got strs
	for _, claim := range listed.Claims {
		if got = append(got, claim.Holder+" "+claim.Path); claim.Stale {
			o.t.Errorf("the claim on %s is stale", claim.Path)
		}
	}
	if !slices.Equal(got, want) {
		o.t.Fatalf("the claims are %q, want %q", got, want)
	}
}

func (o *office) gangway(words ...string) string {
	o.t.Helper()
	out := o.m.Gangway(words...)
	if out.Exit != 0 {
		o.t.Fatalf("%q: %+v", words, out)
	}
	return out.Stdout
}

type event struct {
	Type, Status string
	TraceID      string `json:"trace_id"`
	SpanID       string `json:"span_id"`
	ParentID     string `json:"parent_span_id"`
	AgentID      string `json:"agent_id"`
}

// events waits for at least count that the flags pick.
func (o *office) events(count int, flags ...string) (events []event) {
	o.t.Helper()
	harness.Eventually(o.t, "the events are written", func() bool {
		events = nil
		for line := range strings.Lines(o.gangway(append(strs{"events", "--json"}, flags...)...)) {
			events = append(events, event{})
			harness.Check(o.t, json.Unmarshal([]byte(line), &events[len(events)-1]))
		}
		return len(events) >= count
	})
	return events
}

func expectIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from %s", want, text)
		}
	}
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
