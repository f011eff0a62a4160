package view

import "time"

// Jobs lists commands, plans and the jobs behind runs.
type Jobs = List[JobRow]

// JobRow is a job in a list. Its Text is the start of the command.
type JobRow struct {
	ID string
	Link
	Status Status
	// Ending is such as "exit 1" or "supervisor_died", or empty.
	Ending             string
	Account, Workspace string
	At                 time.Time
	// Duration is 0 until it ends.
	Duration time.Duration
}

// Job is one job with its output.
type Job struct {
	JobRow
	Trace Link
	Facts []Fact
	Steps []Step
	// Streams are stdout and stderr, or a terminal's one. There are none once the output has been dropped.
	Streams []Stream
	// Commands are what a person can do about it in a terminal.
	Commands []Command
}

// Command is a line to copy into a terminal.
type Command struct{ Label, Line string }

// Step is one command of a job.
type Step struct {
	Name, Command, Ending string
	Status                Status
	Duration              time.Duration
	Finally               bool
}

// Stream is a stretch of output, by default the end.
type Stream struct {
	Name, Text string
	Size       int64
	// Each is set if there is more in that direction. Latest follows the end again.
	Earlier, Later, Latest Href
}

// Tasks lists delegated work.
type Tasks = List[TaskRow]

// TaskRow is a task in a list. Its Text is the start of the goal.
type TaskRow struct {
	ID string
	Link
	// Status is the run's, such as waiting_for_approval, while the task is running.
	Status                     Status
	Worker, Account, Workspace string
	At, UpdatedAt              time.Time
}

// Task is one task.
type Task struct {
	TaskRow
	Trace Link
	Goal  string
	// Allowed is ["**"] for everything, and empty for nothing.
	Allowed, Forbidden, Criteria []string
	Facts                        []Fact
	// Wait is the pending request or the blocker, or nil.
	Wait *Wait
	// Unobserved says that a chat agent had it, and so it has no run, diff or evidence.
	Unobserved bool
	// Runs choose whose events, diff and evidence are shown.
	Runs []Choice
	// Claims is the worker's word, and Evidence what Gangway saw. Each is nil until there is one.
	Claims   *Claims
	Evidence *Evidence
	// Files sets the two side by side.
	Files []FileVerdict
	// FilesClaimed says that the worker listed files. Codex, Claude Code and Gemini CLI never do, which denies nothing.
	FilesClaimed bool
	// Events are the run's, oldest first.
	Events                     []Event
	EarlierEvents, LaterEvents Href
	// History is the task's revisions, oldest first.
	History  []Event
	Diff     Diff
	Commands []Command
}

// Claims are not verified.
type Claims struct {
	Outcome     Status
	Summary     string
	Checks      []Check
	Limitations []string
}

// Evidence decides.
type Evidence struct {
	Outcome Status
	Checks  []Check
	Facts   []Fact
}

// Check is a command that was run, or is said to have been.
type Check struct {
	Name     string
	Status   Status
	Duration time.Duration
	// Detail is one line, and Output the end of what a failed check printed.
	Detail, Output string
}

// FileVerdict is a path that the worker says it changed, or did change.
type FileVerdict struct {
	Path string
	// Rejected says that it is outside the scope.
	Claimed, Observed, Rejected bool
}

// Diff is changes to files.
type Diff struct {
	Files          []FileDiff
	Added, Removed int
	// Note says what is missing, and why.
	Note string
}

// FileDiff is the changes to one file.
type FileDiff struct {
	// From is set for a move.
	Path, From string
	// Action is create, edit, delete or move.
	Action         string
	Added, Removed int
	Lines          []Line
	Note           string
}

// LineKind says what a line of a diff is.
type LineKind string

// The kinds. A Hunk line is an @@ header.
const (
	Hunk    LineKind = "hunk"
	Context LineKind = "context"
	Added   LineKind = "added"
	Removed LineKind = "removed"
)

// Line is a line of a diff, without its sign. A number is 0 on the side that lacks the line.
type Line struct {
	Kind     LineKind
	Old, New int
	Text     string
}

// Changes lists what file tools did.
type Changes = List[ChangeRow]

// ChangeRow is a change in a list. Its Text is the summary.
type ChangeRow struct {
	ID string
	Link
	// Status is applied, undone or permanent.
	Status                   Status
	Tool, Account, Workspace string
	At                       time.Time
}

// Change is one change.
type Change struct {
	ChangeRow
	Trace Link
	Facts []Fact
	Diff  Diff
	// Undo is the command that reverts it. Where there is none, NoUndo says why.
	Undo, NoUndo string
}
