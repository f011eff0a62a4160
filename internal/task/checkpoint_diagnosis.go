package task

import (
	"context"
	"slices"

	"gangway/internal/fault"
)

// pin makes t a diagnosis of the files in a checkpoint. An empty id leaves it alone.
func (e *Engine) pin(ctx context.Context, by Actor, t *Task, id string) error {
	if id == "" {
		return nil
	}
	if t.Type != Diagnosis || t.Isolation != InWorktree || len(t.DependsOn) > 0 {
		return fault.New(fault.InvalidRequest, "checkpoint_binding_mismatch", "Only a diagnosis in a worktree, with no dependencies, can be pinned to a checkpoint.").
			WithHint(`Send type "diagnosis", or leave checkpoint_id out.`)
	}
	all, err := e.stored(ctx)
	if err != nil {
		return err
	}
	named := func(c Checkpoint) bool { return c.ID == id }
	if i := slices.IndexFunc(all, func(other Task) bool { return slices.ContainsFunc(other.Checkpoints, named) }); i >= 0 {
		producer, err := e.relative(ctx, by, t, all[i].ID)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(producer.Checkpoints, named); i >= 0 {
			t.SourceCheckpoint = &producer.Checkpoints[i]
			return nil
		}
	}
	return fault.New(fault.NotFound, "checkpoint_not_found", "There is no checkpoint %.64q.", id).
		WithHint(`Make one with update_task "checkpoint", and send its checkpoint_id.`)
}
