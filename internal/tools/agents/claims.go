package agents

import (
	"cmp"
	"context"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

const (
	defaultClaimSeconds = 3600
	maxHolderBytes      = 64
)

type claimInput struct {
	tool.InWorkspace
	Action     string   `json:"action" required:"true" enum:"claim|release|list"`
	Paths      []string `json:"paths" doc:"Files or folders"`
	Holder     string   `json:"holder" doc:"Your name; default this server's"`
	TTLSeconds int      `json:"ttl_seconds" doc:"Default 3600" min:"1" max:"86400"`
}

type claimOutput struct {
	Holder   string `json:"holder,omitempty"`
	Released int    `json:"released,omitempty"`
	// Claims are all that stand in the workspace after the call.
	Claims    []lease.Claim `json:"claims"`
	Truncated bool          `json:"truncated,omitempty"`
	// Overlaps are the open tasks that may change what was claimed.
	Overlaps []task.Overlap `json:"overlaps,omitempty"`
	Hint     string         `json:"hint,omitempty"`
}

func (h handlers) claimPaths() *tool.Tool {
	// Hosts that give no name must still notice each other, and each starts a server.
	unnamed := ident.New("host")
	return tool.Structured(tool.Spec{
		Name: "claim_paths", Toolset: tool.Agents, Effect: policy.Write, Idempotent: true,
		Description: "Tell other workers which paths you are changing. Advisory: an overlapping claim fails, writes do not.",
	}, func(ctx context.Context, call *tool.Call, in claimInput) (out claimOutput, err error) {
		view, paths, err := in.resolve(call)
		if err != nil {
			return out, err
		}
		by, leases := lease.Claimant{View: view, Holder: cmp.Or(in.Holder, unnamed), CallID: call.ID, Covers: call.Covers}, h.engine.Leases
		switch in.Action {
		case "claim":
			out.Holder = by.Holder
			err = leases.Claim(ctx, by, paths, time.Duration(cmp.Or(in.TTLSeconds, defaultClaimSeconds))*time.Second)
			out.Overlaps, _ = h.engine.TasksOver(ctx, view, paths) // The claim stands without the notice.
		case "release":
			out.Holder = by.Holder
			out.Released, err = leases.Unclaim(ctx, by, paths)
		}
		if err == nil {
			out.Claims, err = leases.Claims(ctx, view, call.Covers)
		}
		if in.Action == "release" && in.Holder == "" && out.Released == 0 && len(out.Claims) > 0 {
			out.Hint = "Nothing was released. For a claim that you made through another connection, send its holder."
		}
		out.fit()
		return out, err
	})
}

func (out *claimOutput) fit() {
	const besidePath = 80
	room := tool.DefaultReplyBytes / 2
	for i, claim := range out.Claims {
		if room -= len(claim.Path) + besidePath; room < 0 {
			out.Claims, out.Truncated = out.Claims[:i], true
			return
		}
	}
}

func (in claimInput) resolve(call *tool.Call) (view *workspace.View, paths []workspace.Path, err error) {
	switch {
	case len(in.Holder) > maxHolderBytes, len(in.Paths) > lease.MaxClaims:
		return nil, nil, fault.New(fault.LimitExceeded, "claim_too_large", "A claim has at most %d paths, and a holder of %d bytes.", lease.MaxClaims, maxHolderBytes).
			WithHint("Name folders instead of their files, and use a short name.")
	case len(in.Paths) == 0 && in.Action == "claim":
		return nil, nil, fault.New(fault.InvalidRequest, "missing_argument", "claim needs paths.").WithHint(`Send "." for the whole workspace.`)
	case len(in.Paths) == 0:
		in.Paths = []string{"."}
	}
	if view, err = call.View(in.Workspace); err != nil {
		return nil, nil, err
	}
	for _, name := range in.Paths {
		p, err := view.Resolve(name)
		if err != nil {
			return nil, nil, err
		}
		if p.Workspace != view.Workspace() {
			return nil, nil, fault.New(fault.PathBoundary, "outside_workspace", "%q is outside the workspace.", p).WithHint("Claim it in a call that names its workspace.")
		}
		paths = append(paths, p)
	}
	return view, paths, nil
}
