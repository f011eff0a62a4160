package supervisor

import (
	"context"
	"encoding/json"

	"gangway/internal/browser"
)

func (s *Supervisor) register() {
	handle(s, browser.GetStatus, s.status)
	handle(s, browser.ListTabs, s.list)
	handle(s, browser.OpenTab, s.open)
	handle(s, browser.ActivateTab, s.activate)
	handle(s, browser.CloseTab, s.close)
	handleTab(s, browser.Act, actOn)
	handleTab(s, browser.Wait, waitOn)
	handle(s, browser.Stop, s.leave)
	handleTab(s, browser.Read, read)
	handleTab(s, browser.Screenshot, screenshot)
}

type handler func(context.Context, *browser.Request) (any, error)

// handle serves an operation, which is told the browser that its caller chose.
func handle[In, Out any](s *Supervisor, op browser.Op[In, Out], run func(context.Context, browser.Choice, In) (Out, error)) {
	s.ops[string(op)] = decoding(func(ctx context.Context, request *browser.Request, in In) (Out, error) {
		return run(ctx, request.Choice, in)
	})
}

// handleTab serves an operation on a tab. It attaches to the tab, and explains a tab
// or browser that closes, crashes or hangs meanwhile.
func handleTab[In, Out any](s *Supervisor, op browser.TabOp[In, Out], run func(context.Context, *Tab, In) (Out, error)) {
	s.ops[string(op)] = decoding(func(ctx context.Context, request *browser.Request, in In) (out Out, err error) {
		t, err := s.find(request.Tab)
		if err != nil {
			return out, err
		}
		err = t.use(ctx, func(ctx context.Context, attached *Tab) (err error) {
			out, err = run(ctx, attached, in)
			return err
		})
		return out, err
	})
}

func decoding[In, Out any](run func(context.Context, *browser.Request, In) (Out, error)) handler {
	return func(ctx context.Context, request *browser.Request) (any, error) {
		var in In
		if err := json.Unmarshal(request.Input, &in); err != nil {
			return nil, browser.Outdated().WithCause(err)
		}
		return run(ctx, request, in)
	}
}
