package store

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
)

const day = 24 * time.Hour

type eventLab struct {
	*Ledger
	t *testing.T
}

func newEventLab(t *testing.T, events ...Event) eventLab {
	l := eventLab{New(t.TempDir()), t}
	t.Cleanup(func() { l.must(l.Close()) })
	l.must(l.AppendEvents(t.Context(), events...))
	return l
}

func (l eventLab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l eventLab) exec(statement string) {
	l.t.Helper()
	l.must(l.write(l.t.Context(), survivesCrash, func(tx *sql.Tx) error {
		_, err := tx.Exec(statement)
		return err
	}))
}

func (l eventLab) sequences(f EventFilter) string {
	events, err := l.Events(l.t.Context(), f)
	l.must(err)
	var found []int64
	for _, e := range events {
		found = append(found, e.Sequence)
	}
	return strings.Trim(fmt.Sprint(found), "[]")
}

func (l eventLab) expectProblem(want string, anchors ...Link) Verdict {
	l.t.Helper()
	verdict, err := l.VerifyEvents(l.t.Context(), anchors...)
	if l.must(err); !strings.Contains(verdict.Problem, want) || want == "" && verdict.Problem != "" {
		l.t.Fatalf("got %+v, want %q", verdict, want)
	}
	return verdict
}

func (l eventLab) prune() bool {
	more, err := l.PruneEvents(l.t.Context(), time.Now().Add(-90*day), "boot")
	l.must(err)
	return more
}

func aged(days ...int) (events []Event) {
	for i, age := range days {
		events = append(events, Event{Type: ToolCompleted, Time: time.Now().Add(-time.Duration(age) * day), Span: ident.Span{RunID: fmt.Sprint("call_", i+1)}})
	}
	return events
}

func TestAChangeToAnyColumnBreaksTheChain(t *testing.T) {
	l := newEventLab(t, aged(0, 0, 0)...)
	columns, err := collect(t.Context(), l.Ledger, func(rows *sql.Rows) (c [2]string, err error) {
		err = rows.Scan(&c[0], &c[1])
		return c, err
	}, `SELECT name, type FROM pragma_table_info('events') WHERE name != 'seq'`)
	l.must(err)
	l.exec(`CREATE TABLE saved AS SELECT * FROM events`)
	for _, c := range columns {
		l.expectProblem("")
		l.exec(fmt.Sprintf(`UPDATE events SET %s = %s WHERE seq = 2`, c[0], map[string]string{"TEXT": "'x'", "INTEGER": "7", "BLOB": "x''"}[c[1]]))
		l.expectProblem("Event 2 was changed")
		l.exec(`REPLACE INTO events SELECT * FROM saved`)
	}
	for statement, want := range map[string]string{
		`DELETE FROM events WHERE seq = 1`: "Events 1 to 1 are missing", `DELETE FROM events WHERE seq = 2`: "Events 2 to 2 are missing",
		`DELETE FROM events WHERE seq = 3`: "should end at event 3", `DELETE FROM events`: "should end at event 3",
		`UPDATE events SET source = type, type = '' WHERE seq = 2`: "Event 2 was changed",
	} {
		l.exec(statement)
		l.expectProblem(want)
		l.exec(`REPLACE INTO events SELECT * FROM saved`)
	}
}

func TestAnAnchorShowsARewrittenChain(t *testing.T) {
	l := newEventLab(t, aged(0, 0)...)
	head := l.expectProblem("").Head
	l.must(l.AppendEvents(t.Context(), aged(0)...))
	l.expectProblem("", head)
	newEventLab(t, aged(1, 1, 1)...).expectProblem("does not pass through", head)
	newEventLab(t).expectProblem("does not pass through", head)
}

