package desktop

import (
	"context"

	"gangway/internal/desktop"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type ringInput struct {
	Action string `json:"action" required:"true" enum:"start|stop|status"`
	Color  string `json:"color" default:"#00E5FF"`
	Size   int    `json:"size" default:"64" min:"16" max:"512"`
}

type ringOutput struct {
	Running bool `json:"running"`
	desktop.Ring
}

func ring(engine *desktop.Engine) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "computer_ring",
		Description: "Show a click-through ring around the pointer, so that a person can follow it. It stays until stopped.",
		Toolset:     tool.Desktop, Effect: policy.Execute, MinProfile: policy.Full, Idempotent: true,
	}, func(ctx context.Context, _ *tool.Call, in ringInput) (out ringOutput, err error) {
		ctx, cancel := context.WithTimeout(ctx, tool.MaxWait)
		defer cancel()
		switch in.Action {
		case "start":
			err = engine.StartRing(ctx, desktop.Ring{Color: in.Color, Size: in.Size})
		case "stop":
			err = engine.StopRing(ctx)
		}
		if err == nil {
			out.Ring, out.Running, err = engine.RingStatus()
		}
		return out, err
	})
}
