package mcpserver

import (
	_ "embed"
	"slices"

	"gangway/internal/tool"
)

// The first line must stand alone: Codex shows its default model no more than
// that. Claude Code cuts the whole off at 2 KB.
var (
	//go:embed instructions.md
	basicInstructions string
	//go:embed instructions_delegating.md
	delegatingInstructions string
	//go:embed instructions_claiming.md
	claimingInstructions string
)

// instructions teach only the task tools that the caller is shown.
func (h *handler) instructions() string {
	tools := h.Dispatcher.Tools(h.Caller)
	offers := func(name string) bool {
		return slices.ContainsFunc(tools, func(t *tool.Tool) bool { return t.Name == name })
	}
	switch {
	case offers("create_task"):
		return basicInstructions + delegatingInstructions
	case offers("claim_task"):
		return basicInstructions + claimingInstructions
	}
	return basicInstructions
}