func TestPruningSparesActiveWorkAndKeepsTheChain(t *testing.T) {
	events := aged(200, 200, 200, 200, 200, 200, 200, 200, -400, 100, 89, 100)
	events[1].Type, events[2].JobID, events[4].TaskID, events[5].RunID = ToolStarted, "job_a", "task_a", events[4].RunID
	l := newEventLab(t, events...)
	l.exec(`INSERT INTO jobs (id, call_id, account, profile, workspace, label, key_hash, request_hash, created_at, status)
			VALUES ('job_a', 'call_4', '', '', '', '', '', '', 0, 'running');
		INSERT INTO tasks VALUES (1, 'task_a', '', '', '', '', '', 'ready', 1, 1, '{}');
		INSERT INTO leases (advisory, path, holder, job_id, call_id, account, profile, workspace, created_at)
			VALUES (0, '', '', '', 'call_7', '', '', '', 0)`)
	expect := func(want string) {
		t.Helper()
		if l.prune(); l.sequences(EventFilter{Oldest: true}) != want {
			t.Fatalf("kept %s, want %s", l.sequences(EventFilter{Oldest: true}), want)
		}
		l.expectProblem("")
	}
	expect("2 3 4 5 6 7 9 11 12 13")
	expect("2 3 4 5 6 7 9 11 12 13")
	l.exec(`UPDATE jobs SET finished_at = 1; DELETE FROM leases`)
	expect("2 5 6 9 11 12 13 14")
	l.expectProblem("has been pruned", Link{1, events[0].Hash})
	l.expectProblem("", Link{11, events[10].Hash})

	l.exec(`CREATE TABLE saved AS SELECT * FROM events`)
	for statement, want := range map[string]string{
		`DELETE FROM events WHERE seq = 5`: "kept because", `UPDATE events SET tool = 'x' WHERE seq = 5`: "kept because",
		`DELETE FROM events WHERE seq = 11`: "Events 11 to 11", `DELETE FROM events WHERE seq = 14`: "recorded the last pruning",
	} {
		l.exec(statement)
		l.expectProblem(want)
		l.exec(`REPLACE INTO events SELECT * FROM saved`)
	}
}

func TestPruningDoesNotHideDamage(t *testing.T) {
	l := newEventLab(t, aged(200, 200, 200, 0)...)
	l.exec(`UPDATE events SET tool = 'x' WHERE seq = 2`)
	l.prune()
	l.expectProblem("have since been pruned: Event 2 was changed")
}

func TestALongHistoryIsPrunedInSteps(t *testing.T) {
	l := newEventLab(t, aged(slices.Repeat([]int{100}, pruneBatch+1)...)...)
	if !l.prune() || l.expectProblem("").Events != 2 || l.prune() || l.sequences(EventFilter{Type: "tool"}) != "" {
		t.Fatalf("%+v", l.expectProblem(""))
	}
}

func TestFiltersPickAndPage(t *testing.T) {
	local, ada := policy.Authority{Account: policy.LocalAccount}, policy.Authority{Account: "ada"}
	a, b := ident.Span{RunID: "call_a", TraceID: "t1"}, ident.Span{RunID: "call_b", TraceID: "t2"}
	now := time.Now()
	l := newEventLab(t,
		Event{Type: ToolStarted, Tool: "run", Status: "running", Span: a, Authority: local},
		Event{Type: "job.started", JobID: "job_a", Span: a, Authority: local, Data: []byte(`{"label":"100% \"Done\" C:\\x"}`)},
		Event{Type: ToolCompleted, Tool: "run", Status: "succeeded", Span: a, Authority: local, WasStarted: true, Time: now, Duration: time.Second},
		Event{Type: ToolStarted, Tool: "write", Status: "running", Span: b, Authority: ada},
		Event{Type: "jobless.thing", TaskID: "task_a", Authority: ada},
		Event{Type: ToolInterrupted, Span: a, WasStarted: true, Time: now},
	)
	for _, c := range []struct {
		filter EventFilter
		want   string
	}{
		{EventFilter{}, "5 4 3 2 1"}, {EventFilter{Before: 5, Limit: 2}, "4 3"}, {EventFilter{After: 1, Oldest: true, Limit: 2}, "2 3"},
		{EventFilter{Type: "job"}, "2"}, {EventFilter{Type: "tool.*"}, "4 3 1"}, {EventFilter{Type: ToolCompleted}, "3"},
		{EventFilter{Type: ToolStarted, Account: "ada"}, "4"}, {EventFilter{Calls: true}, "4 3"}, {EventFilter{Uncorrelated: true}, "5"},
		{EventFilter{TraceID: "t1", Type: "tool"}, "3 1"}, {EventFilter{RunID: "call_b"}, "4"}, {EventFilter{JobID: "job_a"}, "2"},
		{EventFilter{TaskID: "task_a"}, "5"}, {EventFilter{Tool: "run", Status: "succeeded"}, "3"}, {EventFilter{Account: "local"}, "3 2 1"},
		{EventFilter{Since: now.Add(-day)}, "3"}, {EventFilter{Text: `0% "done" c:\x`}, "2"}, {EventFilter{Text: "1%e"}, ""}, {EventFilter{Tool: "' OR ''='"}, ""},
		{EventFilter{Limit: 2, Visible: func(of policy.Authority) bool { return of == local }}, "3 2"},
	} {
		if got := l.sequences(c.filter); got != c.want {
			t.Errorf("%+v gave %q, want %q", c.filter, got, c.want)
		}
	}
	tools, err := l.EventTools(t.Context())
	l.must(err)
	counts, err := l.CallCounts(t.Context(), now.Add(-time.Hour), time.Hour)
	if l.must(err); fmt.Sprint(tools) != "[run write]" || len(counts) != 1 || counts[0] != (CallCount{counts[0].Start, 1, 0, time.Second}) {
		t.Errorf("got %v and %v", tools, counts)
	}
}

