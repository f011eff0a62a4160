package task

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/run"
)

func (e *Engine) reachFile(ref run.Ref) string {
	return filepath.Join(e.dir(ref.TaskID), ref.RunID+".reach")
}

// noteReach keeps what an agent's sandbox allows, but for its own login, for [Engine.checkDirector].
func (e *Engine) noteReach(ref run.Ref, grant run.Grant) error {
	reach := grant.Agent
	if reach != nil {
		reach = new(*reach)
		reach.Write = grant.Checks.Write
	}
	encoded, err := json.Marshal(reach)
	if err != nil {
		return err
	}
	return os.WriteFile(e.reachFile(ref), encoded, 0o600)
}

// checkDirector refuses to direct an agent that reaches further than one of this
// server's would. A task's authority says nothing of the rules of the server that started its run.
func (e *Engine) checkDirector(ctx context.Context, by Actor, t Task) error {
	if by.Profile == policy.Full || !t.hasLiveRun() || t.Run.WorkerProfile == "" {
		return nil
	}
	view, err := e.Workspaces.View(by.Caller, e.Workspaces.AliasOf(t.Authority.Workspace))
	if err != nil {
		return err
	}
	w := checksSandbox(*t.Site)
	w.ReadOnly = view.Workspace().ReadOnly
	own, err := e.Confiner.FreezeWorker(ctx, t.Authority, w)
	if err != nil {
		return err
	}
	var theirs *confine.Policy
	encoded, _ := os.ReadFile(e.reachFile(t.ref())) // What cannot be read counts as wider.
	if json.Unmarshal(encoded, &theirs) != nil || !own.Covers(theirs) {
		return fault.New(fault.AuthorizationDenied, "task_authority", "The agent of %s can reach more than one of this server's could, so nothing was sent.", t.ID).
			WithHint("Use the server that started it. Denying and cancelling work from here.")
	}
	return nil
}
