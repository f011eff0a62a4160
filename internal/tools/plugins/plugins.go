// Package plugins shows the tools of plugins as Gangway's own, and declares list_plugins.
package plugins

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"gangway/internal/plainjson"
	"gangway/internal/plugin"
	"gangway/internal/policy"
	"gangway/internal/telemetry"
	"gangway/internal/tool"
)

// Catalogue is the part of dispatch's tools that comes and goes.
type Catalogue struct{ *plugin.Host }

// Tools lists those that are known, and starts nothing.
func (c Catalogue) Tools() (tools []*tool.Tool) {
	for _, p := range c.All() {
		for _, m := range p.Tools() {
			tools = append(tools, declare(m))
		}
	}
	return tools
}

// Known returns a tool that is known already, or nil.
func (c Catalogue) Known(name string) *tool.Tool {
	if p := c.Owner(name); p != nil {
		tools := p.Tools()
		if i := slices.IndexFunc(tools, func(m *plugin.Mounted) bool { return m.Name == name }); i >= 0 {
			return declare(tools[i])
		}
	}
	return nil
}

// Find is Known, but starts the plugin whose tool it may be, if the profile may use it.
func (c Catalogue) Find(ctx context.Context, profile policy.Profile, name string) (*tool.Tool, error) {
	p := c.Owner(name)
	if known := c.Known(name); known != nil || p == nil {
		return known, nil
	}
	if !profile.Includes(p.Profile()) {
		// This is enough for dispatch to word its refusal.
		return &tool.Tool{Spec: tool.Spec{Name: name, Toolset: tool.Plugins, Effect: policy.Read, MinProfile: p.Profile()}}, nil
	}
	err := p.Start(ctx)
	return c.Known(name), err
}

func declare(m *plugin.Mounted) *tool.Tool {
	spec := tool.Spec{
		Name: m.Name, Description: m.Description, Toolset: tool.Plugins, Lane: tool.Own,
		Effect: policy.Write, MinProfile: m.Needs, Destructive: !m.ReadOnly, OpenWorld: true,
	}
	if m.ReadOnly {
		spec.Effect = policy.Read
	} else if m.Needs.Includes(policy.Execute.Needs()) {
		spec.Effect = policy.Execute
	}
	return tool.Foreign(spec, m.InputSchema, func(arguments json.RawMessage) (tool.Handler, error) {
		checked, err := m.Check(arguments)
		return func(ctx context.Context, _ *tool.Call) (tool.Result, error) {
			result, err := m.Call(ctx, checked, telemetry.SpanFrom(ctx).Traceparent())
			if err != nil {
				return tool.Result{}, err
			}
			return present(result)
		}, err
	})
}

type facts struct {
	Truncated bool   `json:"truncated"`
	Hint      string `json:"hint,omitempty"`
}

// present gives a plugin's reply the shape of a reading tool's.
func present(reply plugin.Result) (tool.Result, error) {
	payloads := make([]tool.Payload, max(len(reply.Blocks), 1))
	for i, block := range reply.Blocks {
		payloads[i] = tool.Payload{Text: block.Text, Data: block.Data, MIMEType: block.MIMEType, URI: block.URI}
		switch kind, _, _ := strings.Cut(block.MIMEType, "/"); {
		case block.Data == nil, block.URI != "", kind == "audio":
		case kind == "image":
			payloads[i].Image = true
		default:
			payloads[i].URI, payloads[i].MIMEType = "plugin:reply", cmp.Or(block.MIMEType, "application/octet-stream")
		}
	}
	told := facts{Truncated: reply.Truncated}
	if reply.Truncated {
		told.Hint = "Ask the tool for less, or ask the owner to raise the plugin's max_reply_kib."
	}
	line, err := plainjson.Marshal(told)
	return tool.Result{Payload: &payloads[0], More: payloads[1:], Object: reply.Structured, Facts: line}, err
}
