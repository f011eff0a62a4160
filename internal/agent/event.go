package agent

// The types of event that adapters emit.
const (
	TurnStarted         = "turn.started"
	AgentMessage        = "agent.message"
	CommandStarted      = "command.started"
	CommandCompleted    = "command.completed"
	FileChangeStarted   = "file_change.started"
	FileChangeCompleted = "file_change.completed"
	ToolStarted         = "tool.started"
	ToolCompleted       = "tool.completed"
	ProviderError       = "provider.error"
)

// The statuses of a completed command, file change or tool.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Declined  = "declined"
)

// Event is one thing that the agent did, the same for every CLI. All but its
// type is the payload. It holds no output of a command and no id of the provider's.
type Event struct {
	Type    string `json:"-"`
	Text    string `json:"text,omitempty"`
	Command string `json:"command,omitempty"`
	Tool    string `json:"tool,omitempty"`
	// Paths are relative to the agent's folder, or <outside-workdir>.
	Paths    []string `json:"paths,omitempty"`
	Status   string   `json:"status,omitempty"`
	ExitCode *int     `json:"exit_code,omitempty"`
	// Truncated says that a text was cut.
	Truncated bool `json:"truncated,omitempty"`
}
