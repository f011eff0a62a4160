package agent

// The names of the formats that a generic worker is described in, and speaks.
const (
	ManifestSchema = "engineering-cli-adapter/1"
	WorkerProtocol = "engineering-worker/1"
)

// CLIManifest is an engineering-cli-adapter/1 file that has been checked.
type CLIManifest struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Command string `json:"command"`
	// Arguments, WorkingDirectory and ResultPath may hold the [ManifestVariables].
	Arguments        []string `json:"arguments"`
	WorkingDirectory string   `json:"working_directory"`
	// PromptArgument comes before the path of the request. Without one, the request goes to stdin.
	PromptArgument string `json:"prompt_argument,omitempty"`
	// WrapPrompt puts instructions for a model before a request on stdin.
	WrapPrompt bool `json:"wrap_prompt,omitempty"`
	// ResultPath is the file with the result. Without one, the result is on stdout:
	// the last FinalEvent, or without that the last JSON object.
	ResultPath       string      `json:"result_path,omitempty"`
	FinalEvent       *FinalEvent `json:"final_event,omitempty"`
	SuccessExitCodes []int       `json:"success_exit_codes"`
}

// FinalEvent marks the result among JSON lines.
type FinalEvent struct {
	Field  string `json:"field"`
	Equals string `json:"equals"`
}

// ManifestVariables are all that a manifest may write as ${name}. None holds a task's text.
func ManifestVariables() []string {
	return []string{"repo_root", "run_dir", "task_id", "dispatch_run_id", "profile", "model"}
}
