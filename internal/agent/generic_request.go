package agent

import (
	"slices"

	"gangway/internal/plainjson"
)

// workerRequest is the request of engineering-worker/1. Workers may refuse an
// unknown key, so it has no more than that format does.
type workerRequest struct {
	Protocol  string `json:"protocol"`
	RequestID string `json:"request_id"`
	Task      struct {
		ID                     string   `json:"id"`
		Type                   string   `json:"type"`
		Goal                   string   `json:"goal"`
		AllowedScope           []string `json:"allowed_scope"`
		ForbiddenScope         []string `json:"forbidden_scope"`
		AcceptanceCriteria     []string `json:"acceptance_criteria"`
		ValidationRequirements []string `json:"validation_requirements"`
		ContextFiles           []string `json:"context_files"`
		KnowledgeRefs          []string `json:"knowledge_refs"`
	} `json:"task"`
	Repository struct {
		Root       string `json:"root"`
		BaseCommit string `json:"base_commit"`
	} `json:"repository"`
	Worker struct {
		Role string `json:"role"`
	} `json:"worker"`
}

func workerRequestFor(brief Brief) workerRequest {
	list := func(parts ...[]string) []string { return append([]string{}, slices.Concat(parts...)...) }
	request := workerRequest{Protocol: WorkerProtocol, RequestID: brief.RunID}
	task := &request.Task
	task.ID, task.Type, task.Goal = brief.TaskID, "IMPLEMENTATION", brief.Goal
	task.AllowedScope, task.ForbiddenScope = list(brief.AllowedScope), list(brief.ForbiddenScope)
	if brief.AllowedScope == nil {
		task.AllowedScope = []string{"."}
	}
	task.AcceptanceCriteria = list(brief.AcceptanceCriteria, brief.Constraints)
	if brief.Feedback != "" {
		task.AcceptanceCriteria = append(task.AcceptanceCriteria, "Address this feedback on an earlier attempt: "+brief.Feedback)
	}
	task.ValidationRequirements = list(brief.ValidationRequirements, brief.Checks)
	task.ContextFiles, task.KnowledgeRefs = list(brief.ContextFiles), list(brief.KnowledgeRefs)
	request.Repository.Root, request.Repository.BaseCommit = brief.Dir, brief.BaseCommit
	request.Worker.Role = "JUNIOR"
	return request
}

// encode returns one line, and leaves <, > and & as the goal has them.
func (r workerRequest) encode() ([]byte, error) {
	line, err := plainjson.Marshal(r)
	return append(line, '\n'), err
}

// wrapperInstructions hold no line that is a JSON object, so that a worker
// which echoes them cannot seem to have answered.
const wrapperInstructions = `Carry out the coding task in the request on the last line.

Change only paths in allowed_scope ("." is everything), and none in forbidden_scope.
Do not commit, stash, reset or switch branches: leave your changes in the working tree.
Run what validation_requirements lists. If you cannot finish within these bounds, stop and say why.

End your reply with exactly one result: a JSON object on a single line, with no code fence and no part of the request.
It has these keys and no others:
- "protocol": "engineering-worker/1"
- "outcome": "completed", or "blocked" if the work is unfinished or a validation failed
- "summary": what you did, in a few sentences
- "changed_files": a list of relative paths
- "validation": a list of objects, each with "command" and "status" ("passed", "failed" or "not_run")
- "known_limitations": a list of sentences, which may be empty
- "blocked_reason": only if you are blocked, what you need
- "exit_code": 0, or 1 if you are blocked

`
