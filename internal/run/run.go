// Package run carries out one attempt at a task, as a job.
//
// A server's [Engine] freezes a [Manifest] and starts a supervisor, in which
// [Work] prepares a tree, lets an agent work in it, and verifies what came of
// that. The two sides share the run's folder, which outlives the job's spool.
// Nothing here opens the ledger or checks a caller's authority.
package run

import (
	"time"

	"gangway/internal/agent"
	"gangway/internal/worktree"
)

// Status is how far a run got.
type Status string

// The statuses. Those from Completed on are final.
const (
	Queued             Status = "queued"
	Running            Status = "running"
	WaitingForApproval Status = "waiting_for_approval"
	WaitingForQuestion Status = "waiting_for_question"
	Verifying          Status = "verifying"
	Completed          Status = "completed"
	Blocked            Status = "blocked"
	Failed             Status = "failed"
	Cancelled          Status = "cancelled"
	TimedOut           Status = "timed_out"
	Interrupted        Status = "interrupted"
)

// Final reports whether a run with this status has ended.
func (s Status) Final() bool {
	switch s {
	case Completed, Blocked, Failed, Cancelled, TimedOut, Interrupted:
		return true
	default:
		return false
	}
}

// OfTask is the status of the task whose latest run has this one.
func (s Status) OfTask() string {
	switch {
	case !s.Final():
		return string(Running)
	case s == Interrupted:
		return string(Blocked)
	case s == TimedOut:
		return string(Failed)
	}
	return string(s)
}

const (
	phaseDependencies = "dependency_wait"
	phaseSlot         = "slot_wait"
	phasePreparing    = "preparing"
	phaseSetup        = "setup"
	phaseWorking      = "working"
	phaseInspecting   = "inspecting"
	phaseChecking     = "checking"
)

// State is a run as it stood at one moment.
type State struct {
	Progress
	// Outcome is set if, and only if, the status is final.
	Outcome *Outcome
}

// Progress is what is known of a run at any time.
type Progress struct {
	Status Status `json:"status"`
	// Phase says what a run that has not ended is at.
	Phase string `json:"phase,omitempty"`
	// WaitingFor are the tasks that have not completed yet.
	WaitingFor     []string  `json:"waiting_for,omitempty"`
	Pending        *Request  `json:"pending_request,omitempty"`
	ManifestSHA256 string    `json:"manifest_sha256,omitempty"`
	DeadlineAt     time.Time `json:"deadline_at,omitzero"`
	// Site is set from the moment that there may be a tree, and Prepared once that has its baseline.
	// Until then no worker has touched it.
	Site     *worktree.Site `json:"site,omitempty"`
	Prepared bool           `json:"prepared,omitempty"`
	// Includes are the dependencies whose unmerged changes the tree started with.
	Includes []string `json:"includes,omitempty"`
	// Warnings say what the tree lacks.
	Warnings []string `json:"warnings,omitempty"`
	// Conversation lets a later run continue the agent's.
	Conversation string `json:"conversation,omitempty"`
}

// Outcome is how a run ended.
type Outcome struct {
	// ErrorCode is the finer cause of any status but completed.
	ErrorCode string   `json:"error_code,omitempty"`
	Blocker   *Blocker `json:"blocker,omitempty"`
	Evidence  Evidence `json:"evidence"`
	// Snapshot is the commit that holds what the worker left, whatever the status, if that could be taken.
	Snapshot string `json:"snapshot,omitempty"`
	// VerifiedCommit is the Snapshot of a completed run.
	VerifiedCommit string  `json:"verified_commit,omitempty"`
	Result         *Result `json:"result,omitempty"`
	// Survivors are processes that could not be ended.
	Survivors  int       `json:"survivors,omitempty"`
	FinishedAt time.Time `json:"finished_at"`
}

// Blocker says why a task cannot go on.
type Blocker struct {
	Reason        string   `json:"reason"`
	Summary       string   `json:"summary"`
	NeedFromOwner string   `json:"need_from_owner,omitempty"`
	EvidenceRefs  []string `json:"evidence_refs,omitempty"`
}

// The reasons of a blocker.
const (
	ReasonCode                  = "code"
	ReasonTestFailure           = "test_failure"
	ReasonValidationEnvironment = "validation_environment"
	ReasonPermission            = "permission"
	ReasonToolFailure           = "tool_failure"
	ReasonExternalDependency    = "external_dependency"
	ReasonScopeConflict         = "scope_conflict"
	ReasonPlanConflict          = "plan_conflict"
	ReasonDecisionRequired      = "decision_required"
	ReasonContextStale          = "context_stale"
	ReasonRepositoryDiverged    = "repository_diverged"
	ReasonOther                 = "other"
)

// Reasons lists them all.
func Reasons() []string {
	return []string{
		ReasonCode, ReasonTestFailure, ReasonValidationEnvironment, ReasonPermission, ReasonToolFailure, ReasonExternalDependency,
		ReasonScopeConflict, ReasonPlanConflict, ReasonDecisionRequired, ReasonContextStale, ReasonRepositoryDiverged, ReasonOther,
	}
}

// Evidence keeps its three sources apart. Only the last two decide.
type Evidence struct {
	WorkerReported      *agent.Claims `json:"worker_reported,omitempty"`
	RunnerObserved      *Observed     `json:"runner_observed,omitempty"`
	ServerAuthoritative Authoritative `json:"server_authoritative"`
}

// Observed is what the supervisor saw for itself. It is absent if the tree could not be inspected.
type Observed struct {
	// The lists are cut to fit a reply. The counts are then set, and are those of the whole.
	ChangedFiles  []string `json:"changed_files"`
	RejectedFiles []string `json:"rejected_files"`
	ChangedCount  int      `json:"changed_count,omitempty"`
	RejectedCount int      `json:"rejected_count,omitempty"`
	ChangedLines  int      `json:"changed_lines,omitempty"`
	// IgnoredFiles are changed files that git ignores, and a merge therefore lacks.
	IgnoredFiles []string `json:"ignored_files,omitempty"`
	// SetAside names the protected files that the worker planted.
	SetAside []string      `json:"set_aside,omitempty"`
	Checks   []CheckResult `json:"checks"`
}

// Authoritative is what Gangway fixed before the worker started.
type Authoritative struct {
	RunID          string `json:"run_id"`
	WorkerProfile  string `json:"worker_profile,omitempty"`
	BaseCommit     string `json:"base_commit,omitempty"`
	Branch         string `json:"branch,omitempty"`
	Sandbox        string `json:"sandbox,omitempty"`
	ManifestSHA256 string `json:"manifest_sha256,omitempty"`
}
