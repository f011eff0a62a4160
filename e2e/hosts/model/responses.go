package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

type offeredTool struct {
	Type, Name string
	Tools      []offeredTool
}

// runsCode reports whether the model is to call tools from JavaScript, as Codex's default one is.
func runsCode(tools []offeredTool) bool {
	return slices.ContainsFunc(tools, func(t offeredTool) bool { return t.Type == "custom" && t.Name == "exec" || runsCode(t.Tools) })
}

func responses(body []byte, next func(Turn) Step) ([]object, error) {
	var request struct {
		Tools []offeredTool
		Input []struct {
			Type   string
			Output text
			Tools  []offeredTool
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	var turn Turn
	for _, item := range request.Input {
		request.Tools = append(request.Tools, item.Tools...)
		if strings.HasSuffix(item.Type, "_call_output") {
			turn.Results = append(turn.Results, string(item.Output))
		}
	}
	id := fmt.Sprint(len(request.Input))
	return []object{
		{"type": "response.created", "response": object{"id": "resp_" + id}},
		{"type": "response.output_item.done", "item": responseItem(next(turn), id, runsCode(request.Tools))},
		{"type": "response.completed", "response": object{"id": "resp_" + id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}},
	}, nil
}

func responseItem(step Step, id string, asCode bool) object {
	switch {
	case step.Tool == "":
		return object{"type": "message", "role": "assistant", "id": "msg_" + id, "content": []object{{"type": "output_text", "text": step.Say}}}
	case asCode && !step.Direct:
		show := "text(result);"
		if step.Server != "" {
			show = "for (const block of result.content) text(block.text);"
		}
		// The first line keeps exec from yielding before a slow tool returns.
		code := fmt.Sprintf("// @exec: {\"yield_time_ms\": 120000}\nconst result = await tools.%s(%s);\n%s", step.qualified(), encode(step.Input), show)
		return object{"type": "custom_tool_call", "call_id": "call_" + id, "name": "exec", "input": code}
	}
	call := object{"type": "function_call", "call_id": "call_" + id, "name": step.Tool, "arguments": encode(step.Input)}
	if step.Server != "" {
		call["namespace"] = "mcp__" + step.Server
	}
	return call
}
