// Package task keeps the ledger of delegated work. A task is an intent, and a
// run is one attempt at it. Every change of a task is a revision with a receipt.
package task

import (
	"time"

	"gangway/internal/policy"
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

// Background informs a worker. Gangway enforces none of it.
type Background struct {
	ParentIntent           string   `json:"parent_intent,omitempty"`
	Risk                   string   `json:"risk,omitempty"`
	ValidationRequirements []string `json:"validation_requirements,omitempty"`
	ContextFiles           []string `json:"context_files,omitempty"`
	KnowledgeRefs          []string `json:"knowledge_refs,omitempty"`
	Constraints            []string `json:"constraints,omitempty"`

	DesiredOutcome      string   `json:"desired_outcome,omitempty"`
	ConfirmedFacts      []string `json:"confirmed_facts,omitempty"`
	EvidenceRefs        []string `json:"evidence_refs,omitempty"`
	DisprovedHypotheses []string `json:"disproved_hypotheses,omitempty"`
	OpenQuestions       []string `json:"open_questions,omitempty"`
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

	// Run is the latest, or nil.
	Run *Run `json:"run,omitempty"`
	// VerifiedCommit holds exactly what passed verification, while the task is completed.
	VerifiedCommit string `json:"verified_commit,omitempty"`
	MergedCommit   string `json:"merged_commit,omitempty"`

	// Receipt is that of the current revision.
	Receipt Receipt `json:"receipt"`

	seq int64
}

// Run is the ledger's record of one attempt.
type Run struct {
	ID            string           `json:"run_id"`
	JobID         string           `json:"job_id,omitempty"`
	CallID        string           `json:"call_id"`
	Authority     policy.Authority `json:"authority"`
	WorkerProfile string           `json:"worker_profile,omitempty"`
	CreatedAt     time.Time        `json:"created_at"`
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
