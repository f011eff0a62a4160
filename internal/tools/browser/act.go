package browser

import (
	"context"
	"time"

	"gangway/internal/browser"
	"gangway/internal/browser/act"
	"gangway/internal/change"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

type actInput struct {
	InTab
	Action string `json:"action" required:"true" enum:"navigate|back|forward|reload|click|double_click|hover|focus|fill|type|select|check|uncheck|fill_form|press|submit|scroll|drag|upload|download|accept_dialog|dismiss_dialog"`
	act.Field
	URL    string      `json:"url"`
	Key    string      `json:"key" doc:"As Enter or Control+a; spaces between several. Modifiers for a click"`
	Fields []act.Field `json:"fields" doc:"Each a target and a value; true or false for a checkbox" max:"200" shows:"ref|label|css|value|value_resource"`
	Submit bool        `json:"submit" doc:"Send the form afterwards"`
	Button string      `json:"button" enum:"left|right|middle"`
	DeltaX int         `json:"delta_x"`
	DeltaY int         `json:"delta_y" doc:"Pixels to scroll"`
	To     act.Target  `json:"to" doc:"The target to drag to"`
	Paths  []string    `json:"paths" doc:"To upload" max:"100"`
	Path   string      `json:"path" doc:"For a download; default downloads/NAME"`
	WaitMS *int        `json:"wait_ms" doc:"Default 5000 for an element, 30000 for a page" min:"0"`
	tool.InWorkspace
}

type actOutput struct {
	act.Result
	savedFile
}

func actTool(client *browser.Client, journal *change.Journal) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "browser_act",
		Description: "Act in a tab with real input. The target is a ref, or text, label, role, placeholder or css, in any frame. " +
			"Waits for it and for the page to settle, then returns what changed, with refs.",
		Toolset: tool.Browser, Effect: policy.Execute, MinProfile: policy.Full, Destructive: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in actInput) (out actOutput, err error) {
		view, err := call.View(in.Workspace)
		if err != nil {
			return out, err
		}
		request, err := in.request(view)
		if err != nil {
			return out, err
		}
		outcome, err := browser.Act.Call(ctx, client, in.TabID, request)
		if out.Result = outcome.Result; err != nil || outcome.Download == nil {
			return out, err
		}
		out.savedFile, err = save(ctx, journal, change.Request{CallID: call.ID, Tool: "browser_act", View: view}, *outcome.Download, in.Path)
		if err != nil {
			return out, fault.From(err).AfterSideEffects()
		}
		return out, nil
	})
}

// request refuses all that it can before the browser is asked.
func (in actInput) request(view *workspace.View) (act.Request, error) {
	request := act.Request{
		Action: in.Action, Field: in.Field, Destination: in.To, URL: in.URL, Key: in.Key, Button: in.Button,
		DeltaX: float64(in.DeltaX), DeltaY: float64(in.DeltaY), Fields: in.Fields, Submit: in.Submit,
		Authority: view.Authority(workspace.Path{}), Timeout: patience(in.WaitMS),
	}
	for _, name := range in.Paths {
		path, _, err := view.Existing(name)
		if err != nil {
			return request, err
		}
		// This refuses a folder, which the browser would send with all that it holds.
		file, _, err := path.Open()
		if err != nil {
			return request, err
		}
		_ = file.Close() // It was not written.
		request.Files = append(request.Files, path.Abs)
	}
	switch err := request.Check(); {
	case err != nil:
		return request, err
	case in.Action == "download":
		return request, checkDestination(view, in.Path)
	case in.Path != "":
		return request, fault.New(fault.InvalidRequest, "invalid_arguments", "Only download takes path.").WithHint("upload takes paths.")
	}
	return request, nil
}

// patience is zero, which means the default, only if no wait_ms was sent.
func patience(milliseconds *int) time.Duration {
	if milliseconds == nil {
		return 0
	}
	return max(tool.WaitFor(*milliseconds), time.Nanosecond)
}
