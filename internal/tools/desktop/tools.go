// Package desktop is the opt-in toolset with which the full profile sees and uses the screen.
package desktop

import (
	"time"

	"gangway/internal/desktop"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

// Tools declares the toolset.
func Tools(engine *desktop.Engine) []*tool.Tool {
	return []*tool.Tool{observe(engine), act(engine), apps(engine), input(engine), ring(engine)}
}

// acting is the spec of a tool that can do whatever the person at the screen can.
func acting(name, description string) tool.Spec {
	return tool.Spec{
		Name: name, Description: description,
		Toolset: tool.Desktop, Effect: policy.Execute, MinProfile: policy.Full, Destructive: true, OpenWorld: true,
	}
}

type timeout struct {
	TimeoutSeconds int `json:"timeout_seconds" default:"20" min:"1"`
}

// patience leaves room for what follows within the longest wait.
func (t timeout) patience(reserved time.Duration) time.Duration {
	return min(seconds(t.TimeoutSeconds), tool.MaxWait-reserved)
}

func seconds(n int) time.Duration {
	return time.Duration(min(n, int(tool.MaxWait/time.Second))) * time.Second
}

type entry struct {
	Value         *string `json:"value" record:"masked"`
	ValueResource string  `json:"value_resource" doc:"A secret resource to enter instead; never shown"`
	Key           string  `json:"key" doc:"Such as Enter or Control+s; spaces separate presses"`
}

func (e entry) text(call *tool.Call) (desktop.Text, error) {
	text := desktop.Text{Value: e.Value, Resource: e.ValueResource}
	if e.ValueResource == "" {
		return text, nil
	}
	view, err := call.View("")
	if err == nil {
		text.Authority = view.Authority(workspace.Path{})
	}
	return text, err
}

type wheel struct {
	DeltaX int `json:"delta_x" min:"-10000" max:"10000"`
	DeltaY int `json:"delta_y" doc:"Pixels to scroll down" min:"-10000" max:"10000"`
}

func attachment(picture *desktop.Picture) tool.Illustrated {
	if picture == nil {
		return tool.Illustrated{}
	}
	return tool.Illustrated{Picture: (*tool.Picture)(picture)}
}

func missing(argument string) error {
	return fault.New(fault.InvalidRequest, "missing_argument", "This call needs %s.", argument).WithHint("Add %s.", argument)
}
