package files

import (
	"context"

	"gangway/internal/change"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

const maxUndoneNames = 100

type undoInput struct {
	ChangeID string `json:"change_id" required:"true"`
}

type undoOutput struct {
	change.Receipt
	Files     []string `json:"files,omitempty"`
	Truncated bool     `json:"truncated,omitempty"`
}

// withSource is the view of a change that may have moved something out of a task's worktree.
func withSource(ctx context.Context, call *tool.Call, journal *change.Journal, entry store.Change) (*workspace.View, error) {
	roots, err := journal.Roots(ctx, entry)
	if err != nil {
		return nil, err
	}
	for _, root := range roots[1:] {
		_, _ = call.View(call.Workspaces.AliasOf(root)) // The paths of one that stays closed are refused.
	}
	return call.View(call.Workspaces.AliasOf(entry.Workspace))
}

func undoChange(journal *change.Journal) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "undo_change", Toolset: tool.Files, Effect: policy.Write, Destructive: true,
		Description: "Revert what a file tool did, unless those files have changed since. Undo its own change_id to redo.",
	}, func(ctx context.Context, call *tool.Call, in undoInput) (undoOutput, error) {
		entry, err := journal.Find(ctx, in.ChangeID)
		if err != nil {
			return undoOutput{}, err
		}
		if !call.Covers(entry.Authority) {
			return undoOutput{}, fault.New(fault.AuthorizationDenied, "borrowed_authority", "That change was made with more authority than this caller has, or in another workspace.").
				WithHint("Undo it where it was made, or ask the owner to run `gangway undo %s`.", entry.ID)
		}
		view, err := call.View(call.Workspaces.AliasOf(entry.Workspace))
		if err == nil && entry.Undoable {
			view, err = withSource(ctx, call, journal, entry)
		}
		if err != nil {
			return undoOutput{}, err
		}
		receipt, names, err := journal.Undo(ctx, change.Request{CallID: call.ID, Tool: "undo_change", View: view}, entry)
		return undoOutput{Receipt: receipt, Files: names[:min(len(names), maxUndoneNames)], Truncated: len(names) > maxUndoneNames}, err
	})
}
