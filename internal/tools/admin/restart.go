package admin

import (
	"context"
	"time"

	"gangway/internal/daemon"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type restartInput struct {
	DelaySeconds int  `json:"delay_seconds" doc:"Before the server stops" default:"1" min:"1" max:"60"`
	DryRun       bool `json:"dry_run" doc:"Only check the binary and configuration"`
}

type restartStatusInput struct {
	RestartID string `json:"restart_id" doc:"Default the latest"`
}

type restartOutput struct {
	RestartID   string `json:"restart_id,omitempty"`
	Status      string `json:"status"`
	UpdatedAt   string `json:"updated_at,omitempty"`
	FromVersion string `json:"from_version,omitempty"`
	ToVersion   string `json:"to_version,omitempty"`
	Problem     string `json:"problem,omitempty"`
	Hint        string `json:"hint,omitempty"`
}

func restartServer(server *daemon.Server) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "restart_server",
		Description: "Restart this server with the binary and configuration now on disk, unless they fail a check. " +
			"Replies first. Jobs and logins last; connections and other calls under way do not.",
		Toolset: tool.Admin, Effect: policy.Execute, MinProfile: policy.Full,
	}, func(ctx context.Context, _ *tool.Call, in restartInput) (restartOutput, error) {
		r, err := server.Restart(ctx, time.Duration(in.DelaySeconds)*time.Second, in.DryRun)
		return describeRestart(r), err
	})
}

func getRestartStatus(server *daemon.Server) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "get_restart_status",
		Description: "How a restart went: scheduled, starting, ready, failed, refused, or none.",
		Toolset:     tool.Admin, Effect: policy.Read, MinProfile: policy.Full, Lane: tool.Control,
	}, func(_ context.Context, _ *tool.Call, in restartStatusInput) (restartOutput, error) {
		r, err := server.Status(in.RestartID)
		if r == nil {
			return restartOutput{Status: "none"}, err
		}
		return describeRestart(*r), nil
	})
}

func describeRestart(r daemon.Restart) restartOutput {
	out := restartOutput{RestartID: r.ID, Status: string(r.Status), FromVersion: r.FromVersion, ToVersion: r.ToVersion}
	if !r.UpdatedAt.IsZero() {
		out.UpdatedAt = r.UpdatedAt.Format(time.RFC3339)
	}
	if r.Problem != nil {
		out.Problem, out.Hint = r.Problem.Message, r.Problem.Hint
	} else if r.Status == daemon.Scheduled {
		out.Hint = "Call get_restart_status in a few seconds, and again if that call is lost."
	}
	return out
}
