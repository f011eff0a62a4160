package job

import (
	"context"
	"os"
	"slices"
	"strings"

	"gangway/internal/fault"
)

// Each queued or running job is a process. Plans are refused first, so that their backlog leaves room for commands.
const (
	maxLiveForPlans    = 256
	maxLiveForCommands = 512
)

// check refuses a job that is invalid or could not start.
func (e *Engine) check(ctx context.Context, m manifest) error {
	if err := e.checkRoom(ctx, m); err != nil {
		return err
	}
	if m.Work != nil {
		return nil
	}
	if err := e.checkResources(m); err != nil {
		return err
	}
	if err := m.checkShellPaths(e.dir); err != nil {
		return err
	}
	if !m.Plan {
		return preflight(m, true)
	}
	if err := checkFiles(m.Files); err != nil {
		return err
	}
	if err := m.checkPlaceholders(); err != nil {
		return err
	}
	// A dependency or a temporary file may bring the first program.
	first := m.Steps[0]
	present := len(m.DependsOn) == 0 && !slices.ContainsFunc(slices.Concat(first.Argv[:min(1, len(first.Argv))], first.Env), hasPlaceholder)
	return preflight(m, present)
}

func (e *Engine) checkRoom(ctx context.Context, m manifest) error {
	if !m.ExpiresAt.IsZero() {
		return e.checkDraftRoom(ctx)
	}
	limit, kind := maxLiveForCommands, "commands"
	if m.Plan {
		limit, kind = maxLiveForPlans, "plans"
	}
	if m.Work != nil {
		limit, kind = maxLiveForPlans, m.Work.Kind+"s"
	}
	if live, _ := os.ReadDir(liveDir(e.dir)); len(live) >= limit {
		return fault.New(fault.LimitExceeded, "queue_full", "%d jobs are queued or running, and no more %s are taken.", len(live), kind).
			WithHint("Wait for some to end, or cancel those that list_jobs shows and nobody needs.").WithRetry(true)
	}
	return nil
}

func hasPlaceholder(text string) bool { return strings.Contains(text, "{{") }

// writeDown puts a job into its spool and its queue. A spare may read the manifest meanwhile.
func (e *Engine) writeDown(m manifest, ready *spare, dependencies []Job, draft []byte) (Outcome, error) {
	s := e.spool(m.ID)
	var prepared *blank
	if ready != nil {
		prepared = ready.manifest
	}
	if err := s.writeManifest(m, prepared); err != nil {
		return Outcome{}, err
	}
	if ready != nil {
		_ = ready.tell(handover{Written: true}) // The handover fails likewise.
	}
	progress, err := e.enqueue(m, dependencies)
	if err == nil && draft != nil {
		err = s.writeWhole(draftName, draft)
	}
	return progress, err
}

// enqueue settles what a new job waits for. Taking the ticket here, and not in
// the supervisor, makes jobs run in the order of their acceptance.
func (e *Engine) enqueue(m manifest, dependencies []Job) (Outcome, error) {
	progress := m.begun()
	for _, dependency := range dependencies {
		if dependency.Status != Succeeded {
			progress.WaitingFor = append(progress.WaitingFor, dependency.ID)
		}
	}
	switch {
	case !m.ExpiresAt.IsZero():
		progress.Status = Staged
	case len(progress.WaitingFor) > 0:
		progress.Status, progress.Reason = Queued, DependencyWait
	case m.Work != nil && m.Work.Waits:
		progress.Status, progress.Reason = Queued, DependencyWait
	default:
		ahead, err := m.queue(e.dir).join(m.ID)
		if err != nil || ahead < m.Slots {
			return progress, err
		}
		progress.Status, progress.Reason = Queued, SlotWait
	}
	return progress, e.spool(m.ID).writeProgress(progress)
}
