package advisor

import (
	"cmp"
	"context"
)

// Submission is all that the service learns of a task that is being delegated.
type Submission struct {
	// Runtime is the worker profile, and Workdir the workspace's alias.
	Runtime            string   `json:"runtime"`
	Workdir            string   `json:"workdir"`
	Profile            string   `json:"profile"`
	IsContinuation     bool     `json:"is_continuation"`
	Prompt             string   `json:"prompt"`
	AllowedScope       []string `json:"allowed_scope,omitzero"`
	ForbiddenScope     []string `json:"forbidden_scope,omitempty"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitempty"`
	Checks             []string `json:"checks,omitempty"`
}

// Preflight says how well a task is stated. Each score is the probability that its statement holds.
type Preflight struct {
	Status       string             `json:"status"`
	Scores       map[string]float64 `json:"scores,omitempty"`
	ExecutionFit string             `json:"execution_fit,omitempty"`
}

// Routing says who might do a task best.
type Routing struct {
	Status           string  `json:"status"`
	RequestedRuntime string  `json:"requested_runtime"`
	Recommendation   string  `json:"recommendation,omitempty"`
	Confidence       float64 `json:"confidence,omitempty"`
	Matches          *bool   `json:"matches_requested_runtime,omitempty"`
	// Automatic is always false: the requested profile runs.
	Automatic bool `json:"automatic"`
}

// TaskAdvice is what one inquiry says of a submission.
type TaskAdvice struct {
	Preflight Preflight
	Routing   Routing
}

// Preflight asks about a submission. workers describes the installed profiles, by id.
// first is true for one call on each occasion.
func (a *Advisor) Preflight(ctx context.Context, o Occasion, s Submission, workers func() map[string]string) (_ TaskAdvice, first bool) {
	r, first := a.advise(ctx, o, func() inquiry { return inquiry{State: s, Questions: taskQuestions(workers())} })
	route := r.Answers["route_recommendation"]
	advice := TaskAdvice{
		Preflight{Status: r.status(), Scores: r.scores(), ExecutionFit: r.Answers["execution_fit"].Choice},
		Routing{Status: r.status(), RequestedRuntime: s.Runtime, Recommendation: route.Choice, Confidence: rounded(route.Confidence)},
	}
	if r.status() == OK {
		advice.Routing.Matches = new(route.Choice == s.Runtime)
	}
	return advice, first
}

func taskQuestions(workers map[string]string) map[string]question {
	routes := map[string]string{
		"direct_tools": "A few reads, searches or exact edits would do, with no agent.",
		"human_review": "A person should look first: the task is risky, or too vague to act on.",
	}
	for id, description := range workers {
		routes[id] = cmp.Or(description, "The coding agent "+id+".")
	}
	return map[string]question{
		"single_objective": whether("Does the task ask for one thing?",
			"It has one outcome.", "It bundles outcomes that could be separate tasks."),
		"mutation_boundary_explicit": whether("Does the task say what may be changed?",
			"Its text or its scope lists bound the changes, or rule them out.", "The agent must guess what it may change."),
		"stop_condition_explicit": whether("Does the task say when the agent should stop?",
			"It names what counts as done, or when to give up.", "It is open-ended."),
		"verification_evidence_explicit": whether("Does the task say how success is shown?",
			"It names checks, tests or evidence to return.", "Nothing would show that it worked."),
		"execution_fit": {choice, "What kind of work is this?", map[string]string{
			"direct_tools": "Known reads or edits, which plain file tools can make.",
			"native_agent": "Exploring, running commands and iterating, which needs a coding agent.",
			"unclear":      "The task says too little to tell.",
		}},
		"route_recommendation": {choice, "Who should take this task?", routes},
	}
}
