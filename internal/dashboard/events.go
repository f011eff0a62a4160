package dashboard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"gangway/internal/dashboard/view"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

const (
	// A search reads a stretch of events at a time, and after searchPatience offers to go on.
	searchStretch  = 20_000
	searchPatience = 2 * time.Second
	summaryRunes   = 200
)

func (s *source) calls(r *http.Request, page *view.Page) error {
	tools, err := s.Ledger.EventTools(r.Context())
	if err != nil {
		return err
	}
	q := newQuery(r, "calls",
		choice("tool", "Tool", tools...), choice("status", "Status", "running", "succeeded", "failed", "cancelled", "interrupted"), box("account", "Account"))
	events, older, err := s.search(q, store.EventFilter{Calls: true, Tool: q.get("tool")}, page)
	page.Name, page.Body = view.CallsPage, listOf(q, each(events, s.callRow), older)
	return err
}

func (s *source) events(r *http.Request, page *view.Page) error {
	fields := []view.Field{choice("type", "Type", "tool", "job", "task", "run", "dispatch", "approval", "question", "lease", "change"), box("status", "Status"), box("account", "Account")}
	// Links set these.
	for _, field := range []view.Field{choice("trace", "Trace", uncorrelated), box("call", "Call"), box("job", "Job"), box("task", "Task")} {
		if field.Options != nil || r.URL.Query().Get(field.Name) != "" {
			fields = append(fields, field)
		}
	}
	q := newQuery(r, "events", fields...)
	filter := store.EventFilter{Type: q.get("type"), TraceID: q.get("trace"), RunID: q.get("call"), JobID: q.get("job"), TaskID: q.get("task")}
	if filter.TraceID == uncorrelated {
		filter.TraceID, filter.Uncorrelated = "", true
	}
	events, older, err := s.search(q, filter, page)
	page.Name, page.Body = view.EventsPage, listOf(q, each(events, s.eventRow), older)
	return err
}

// search returns a page of events, and the cursor of the next. One that had to read far is not repeated each second.
func (s *source) search(q query, filter store.EventFilter, page *view.Page) (found []store.Event, older string, err error) {
	ctx := q.request.Context()
	filter.Text, filter.Status = q.filters.Query, q.get("status")
	if filter.Account, err = s.accountID(q); err != nil {
		return nil, "", err
	}
	if filter.Before, err = number(q.get(cursorName)); err != nil {
		return nil, "", err
	}
	s.catchUp(ctx)
	last, err := s.Ledger.LastSequence(ctx)
	if filter.Before == 0 || filter.Before > last {
		filter.Before = last + 1
	}
	began := time.Now()
	defer func() { page.Live = time.Since(began) < searchPatience/4 }()
	for err == nil && filter.Before > 1 {
		if time.Since(began) > searchPatience {
			return found, cursorAt(filter.Before), nil
		}
		filter.After, filter.Limit = max(filter.Before-searchStretch, 0), pageRows+1-len(found)
		var more []store.Event
		more, err = s.Ledger.Events(ctx, filter)
		if found = append(found, more...); len(found) > pageRows {
			return found[:pageRows], cursorAt(found[pageRows-1].Sequence), err
		}
		filter.Before = filter.After + 1
	}
	return found, "", err
}

// accountID takes the name that pages show, and events hold an id.
func (s *source) accountID(q query) (string, error) {
	name := q.get("account")
	if name == "" {
		return "", nil
	}
	return s.Ledger.EventAccount(q.request.Context(), name)
}

func each[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

func (s *source) callRow(e store.Event) view.Call {
	data := telemetry.DataOfCall(e)
	return view.Call{
		ID: e.RunID, Tool: e.Tool, Status: view.Status(e.Status), Summary: s.summary(data.Arguments), Error: failure(data),
		Account: accountName(e.Account), Transport: e.Source, Workspace: place(e.Workspace), At: e.StartedAt(), Duration: e.Duration, Trace: traceLink(e.TraceID),
	}
}

func failure(data telemetry.CallData) string {
	if data.ErrorCode == "" {
		return ""
	}
	return data.ErrorCode + ": " + data.Reason
}

func (s *source) eventRow(e store.Event) view.Event {
	row := view.Event{
		Seq: e.Sequence, At: e.Time, Type: e.Type, Status: view.Status(e.Status), Summary: s.summary(e.Data),
		Account: accountName(e.Account), Subject: linkTo(subject(e)), Trace: traceLink(e.TraceID), Data: indented(e.Data),
	}
	if family(e) == "tool" {
		row.Summary = strings.TrimSpace(e.Tool + " " + s.summary(telemetry.DataOfCall(e).Arguments))
	}
	return row
}

func family(e store.Event) string {
	name, _, _ := strings.Cut(e.Type, ".")
	return name
}

// subject is the id of the change, job or task that an event is about.
func subject(e store.Event) string {
	var data struct {
		ChangeID string `json:"change_id"`
	}
	_ = json.Unmarshal(e.Data, &data) // Damage is for the chain to report.
	if family(e) == "job" {
		return e.JobID
	}
	return cmp.Or(data.ChangeID, e.TaskID, e.JobID)
}

// summary puts a JSON object on one line, with what says most first and unnamed, and ids last.
func (s *source) summary(object json.RawMessage) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields) // Anything else has no summary.
	// A request and a blocker say what matters one level down. Nothing there may stand in for a field above it.
	for _, name := range []string{"payload", "blocker"} {
		var inner map[string]json.RawMessage
		if json.Unmarshal(fields[name], &inner) == nil && inner != nil {
			delete(fields, name)
			maps.Copy(inner, fields)
			fields = inner
		}
	}
	text := func(name string) (value string) {
		if json.Unmarshal(fields[name], &value) != nil {
			value = string(fields[name])
		}
		delete(fields, name)
		return value
	}
	var parts []string
	for _, name := range []string{"action", "command", "command_display", "label", "query", "path", "goal", "title", "summary", "text"} {
		if fields[name] != nil {
			parts = append(parts, text(name))
		}
	}
	var references []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains([]string{"_id", "_at", "_sha256"}, name[max(0, strings.LastIndexByte(name, '_')):]) {
			references = append(references, name+"="+text(name))
		} else {
			parts = append(parts, name+"="+text(name))
		}
	}
	return s.line(strings.Join(append(parts, references...), " "), summaryRunes)
}

func indented(encoded json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, encoded, "", "  ") != nil || out.Len() <= len("null") {
		return ""
	}
	return out.String()
}
