package desktop

import (
	"context"
	"image"

	"gangway/internal/desktop"
	"gangway/internal/platform/desk"
	"gangway/internal/tool"
)

type inputInput struct {
	Action string      `json:"action" required:"true" enum:"position|move|click|drag|scroll|button_down|button_up|type|press"`
	X      *int        `json:"x" doc:"Where the pointer goes first, in screen pixels"`
	Y      *int        `json:"y"`
	ToX    *int        `json:"to_x" doc:"Where a drag ends"`
	ToY    *int        `json:"to_y"`
	Button desk.Button `json:"button" enum:"left|middle|right"`
	Clicks int         `json:"clicks" default:"1" min:"1" max:"3"`
	wheel
	entry
}

type position struct {
	X int `json:"x"`
	Y int `json:"y"`
}

func input(engine *desktop.Engine) *tool.Tool {
	spec := acting("computer_input", "Use the real pointer and keyboard, unchecked, on whatever is there; returns the pointer's position. Prefer computer_act.")
	return tool.Structured(spec, func(ctx context.Context, call *tool.Call, in inputInput) (position, error) {
		if (in.X == nil) != (in.Y == nil) || (in.ToX == nil) != (in.ToY == nil) {
			return position{}, missing("both coordinates of a point")
		}
		text, err := in.text(call)
		if err != nil {
			return position{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, tool.MaxWait)
		defer cancel()
		at, err := engine.Send(ctx, desktop.Input{
			Action: in.Action, At: point(in.X, in.Y), To: point(in.ToX, in.ToY), Button: in.Button, Clicks: in.Clicks,
			Delta: image.Pt(in.DeltaX, in.DeltaY), Text: text, Keys: in.Key,
		})
		return position(at), err
	})
}

func point(x, y *int) *image.Point {
	if x == nil {
		return nil
	}
	return &image.Point{X: *x, Y: *y}
}
