package mcpserver

import _ "embed"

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
func (c Catalogue) instructions() string {
	switch {
	case len(c.Tools) > 0 && !c.Offers("server_info"):
		return "" // A view, such as c2c-client, has none of the tools that they teach.
	case c.Offers("create_task"):
		return basicInstructions + delegatingInstructions
	case c.Offers("claim_task"):
		return basicInstructions + claimingInstructions
	}
	return basicInstructions
}