func TestRareEventsAreFoundByIndexAndNeverSorted(t *testing.T) {
	l := newEventLab(t)
	for _, f := range []EventFilter{
		{TraceID: "t", Status: "failed"}, {RunID: "r"}, {JobID: "j"}, {TaskID: "t"}, {Status: "failed", Calls: true}, {Type: ToolFailed},
		{Type: "job"}, {Tool: "t", Account: "local"}, {Account: "ada", Before: 9}, {Uncorrelated: true},
	} {
		query, args := f.query(10)
		steps, err := collect(t.Context(), l.Ledger, func(rows *sql.Rows) (step string, err error) {
			err = rows.Scan(new(int), new(int), new(int), &step)
			return step, err
		}, "EXPLAIN QUERY PLAN "+query, args...)
		if l.must(err); !strings.Contains(fmt.Sprint(steps), "INDEX events_by_") || strings.Contains(fmt.Sprint(steps), "TEMP B-TREE") {
			t.Errorf("%+v: %q", f, steps)
		}
	}
}

func TestCallsOfAnEarlierVersionBecomeEvents(t *testing.T) {
	l := eventLab{New(t.TempDir()), t}
	defer l.Close()
	db, err := sql.Open("sqlite3", strings.Split(l.address(), "&modeof")[0])
	l.must(err)
	for _, name := range migrations[:2] {
		script, _ := migrationFiles.ReadFile(name)
		_, err = db.Exec(string(script) + "PRAGMA user_version=2")
		l.must(err)
	}
	_, err = db.Exec(`INSERT INTO calls VALUES (1, 'call_a', 'read', 'cli', 'local', 'edit', '/w', 'succeeded', '', '', 1, 5, 7),
		(2, 'call_b', 'read', 'cli', 'local', 'edit', '/w', 'failed', 'conflict', 'why', ?1, 5, 7), (3, 'call_c', 'run', 'cli', 'local', 'edit', '', 'running', '', '', ?1 + 1, 0, 0)`,
		time.Now().UnixMicro())
	l.must(err)
	l.must(db.Close())
	calls, err := l.RecentCalls(t.Context(), 9)
	want := Call{"call_b", "read", "cli", policy.Authority{Account: "local", Profile: policy.Edit, Workspace: "/w"}, CallFailed, "conflict", "why", calls[1].StartedAt, 5 * time.Microsecond, 7}
	if l.must(err); calls[0].Status != CallInterrupted || calls[1] != want || calls[2].StartedAt.UnixMicro() != 1 {
		t.Fatalf("%+v", calls)
	}
	l.prune()
	if verdict := l.expectProblem(""); verdict.Unchained != 2 || verdict.Events != 1 {
		t.Fatalf("%+v", verdict)
	}
}

// The expected hash was computed apart from this code, by the recipe in docs/telemetry.md.
func TestTheHashIsAStoredFormat(t *testing.T) {
	e := Event{
		Sequence: 1, Time: time.UnixMicro(2), Duration: 3 * time.Microsecond, ID: "event_id", Type: "type", Source: "source", Severity: "severity", BootID: "boot_id",
		Span:   ident.Span{RunID: "run_id", TraceID: "trace_id", SpanID: "span_id", ParentSpanID: "parent_span_id"},
		TaskID: "task_id", JobID: "job_id", AgentID: "agent_id", RequestID: "request_id", Tool: "tool",
		Authority: policy.Authority{Account: "account", Profile: "profile", Workspace: "workspace"}, Status: "status", Data: []byte("{}"),
	}
	if got := hashAfter("ab", &e); got != "ee5e63b84029d2857f629735c7eb515d46e4aa39a40deccee4876eb98dc1844d" {
		t.Error(got)
	}
}
