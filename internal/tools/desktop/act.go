package desktop

import (
	"context"
	"image"

	"gangway/internal/desktop"
	"gangway/internal/fault"
	"gangway/internal/platform/desk"
	"gangway/internal/tool"
)

type actInput struct {
	Surface     desktop.Surface `json:"surface" required:"true" enum:"application|browser"`
	SnapshotID  string          `json:"snapshot_id" required:"true"`
	Action      string          `json:"action" required:"true" enum:"click|double_click|hover|focus|type|fill|press|check|uncheck|submit|scroll|drag|activate|select|scroll_into_view|navigate|back|forward|reload|type_text|keystroke|set_value|key_press" doc:"type sends keys, fill replaces the value; press sends key, or without one does an application element's default action. From select to reload: browser only. The last four are other names"`
	Target      desktop.Target  `json:"target" doc:"A ref, or a point of the screenshot from 0 to 1"`
	Destination desktop.Target  `json:"destination" doc:"For drag"`
	entry
	Button desk.Button `json:"button" enum:"left|middle|right"`
	wheel
	URL                  string         `json:"url"`
	Expect               desktop.Expect `json:"expect" doc:"What confirms the effect"`
	VerifyTimeoutSeconds int            `json:"verify_timeout_seconds" default:"5" min:"0" max:"30"`
	PostScreenshot       string         `json:"post_screenshot" enum:"auto|always|never" default:"auto" doc:"auto: if the target is a point"`
	timeout
}

type actOutput struct {
	DispatchStatus string       `json:"dispatch_status"`
	EffectStatus   string       `json:"effect_status"`
	Changes        string       `json:"changes,omitempty"`
	URL            string       `json:"url,omitempty"`
	SnapshotID     string       `json:"snapshot_id,omitempty"`
	Problem        *fault.Error `json:"problem,omitempty"`
	tool.Illustrated
}

func act(engine *desktop.Engine) *tool.Tool {
	spec := acting("computer_act", "Spend a snapshot on one action; refused if the target has changed. Reports dispatch_status (completed, unknown) "+
		"and effect_status (confirmed, not_observed, unknown), what changed, and the next snapshot_id, in which unchanged refs still hold. "+
		"Look before repeating an unconfirmed action.")
	return tool.Structured(spec, func(ctx context.Context, call *tool.Call, in actInput) (actOutput, error) {
		text, err := in.text(call)
		if err != nil {
			return actOutput{}, err
		}
		verify := seconds(in.VerifyTimeoutSeconds)
		out, err := engine.Act(ctx, desktop.Action{
			Account: call.Caller.Account, SnapshotID: in.SnapshotID, Surface: in.Surface, Name: in.Action,
			Target: in.Target, Destination: in.Destination, Button: in.Button, Delta: image.Pt(in.DeltaX, in.DeltaY),
			Text: text, Keys: in.Key, URL: in.URL, Expect: in.Expect, Patience: in.patience(verify + desktop.ReportPatience), Verify: verify,
			Screenshot: in.PostScreenshot == "always" || in.PostScreenshot == "auto" && in.Target.Point != nil,
		})
		return actOutput{
			DispatchStatus: out.Dispatch, EffectStatus: out.Effect, Changes: out.Changes, URL: out.URL, SnapshotID: out.SnapshotID,
			Problem: out.Problem, Illustrated: attachment(out.Picture),
		}, err
	})
}
