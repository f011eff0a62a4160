package agents

import (
	"context"
	"strings"
	"unicode/utf8"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type outputInput struct {
	taskID
	Kind  string `json:"kind" enum:"events|result|diff|history" default:"events"`
	RunID string `json:"run_id" doc:"Default the latest"`
	outputCursor
	Limit int `json:"limit" doc:"Events" default:"100" min:"1" max:"500"`
	tool.Budget
}

type outputCursor struct {
	AfterEventID int64 `json:"after_event_id,omitempty" min:"0"`
	OffsetBytes  int   `json:"offset_bytes,omitempty" min:"0"`
}

type outputFacts struct {
	tool.Page[outputCursor]
	// LastEventID is where to go on from once there are more events.
	LastEventID *int64 `json:"last_event_id,omitempty"`
	Storage     string `json:"storage,omitempty"`
	Size        *int64 `json:"size_bytes,omitempty"`
	SHA256      string `json:"sha256,omitempty"`
	HiddenFiles int    `json:"hidden_files,omitempty"`
}

// from is the page of a text that goes on at next, or has ended if that is 0.
func from(next int) tool.Page[outputCursor] {
	if next == 0 {
		return tool.Page[outputCursor]{}
	}
	return tool.More(outputCursor{OffsetBytes: next})
}

func (h handlers) readTaskOutput() *tool.Tool {
	return tool.Reading(tool.Spec{
		Name:        "read_task_output",
		Description: "Read a run's events (JSON lines), the agent's final message, the task's diff, or its definition, runs and receipts.",
		Toolset:     tool.Agents, Effect: policy.Read, MinProfile: policy.Agent,
	}, func(ctx context.Context, call *tool.Call, in outputInput) (tool.Payload, outputFacts, error) {
		t, err := h.engine.Get(ctx, actor(call), in.TaskID)
		if err == nil {
			t, err = h.engine.AsOf(ctx, t, in.RunID)
		}
		if err != nil {
			return tool.Payload{}, outputFacts{}, err
		}
		text, facts, err := h.output(ctx, call, t, in)
		return tool.Text(text), facts, err
	})
}

func (h handlers) output(ctx context.Context, call *tool.Call, t task.Task, in outputInput) (string, outputFacts, error) {
	switch limit := in.Budget.Limit(); in.Kind {
	case "events":
		return h.events(t, in)
	case "result":
		page, err := h.engine.Result(t, int64(in.OffsetBytes), limit)
		if page.EOF {
			page.Next = 0
		}
		return page.Text, outputFacts{Page: from(int(page.Next)), Storage: page.Storage, Size: &page.Size, SHA256: page.SHA256}, err
	case "diff":
		page, err := h.engine.Diff(ctx, actor(call), t, git.Window{Offset: in.OffsetBytes, Limit: limit})
		return page.Text, outputFacts{Page: from(page.Next), HiddenFiles: page.Hidden}, err
	default:
		return h.history(ctx, t, in.OffsetBytes, limit)
	}
}

func (h handlers) events(t task.Task, in outputInput) (string, outputFacts, error) {
	page, err := h.engine.Events(t, in.AfterEventID, in.Limit, in.Budget.Limit())
	var lines strings.Builder
	for _, event := range page.Events {
		line, err := plainjson.Marshal(event)
		if err != nil {
			return "", outputFacts{}, err
		}
		lines.Write(append(line, '\n'))
	}
	facts := outputFacts{LastEventID: &page.Next}
	if page.More {
		facts.Page = tool.More(outputCursor{AfterEventID: page.Next})
	}
	return lines.String(), facts, err
}

func (h handlers) history(ctx context.Context, t task.Task, offset, limit int) (string, outputFacts, error) {
	history, err := h.engine.History(ctx, t)
	if err != nil {
		return "", outputFacts{}, err
	}
	text, err := plainjson.Marshal(history)
	if err == nil && (offset >= len(text) || !utf8.RuneStart(text[offset])) {
		return "", outputFacts{}, fault.New(fault.InvalidRequest, "invalid_offset", "The offset is inside a character, or past the history's %d bytes.", len(text)).
			WithHint("Read from 0, or from where the last page ended.")
	}
	page := git.PageOf(text, git.Window{Offset: offset, Limit: limit})
	return page.Text, outputFacts{Page: from(page.Next)}, err
}
