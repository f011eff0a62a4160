package model

import (
	"encoding/json"
	"fmt"
)

func messages(body []byte, next func(Turn) Step) ([]object, error) {
	var request struct {
		Model    string
		Tools    []json.RawMessage
		Messages []struct{ Content json.RawMessage }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	var turn Turn
	for _, message := range request.Messages {
		var blocks []struct {
			Type    string
			Content text
		}
		_ = json.Unmarshal(message.Content, &blocks) // A plain string holds no result.
		for _, block := range blocks {
			if block.Type == "tool_result" {
				turn.Results = append(turn.Results, string(block.Content))
			}
		}
	}
	// A request with no tools is the host's own errand, such as a title for the conversation.
	step := Step{Say: "OK"}
	if len(request.Tools) > 0 {
		step = next(turn)
	}
	id := fmt.Sprint(len(request.Messages))
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.Say}, "end_turn"
	if step.Tool != "" {
		block = object{"type": "tool_use", "id": "toolu_" + id, "name": step.qualified(), "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(step.Input)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": request.Model, "content": []object{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}, nil
}
