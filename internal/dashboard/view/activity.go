package view

import "time"

// Home is the first page.
type Home struct {
	Running []Work
	Waiting []Wait
	// Calls are the latest, and Tools sums up the last Sampled of them, most used first.
	Calls   []Call
	Tools   []ToolUse
	Sampled int
	// OtherTools counts those that Tools has no room for.
	OtherTools int
	// Activity counts all recent calls in equal spans of time, each Step long, oldest first.
	Activity []Bucket
	Step     time.Duration
	Health   Health
}

// Work is a call, job or task that is under way.
type Work struct {
	Kind string
	Link
	Status  Status
	Account string
	Since   time.Time
	// Trace has no Href, and reads "uncorrelated", if no known call caused the work.
	Trace Link
}

// Wait is something that only a person can move on.
type Wait struct {
	// Kind is approval, question, blocked, merge, draft or lease.
	Kind string
	Link
	// Detail may have several lines. Command is what to run in a terminal.
	Detail, Command  string
	Since, ExpiresAt time.Time
}

// ToolUse sums up the calls of one tool.
type ToolUse struct {
	Link
	Calls, Failed   int
	Median, Slowest time.Duration
}

// Bucket counts the calls that began in one span of time. Failed is a part of Calls.
type Bucket struct {
	Start         time.Time
	Calls, Failed int
}

// Health is about the commands that are still on record.
type Health struct {
	Total, Running, Succeeded, Failed, Cancelled int
	// SuccessPercent is of those that have ended.
	SuccessPercent float64
	// Figures are timeouts, recoveries and the like.
	Figures                         []Count
	ByShell, Classifications, Rules []Count
}

// Count is one bar of a chart.
type Count struct {
	Name  string
	Count int
}

// Calls lists tool calls.
type Calls = List[Call]

// Call is one tool call.
type Call struct {
	ID, Tool string
	Status   Status
	// Summary is the arguments on one line, and Error a failure's code and reason.
	Summary, Error                string
	Account, Transport, Workspace string
	At                            time.Time
	// Duration is 0 while it runs.
	Duration time.Duration
	Trace    Link
}

// Events lists the audit trail.
type Events = List[Event]

// Event is one entry of the audit trail, or of a run's log.
type Event struct {
	Seq     int64
	At      time.Time
	Type    string
	Status  Status
	Summary string
	Account string
	// Subject is the job, task or change that it is about, if any.
	Subject, Trace Link
	// Data is indented JSON, or empty.
	Data string
}

// Trace is a call and all that it caused.
type Trace struct {
	ID       string
	Status   Status
	Start    time.Time
	Duration time.Duration
	// Spans come each after its parent, and otherwise in time order.
	Spans []Span
	// Events are oldest first. More leads to all of them, if there are too many.
	Events []Event
	More   Href
}

// Span is one bar of a timeline.
type Span struct {
	ID string
	// Kind is call, job, task, run, approval, lease or change.
	Kind string
	Link
	Status   Status
	Depth    int
	Start    time.Time
	Duration time.Duration
	// Open says that it has not ended.
	Open bool
	// Left and Width are percentages of the trace.
	Left, Width float64
	Facts       []Fact
	// Arguments are a call's, as indented JSON.
	Arguments string
}
