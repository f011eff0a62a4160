package job

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/secret/mask"
	"gangway/internal/shell"
)

// formatVersion covers the manifest, the outcome, the layout of output and the
// control messages. It goes up when an older binary would get one of them wrong.
const formatVersion = 1

// workVersion is that of a manifest with [Work], which a binary that knows only steps must refuse.
const workVersion = 2

// manifest is what a supervisor is to do. It is written once, before the job is accepted.
type manifest struct {
	Version   int              `json:"version"`
	ID        string           `json:"job_id"`
	Label     string           `json:"label"`
	Authority policy.Authority `json:"authority"`
	CreatedAt time.Time        `json:"created_at"`
	Span      ident.Span       `json:"span,omitzero"`
	TaskID    string           `json:"task_id,omitempty"`
	Sandbox   string           `json:"sandbox"`
	// Policy is absent if, and only if, there is no sandbox.
	Policy *confine.Policy `json:"policy,omitempty"`
	// ControlToken proves to the supervisor that a peer can read this file.
	ControlToken string `json:"control_token"`
	Steps        []Step `json:"steps"`
	// Slots is how many jobs of its queue may run at once. After SlotSeconds, if set, it runs on without one.
	Slots       int `json:"slots"`
	SlotSeconds int `json:"slot_seconds,omitempty"`

	Plan      bool     `json:"plan,omitempty"`
	Finally   []Step   `json:"finally_steps,omitempty"`
	DependsOn []string `json:"depends_on,omitempty"`
	Files     []File   `json:"temporary_files,omitempty"`
	// ExpiresAt is set for a job that was staged.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Work is set if, and only if, there are no steps.
	Work *Work `json:"work,omitempty"`

	Prints []mask.Print `json:"secret_prints,omitempty"`
}

func (m manifest) format() int {
	if m.Work != nil {
		return workVersion
	}
	return formatVersion
}

// begun is the progress of a job that was admitted at once.
func (m manifest) begun() Outcome {
	progress := Outcome{Status: Running, Sandbox: m.Sandbox, Shell: advice(m.allSteps())}
	if m.Work != nil {
		progress.WorkKind = m.Work.Kind
	}
	return progress
}

// input is how the job can be fed. Work never can.
func (m manifest) input() Input {
	if m.Work != nil {
		return ""
	}
	return m.Steps[0].Input
}

func (m manifest) isCommand() bool { return !m.Plan && m.Work == nil }

func (m manifest) allSteps() []Step { return slices.Concat(m.Steps, m.Finally) }

// Step is one command of a job. Steps run in turn until one fails.
type Step struct {
	Name string   `json:"name,omitempty"`
	Argv []string `json:"argv"`
	// Dir is absolute, and the caller has checked that the job's authority reaches it.
	Dir            string `json:"dir"`
	TimeoutSeconds int    `json:"timeout_seconds"`
	AllowFailure   bool   `json:"allow_failure,omitempty"`
	Discard        bool   `json:"discard_output,omitempty"`
	Input          Input  `json:"input,omitempty"`
	// EnvNames, which are sorted, and StdinBytes are all that is stored of what the caller added.
	EnvNames   []string `json:"env_names,omitempty"`
	StdinBytes int      `json:"stdin_bytes,omitempty"`

	Resources Resources `json:"resources,omitzero"`
	// Env is the whole environment. Of it and Stdin, only a draft's own reach the disk.
	Env   []string `json:"-"`
	Stdin []byte   `json:"-"`
	// ShellEnv, Notes and what follows come from [Step.UseShell].
	ShellEnv  []string    `json:"shell_env,omitempty"`
	Notes     shell.Notes `json:"shell,omitzero"`
	text      string
	shellName string
	refusal   error

	inputsLost bool
}

// handover is the part of a job that may be secret, so it goes to the supervisor through a pipe.
type handover struct {
	Steps   []stepInput `json:"steps"`
	Files   [][]byte    `json:"files"`
	Secrets []byte      `json:"secrets,omitempty"`
	// Forecast comes alone, and makes the supervisor a spare.
	Forecast *forecast `json:"forecast,omitempty"`
	// Coming also stands alone, and tells a spare that a call for a command has come.
	Coming bool `json:"coming,omitempty"`
	// Written tells it that the manifest is there, though the job may yet be refused.
	Written bool `json:"written,omitempty"`
}

// stepInput holds bytes, which keep values that are not UTF-8.
type stepInput struct {
	Env   []byte `json:"env"`
	Stdin []byte `json:"stdin"`
	Lost  bool   `json:"lost,omitempty"`
}

