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
	URL                   string         `json:"url"`
	Expect                desktop.Expect `json:"expect" doc:"What confirms the effect"`
	VerifyTimeoutSeconds  int            `json:"verify_timeout_seconds" default:"5" min:"0" max:"30"`
	PostScreenshot        string         `json:"post_screenshot" enum:"auto|always|never" default:"auto" doc:"auto: if the target is a point"`
	PostObservationDetail string         `json:"post_observation_detail" enum:"summary|full" default:"summary" doc:"full adds the tree"`
	PostMaxElements       int            `json:"post_max_elements" default:"300" min:"1"`
	PostMaxAXNodes        int            `json:"post_max_ax_nodes" min:"1" max:"20000"`
	WaitFor               string         `json:"wait_for" enum:"none|domcontentloaded|load|complete|networkidle" doc:"A tab's state after the action"`
	ElementTimeoutSeconds int            `json:"element_timeout_seconds" doc:"For a tab's target to be ready" min:"1"`
	InputMode             string         `json:"input_mode" enum:"auto|trusted" doc:"Both send real input"`
	timeout
}

func (in actInput) treeLines() int {
	if in.PostObservationDetail == "full" {
		return in.PostMaxElements
	}
	return 0
}

func (in actInput) loadState() string {
	switch in.WaitFor {
	case "none":
		return ""
	case "complete":
		return "load"
	}
	return in.WaitFor
}

type actOutput struct {
	DispatchStatus string       `json:"dispatch_status"`
	EffectStatus   string       `json:"effect_status"`
	Changes        string       `json:"changes,omitempty"`
	Tree           string       `json:"tree,omitempty"`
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
			ElementWait: seconds(in.ElementTimeoutSeconds), LoadState: in.loadState(), TreeLines: in.treeLines(), Elements: in.PostMaxAXNodes,
			Screenshot: in.PostScreenshot == "always" || in.PostScreenshot == "auto" && in.Target.Point != nil,
		})
		return actOutput{
			DispatchStatus: out.Dispatch, EffectStatus: out.Effect, Changes: out.Changes, Tree: out.Tree, URL: out.URL, SnapshotID: out.SnapshotID,
			Problem: out.Problem, Illustrated: attachment(out.Picture),
		}, err
	})
}
