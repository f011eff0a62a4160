// Package agent drives coding agents behind one interface. It knows their
// protocols and settings, and nothing of MCP, the ledger or the sandbox.
package agent

import (
	"context"
	"io"
)

// The adapters, as a profile names them.
const (
	Codex      = "codex"
	CodexExec  = "codex-exec"
	Claude     = "claude"
	ACP        = "acp"
	GenericCLI = "generic-cli"
)

// Profile says which agent works, and how. It is frozen into a run's manifest, and holds no secret.
type Profile struct {
	ID          string `json:"id"`
	Adapter     string `json:"adapter"`
	Description string `json:"description,omitempty"`
	// Program is absolute. Args come before those that the adapter adds, and
	// for ACP include the one that selects the protocol, such as --acp.
	Program string   `json:"program"`
	Args    []string `json:"args,omitempty"`
	Model   string   `json:"model,omitempty"`
	// ProviderProfile names a profile in the agent's own settings.
	ProviderProfile string `json:"profile,omitempty"`
	ReadOnly        bool   `json:"read_only,omitempty"`
	// EnvNames and LoginFiles are what the agent gets of the user's, beside
	// what [Inherit] knows its CLI to need. A name may end in *. The files are absolute.
	EnvNames   []string `json:"env_names,omitempty"`
	LoginFiles []string `json:"login_files,omitempty"`
	// Env holds fixed values.
	Env map[string]string `json:"env,omitempty"`
	// Readable are files and folders that the sandbox must let the agent read, such as its scripts.
	Readable []string `json:"readable,omitempty"`
	// Manifest describes a generic CLI. Its Program is relative if the working directory must hold it.
	Manifest *CLIManifest `json:"manifest,omitempty"`
}

// Abilities are what a run can do beside starting and being cancelled.
type Abilities struct {
	Approvals    bool `json:"approvals,omitempty"`
	Questions    bool `json:"questions,omitempty"`
	Steering     bool `json:"steering,omitempty"`
	Continuation bool `json:"continuation,omitempty"`
}

// Brief is one run, as an adapter needs it.
type Brief struct {
	Profile Profile `json:"profile"`
	TaskID  string  `json:"task_id"`
	RunID   string  `json:"run_id"`
	Goal    string  `json:"goal"`
	// AllowedScope is everything if nil, and nothing if empty.
	AllowedScope           []string `json:"allowed_scope"`
	ForbiddenScope         []string `json:"forbidden_scope,omitempty"`
	AcceptanceCriteria     []string `json:"acceptance_criteria,omitempty"`
	ValidationRequirements []string `json:"validation_requirements,omitempty"`
	ContextFiles           []string `json:"context_files,omitempty"`
	KnowledgeRefs          []string `json:"knowledge_refs,omitempty"`
	Constraints            []string `json:"constraints,omitempty"`
	// Notes are the rest of the task's background, each with its label.
	Notes []string `json:"notes,omitempty"`
	// Checks are the command lines that Gangway will run on the result.
	Checks          []string `json:"checks,omitempty"`
	MaxChangedLines int      `json:"max_changed_lines,omitempty"`
	// Feedback says why an earlier run of the task was not enough.
	Feedback   string `json:"feedback,omitempty"`
	BaseCommit string `json:"base_commit,omitempty"`

	// Dir is where the agent works. RunDir and Home exist, and are writable to it.
	Dir    string `json:"dir"`
	RunDir string `json:"run_dir"`
	// Home is private to a conversation: a run that continues one gets the same folder.
	Home     string `json:"home"`
	UserHome string `json:"user_home"`
	// Conversation is what an earlier run gave [Host.Remember], or empty for a new one.
	Conversation string `json:"conversation,omitempty"`
	// Sandbox is the kind that [Host.Start] applies: bubblewrap, landlock, seatbelt or none.
	Sandbox string `json:"sandbox,omitempty"`
	// Caches are further folders that the sandbox lets commands write in. An agent's own sandbox is told of them.
	Caches []string `json:"caches,omitempty"`
	// Env is [Inheritance.Env]. It holds secrets, so it is never stored.
	Env []string `json:"-"`
}

// Launch is a program for a host to start.
type Launch struct {
	// Argv starts with an absolute path.
	Argv []string
	// Env adds to the sandbox's environment, and wins over it.
	Env []string
	// Dir is [Brief.Dir] if empty.
	Dir string
}

// Process is a started program. When it exits the host ends the rest of its
// tree, so that both readers come to their end.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader
	// Wait returns the exit code. It closes neither reader.
	Wait func() int
}

// Host is what a run offers its adapter. All methods may be called from several goroutines.
type Host interface {
	// Start runs a program in the sandbox. The host ends its tree once Run has
	// returned, or a few seconds after Run's context has ended.
	Start(Launch) (*Process, error)
	Emit(Event)
	// Ask blocks until there is an answer that [Request.Check] accepts. The host
	// shows one request at a time, and withdraws one whose context ends.
	// After [CancelTask] it also ends Run's context.
	Ask(context.Context, Request) (Answer, error)
	// Messages steer the agent. Only an adapter with [Abilities.Steering] reads them.
	Messages() <-chan string
	// Remember keeps the id by which a later run can continue the conversation.
	Remember(conversation string)
}

// Adapter speaks one agent's protocol.
type Adapter interface {
	Abilities() Abilities
	// Run returns when the agent has finished. If ctx ends first, it interrupts
	// the agent and returns ctx's error. Any other error is a fault.Error.
	Run(context.Context, Brief, Host) (Result, error)
}