func (m manifest) inputs(env func(Step) []string) (inputs handover) {
	for _, step := range m.allSteps() {
		inputs.Steps = append(inputs.Steps, stepInput{Env: []byte(strings.Join(env(step), "\x00")), Stdin: step.Stdin, Lost: step.inputsLost})
	}
	for _, file := range m.Files {
		inputs.Files = append(inputs.Files, file.Content)
	}
	if m.Work != nil {
		inputs.Secrets = m.Work.Secrets
	}
	return inputs
}

func (m manifest) restore(inputs handover) error {
	if len(inputs.Steps) != len(m.Steps)+len(m.Finally) || len(inputs.Files) != len(m.Files) {
		return errors.New("the inputs do not match the manifest")
	}
	for i, input := range inputs.Steps[:len(m.Steps)] {
		m.Steps[i].restore(input)
	}
	for i, input := range inputs.Steps[len(m.Steps):] {
		m.Finally[i].restore(input)
	}
	for i, content := range inputs.Files {
		m.Files[i].Content = content
	}
	if m.Work != nil {
		m.Work.Secrets = inputs.Secrets
	}
	return nil
}

func (s *Step) restore(input stepInput) {
	s.Env = strings.FieldsFunc(string(input.Env), func(r rune) bool { return r == 0 })
	s.Stdin, s.inputsLost = input.Stdin, input.Lost
}

func (m manifest) complete() bool {
	if m.Work != nil {
		return m.Version == workVersion && m.Work.complete() && m.Sandbox == m.Work.sandbox() && m.ControlToken != "" && m.Slots > 0 && len(m.allSteps()) == 0
	}
	return m.Sandbox == m.Policy.Name() && m.ControlToken != "" && len(m.Steps) > 0 && m.Slots > 0 && (m.Plan || len(m.Finally) == 0) && checkFiles(m.Files) == nil &&
		!slices.ContainsFunc(m.allSteps(), func(s Step) bool { return len(s.Argv) == 0 || s.Dir == "" || s.TimeoutSeconds <= 0 })
}

// outcomeFile is an Outcome as the spool and the ledger keep it.
type outcomeFile struct {
	Version int    `json:"version"`
	ID      string `json:"job_id"`
	Outcome
}

func encodeOutcome(id string, outcome Outcome) []byte {
	encoded, _ := json.Marshal(outcomeFile{formatVersion, id, outcome}) // It holds only strings, numbers and the time.
	return encoded
}

func decodeOutcome(id string, encoded []byte) (Outcome, error) {
	var file outcomeFile
	// One pass is enough for an outcome that is in order.
	if json.Unmarshal(encoded, &file) != nil || file.Version != formatVersion || file.ID != id {
		file = outcomeFile{}
		if err := decodeVersioned(id, encoded, &file); err != nil {
			return Outcome{}, err
		}
	}
	if !file.Status.Final() || file.FinishedAt.IsZero() {
		return Outcome{}, damaged(errors.New("the outcome is incomplete"))
	}
	return file.Outcome, nil
}

func (m manifest) decodeProgress(encoded []byte) (Outcome, error) {
	var file outcomeFile
	if err := decodeVersioned(m.ID, encoded, &file); err != nil {
		return Outcome{}, err
	}
	if !slices.Contains([]Status{Staged, Queued, Running, Cleaning}, file.Status) || file.Recoveries < 0 ||
		len(file.Steps) > len(m.Steps) || len(file.Finally) > len(m.Finally) ||
		slices.ContainsFunc(file.WaitingFor, func(id string) bool { return !ident.Valid(idPrefix, id) }) {
		return Outcome{}, damaged(errors.New("the progress does not match the manifest"))
	}
	return file.Outcome, nil
}

// decodeVersioned refuses a file of another job or of a later format.
func decodeVersioned(id string, encoded []byte, target any) error {
	var head struct {
		Version int    `json:"version"`
		ID      string `json:"job_id"`
	}
	err := json.Unmarshal(encoded, &head)
	switch {
	case err != nil:
		return damaged(err)
	case head.Version > formatVersion:
		return fault.New(fault.Unavailable, "job_too_new", "A newer Gangway wrote this job's files.").
			WithHint("Ask the owner to restart this server with the newer Gangway.").WithRetry(false)
	case head.Version < 1 || head.ID != id:
		return damaged(errors.New("the file has no version, or is another job's"))
	}
	if err := json.Unmarshal(encoded, target); err != nil {
		return damaged(err)
	}
	return nil
}

func damaged(cause error) error {
	return fault.New(fault.IntegrityError, "spool_damaged", "The job's files were damaged or replaced.").
		WithHint("Check what the command did before you run it again, and tell the owner.").WithCause(cause)
}
