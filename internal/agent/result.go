package agent

// MaxResultBytes bounds an agent's last words.
const MaxResultBytes = 8 << 20

// Result is what the agent says of its work. None of it is verified.
type Result struct {
	// Text is its last message, whole.
	Text   string
	Claims Claims
}

// The outcomes that a worker can claim.
const (
	OutcomeCompleted = "completed"
	OutcomeBlocked   = "blocked"
)

// Claims are the fields of an engineering-worker/1 result.
type Claims struct {
	Outcome string `json:"outcome"`
	Summary string `json:"summary,omitempty"`
	// ChangedFiles is nil if the worker gives no list, and empty if it says that it changed nothing.
	ChangedFiles     []string     `json:"changed_files,omitzero"`
	Validation       []Validation `json:"validation,omitempty"`
	KnownLimitations []string     `json:"known_limitations,omitempty"`
	ExitCode         int          `json:"exit_code,omitempty"`
	BlockedReason    string       `json:"blocked_reason,omitempty"`
	// BlockerClassification is a blocker's reason, in lower case.
	BlockerClassification  string         `json:"blocker_classification,omitempty"`
	ImplementationComplete *bool          `json:"implementation_complete,omitempty"`
	Git                    map[string]any `json:"git,omitempty"`
	Environment            map[string]any `json:"environment,omitempty"`
}

// Validation is a check that the worker says it ran.
type Validation struct {
	Command string `json:"command"`
	// Status is passed, failed or not_run.
	Status  string         `json:"status"`
	Summary string         `json:"summary,omitempty"`
	Counts  map[string]int `json:"counts,omitempty"`
}
