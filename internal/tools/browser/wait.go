package browser

import (
	"context"

	"gangway/internal/browser"
	"gangway/internal/browser/act"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type waitInput struct {
	InTab
	act.Target
	State       string `json:"state" doc:"Of the target; default visible" enum:"visible|hidden|attached|detached|enabled|disabled|checked|unchecked"`
	URLContains string `json:"url_contains"`
	LoadState   string `json:"load_state" enum:"domcontentloaded|load|networkidle"`
	WaitMS      *int   `json:"wait_ms" doc:"Default 10000" min:"0"`
}

func waitTool(client *browser.Client) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "browser_wait",
		Description: "Wait for text or an element, a URL or a load state. All that is given must hold. Fails when wait_ms has passed.",
		Toolset:     tool.Browser, Effect: policy.Read, MinProfile: policy.Full, Idempotent: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, _ *tool.Call, in waitInput) (act.Waited, error) {
		condition := act.Condition{Target: in.Target, State: in.State, URLContains: in.URLContains, LoadState: in.LoadState, Timeout: patience(in.WaitMS)}
		if err := condition.Check(); err != nil {
			return act.Waited{}, err
		}
		return browser.Wait.Call(ctx, client, in.TabID, condition)
	})
}
