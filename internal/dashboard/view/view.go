// Package view is what the dashboard's templates are given: plain data, with no engine behind it.
//
// Every string and Status is masked before it is shown. The other named string types hold only Gangway's own words.
package view

import "time"

// Href is an address inside the dashboard, or empty where there is nothing to open.
type Href string

// Root is where the dashboard is mounted.
const Root Href = "/dashboard/"

// Page is the data of every template.
type Page struct {
	// Name is that of the template, without .html.
	Name  Name
	Title string
	Nav   []Choice
	// Live says that asking for the same address again may give something new.
	Live bool
	// WorkIsElsewhere is set on a gateway, whose machines keep the record of their work.
	WorkIsElsewhere bool
	// Body is the type that Name's comment gives.
	Body any

	// The rest is empty for somebody who has not signed in.
	Env, StateDir, Version string
	// Account is empty under an access token.
	Account string
	// SignOut takes a POST.
	SignOut Href
}

// Name names a page.
type Name string

// The pages, and the types of their bodies.
const (
	HomePage     Name = "home"     // Home
	CallsPage    Name = "calls"    // Calls
	EventsPage   Name = "events"   // Events
	TracePage    Name = "trace"    // Trace
	JobsPage     Name = "jobs"     // Jobs
	JobPage      Name = "job"      // Job
	TasksPage    Name = "tasks"    // Tasks
	TaskPage     Name = "task"     // Task
	ChangesPage  Name = "changes"  // Changes
	ChangePage   Name = "change"   // Change
	LeasesPage   Name = "leases"   // Leases
	MachinesPage Name = "machines" // Machines
	PluginsPage  Name = "plugins"  // Plugins
	LoginPage    Name = "login"    // Login
	ProblemPage  Name = "problem"  // Problem
)

// Link is text, which leads somewhere if it has an Href.
type Link struct {
	Text string
	Href Href
}

// Choice is one of a row of links.
type Choice struct {
	Link
	Current bool
}

// Tone sorts statuses by how they should look.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Busy    Tone = "busy"
	Waiting Tone = "waiting"
	Neutral Tone = "neutral"
)

// Status is a state as the tools name it, such as timed_out.
type Status string

// Tone is Neutral for a status that it does not know.
func (s Status) Tone() Tone {
	switch s {
	case "succeeded", "completed", "passed", "applied", "online", "connected", "approved", "merged":
		return Good
	case "failed", "timed_out", "interrupted", "refused", "denied", "rejected", "in_doubt", "rolled_back":
		return Bad
	case "running", "queued", "cleaning", "verifying", "connecting", "starting", "held", "merging":
		return Busy
	case "waiting", "pending", "waiting_for_approval", "waiting_for_question", "blocked", "staged", "stale":
		return Waiting
	}
	return Neutral
}

// Fact is a row of a description list. It has a value or a time.
type Fact struct {
	Name string
	Link
	At time.Time
	// Code asks for a fixed-width face.
	Code bool
}

// Filters is a form that is sent by GET, with the search text as q.
type Filters struct {
	Action Href
	Query  string
	Fields []Field
	// Active says that something is filtered out. Action alone clears it.
	Active bool
}

// Field is one filter: a select if it has Options, in which the empty value means any, and else a text box.
type Field struct {
	Name, Label, Value string
	Options            []string
}

// List is one page of rows, newest first.
type List[Row any] struct {
	Filters Filters
	Rows    []Row
	// Older is the next page, which even an empty page of a search may have. Newest is set on all pages but the first.
	Older, Newest Href
}

// Login asks for an owner's password, or else for the access token.
type Login struct {
	// Action takes a POST of account and password, or of token.
	Action           Href
	Password         bool
	Account, Problem string
}

// Problem is a page that cannot be shown.
type Problem struct {
	Code          int
	Message, Hint string
}
