package browser

import (
	"context"

	"gangway/internal/browser"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

func status(client *browser.Client) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "browser_status",
		Description: "Which browser is driven (managed, endpoint or extension), whether it is connected, and its profiles. A managed one starts with its first tab.",
		Toolset:     tool.Browser, Effect: policy.Read, MinProfile: policy.Full, Lane: tool.Wait,
	}, func(ctx context.Context, _ *tool.Call, _ struct{}) (browser.Status, error) {
		return browser.GetStatus.Call(ctx, client, browser.None{})
	})
}
