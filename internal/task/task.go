// Package task keeps the ledger of delegated work. A task is an intent, and a
// run is one attempt at it. Every change of a task is a revision with a receipt.
package task

import (
	"fmt"
	"strings"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/worktree"
)

// Status is where a task stands.
type Status string

// The statuses.
const (
	Ready     Status = "ready"
	Running   Status = "running"
	Blocked   Status = "blocked"
	Failed    Status = "failed"
	Completed Status = "completed"
	Cancelled Status = "cancelled"
	Closed    Status = "closed"
)

// Type says what a task asks for.
type Type string

// The types.
const (
	Implementation Type = "implementation"
	Diagnosis      Type = "diagnosis"
)

// Isolation says where a task's worker writes.
type Isolation string

// The isolations.
const (
	InWorktree Isolation = "worktree"
	InPlace    Isolation = "in_place"
)

// Payload is what the owner asks for. For a diagnosis, Goal states the problem.
type Payload struct {
	Goal string `json:"goal"`
	// AllowedScope is everything if nil, and nothing if empty.
	AllowedScope       []string `json:"allowed_scope,omitzero"`
	ForbiddenScope     []string `json:"forbidden_scope,omitempty"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitempty"`
	// Checks name registered commands.
	Checks          []string `json:"checks,omitempty"`
	MaxChangedLines int      `json:"max_changed_lines,omitempty"`
	Background
}

// Task is a task's record in the ledger.
type Task struct {
	ID       string `json:"task_id"`
	Type     Type   `json:"type"`
	Status   Status `json:"status"`
	Revision int    `json:"revision"`
	// Authority is the creator's. Every access takes at least as much, and every run has exactly as much.
	Authority     policy.Authority `json:"authority"`
	CallID        string           `json:"call_id"`
	CorrelationID string           `json:"correlation_id,omitempty"`
	CreatedAt     time.Time        `json:"created_at"`
	UpdatedAt     time.Time        `json:"updated_at"`

	Payload       Payload   `json:"payload"`
	Isolation     Isolation `json:"isolation"`
	WorkerProfile string    `json:"worker_profile,omitempty"`
	DependsOn     []string  `json:"depends_on,omitempty"`
	ContinuesFrom string    `json:"continues_from,omitempty"`
	// Feedback is for the next run.
	Feedback string `json:"feedback,omitempty"`

	// Conversation is the agent's, and HomeOf the task that began it, whose private home it lives in.
	Conversation Conversation `json:"conversation,omitzero"`
	HomeOf       string       `json:"home_of"`

	// Site is set by the first run. Its Base is empty until a tree has been begun, and Prepared says that it was finished.
	Site     *worktree.Site `json:"site,omitempty"`
	Prepared bool           `json:"prepared,omitempty"`
	// Includes are the dependencies whose unmerged changes the tree started with.
	Includes []string `json:"includes,omitempty"`
	// Kept says why a worktree that was due to go is still there, and KeptAt when retention last looked.
	Kept   string    `json:"kept,omitempty"`
	KeptAt time.Time `json:"kept_at,omitzero"`
	// Removed says that the worktree is gone, and RescuedTo which ref took its unmerged work.
	Removed   bool   `json:"removed,omitempty"`
	RescuedTo string `json:"rescued_to,omitempty"`

	// Run is the latest, or nil. Resuming clears Blocker, Evidence and VerifiedCommit.
	Run      *Run          `json:"run,omitempty"`
	Blocker  *run.Blocker  `json:"blocker,omitempty"`
	Evidence *run.Evidence `json:"evidence,omitempty"`
	// VerifiedCommit holds exactly what passed verification.
	VerifiedCommit string `json:"verified_commit,omitempty"`
	MergedCommit   string `json:"merged_commit,omitempty"`
	// Merge is the latest, or nil. Rebase says that the next run moves the work onto HEAD, which it did not fit.
	Merge      *run.Merge `json:"merge,omitempty"`
	MergeAsker Asker      `json:"merge_asker,omitzero"`
	Rebase     bool       `json:"rebase,omitempty"`
	// Checkpoints are the task's own, oldest first. SourceCheckpoint is what a diagnosis looks at.
	Checkpoints      []Checkpoint `json:"checkpoints,omitempty"`
	SourceCheckpoint *Checkpoint  `json:"source_checkpoint,omitempty"`

	Claim *Claim `json:"claim,omitempty"`
	// Assignment is set on a chat agent's task, until a run takes it over.
	Assignment *Assignment `json:"assignment,omitempty"`

	// Receipt is that of the current revision.
	Receipt Receipt `json:"receipt"`

	// Span is below the call that created it, and ends when the task first stops, which sets Rested.
	Span   ident.Span `json:"span,omitzero"`
	Rested bool       `json:"rested,omitempty"`

	seq int64
}

// Run is the ledger's record of one attempt.
type Run struct {
	ID            string           `json:"run_id"`
	JobID         string           `json:"job_id,omitempty"`
	CallID        string           `json:"call_id"`
	Authority     policy.Authority `json:"authority"`
	WorkerProfile string           `json:"worker_profile,omitempty"`
	KeyHash       string           `json:"key_hash,omitempty"`
	CreatedAt     time.Time        `json:"created_at"`
	Deadline      time.Time        `json:"deadline_at"`
	// Recovered says that the owner asked for it to be stopped with [Engine.Recover].
	Recovered bool       `json:"recovered,omitempty"`
	Span      ident.Span `json:"span,omitzero"`
	// Heard is the last of the run's own events that the ledger has taken in, and Asked the request that was open then.
	Heard int64 `json:"heard,omitempty"`
	Asked Asked `json:"asked,omitzero"`
	// endIsNews is set from the taking in of the Outcome until that is stored.
	endIsNews bool

	// The rest is from the run's own files. The ledger's copy is current once there is an Outcome.
	Status         run.Status   `json:"status"`
	Phase          string       `json:"phase,omitempty"`
	WaitingFor     []string     `json:"-"`
	Pending        *run.Request `json:"-"`
	ManifestSHA256 string       `json:"manifest_sha256,omitempty"`
	Base           string       `json:"base,omitempty"`
	Warnings       []string     `json:"warnings,omitempty"`
	Outcome        *run.Outcome `json:"outcome,omitempty"`
}

// Conversation is an agent's own memory of its work, which only the same worker profile can continue.
type Conversation struct {
	ID      string `json:"id"`
	Profile string `json:"worker_profile"`
}

// Worktree is the counterpart of the workspace in the task's worktree, or empty if it has none and expects none.
func (t Task) Worktree() string {
	if t.Site == nil || t.Site.InPlace || t.Removed || t.Site.Base == "" && t.Status != Running {
		return ""
	}
	return t.Site.WorkDir()
}

// Title is the start of the goal, on one line.
func (t Task) Title() string {
	return fmt.Sprintf("%.100s", strings.Join(strings.Fields(t.Payload.Goal), " "))
}

// Receipt proves one revision.
type Receipt struct {
	TaskID         string    `json:"task_id"`
	Action         string    `json:"action"`
	PreviousStatus Status    `json:"previous_status,omitempty"`
	Status         Status    `json:"status"`
	Revision       int       `json:"revision"`
	RunID          string    `json:"run_id,omitempty"`
	Note           string    `json:"note,omitempty"`
	Account        string    `json:"account,omitempty"`
	CallID         string    `json:"call_id,omitempty"`
	At             time.Time `json:"at"`
}
