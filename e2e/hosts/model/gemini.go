package model

import "encoding/json"

func generateContent(body []byte, next func(Turn) Step) ([]object, error) {
	var request struct {
		Tools            []struct{ FunctionDeclarations []json.RawMessage }
		GenerationConfig struct{ ResponseMimeType string }
		Contents         []struct {
			Parts []struct {
				FunctionResponse *struct {
					Response struct{ Output, Error string }
				}
			}
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	var turn Turn
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			if result := part.FunctionResponse; result != nil {
				turn.Results = append(turn.Results, result.Response.Output+result.Response.Error)
			}
		}
	}
	// A request with no tools is the host's own errand, such as the choice of a model.
	step := Step{Say: "OK"}
	if len(request.Tools) > 0 && len(request.Tools[0].FunctionDeclarations) > 0 {
		step = next(turn)
	} else if request.GenerationConfig.ResponseMimeType == "application/json" {
		step.Say = encode(object{"reasoning": "Scripted.", "model_choice": "flash", "complexity_reasoning": "Scripted.", "complexity_score": 1, "next_speaker": "user"})
	}
	part := object{"text": step.Say}
	if step.Tool != "" {
		part = object{"functionCall": object{"name": step.Tool, "args": step.Input}}
	}
	return []object{{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
		"totalTokens":   1,
	}}, nil
}
