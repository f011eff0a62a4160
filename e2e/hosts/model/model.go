// Package model is a scripted model API on loopback, for tests that run real
// agent CLIs. It speaks OpenAI's Responses, Anthropic's Messages and Gemini's API.
package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Turn is what a model would see in one request.
type Turn struct {
	// Results are the texts of all tool results so far, as the host passed them on.
	Results []string
	// Request is the whole body.
	Request string
	Header  http.Header
}

// Step is the model's answer: a call if Tool is set, and else the last words of the turn.
type Step struct {
	// Server names the MCP server that has the tool. It is empty for one of the host's own.
	Server, Tool string
	Input        map[string]any
	Say          string
	// Direct calls a tool as a function even where the model has JavaScript for the others.
	Direct bool
	// After holds the answer back until it is closed, or the request is withdrawn.
	After <-chan struct{}
	// Status, if set, refuses the request, with Say as the error's message.
	Status int
}

// Script decides each step. Its error fails the test and ends the turn.
type Script func(Turn) (Step, error)

// API is a running server.
type API struct {
	// URL has no path. Codex wants /v1 after it.
	URL string

	t      testing.TB
	mu     sync.Mutex
	script Script
}

// Start serves a script until the test ends.
func Start(t testing.TB, script Script) *API {
	api := &API{t: t, script: script}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", api.serve(responses))
	mux.HandleFunc("POST /v1/messages", api.serve(messages))
	mux.HandleFunc("POST /v1beta/models/{call}", api.serve(generateContent))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	api.URL = server.URL
	return api
}

// object is a JSON object on its way out.
type object = map[string]any

// dialect reads a request, gets the step for it from next, and returns the events that tell it.
type dialect func(body []byte, next func(Turn) Step) ([]object, error)

func (a *API) serve(answer dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The host withdrew the request.
		}
		var step Step
		events, err := answer(body, func(turn Turn) Step {
			turn.Request, turn.Header = string(body), r.Header
			step = a.next(turn)
			return step
		})
		if err != nil {
			a.t.Errorf("%s: %v", r.URL.Path, err)
			step = Step{Status: http.StatusBadRequest, Say: err.Error()}
		}
		if step.After != nil {
			select {
			case <-step.After:
			case <-r.Context().Done():
			case <-a.t.Context().Done():
			}
		}
		switch {
		case step.Status != 0:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(step.Status)
			fmt.Fprint(w, encode(object{"type": "error", "error": object{"code": step.Status, "message": step.Say}}))
		case strings.HasSuffix(r.URL.Path, ":generateContent"), strings.HasSuffix(r.URL.Path, ":countTokens"):
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, encode(events[0]))
		default:
			stream(w, events)
		}
	}
}

func stream(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func (a *API) next(turn Turn) Step {
	a.mu.Lock()
	defer a.mu.Unlock()
	step, err := a.script(turn)
	if err != nil {
		a.t.Errorf("the model gave up after %d results: %v", len(turn.Results), err)
		return Step{Say: "I cannot go on."}
	}
	if step.Input == nil {
		step.Input = object{}
	}
	return step
}

// qualified is what both hosts call the tool.
func (s Step) qualified() string {
	if s.Server == "" {
		return s.Tool
	}
	return "mcp__" + s.Server + "__" + s.Tool
}

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// text is content that both APIs send either as a string or as a list of blocks.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, (*string)(t))
	}
	var blocks []struct{ Text string }
	err := json.Unmarshal(raw, &blocks)
	parts := make([]string, len(blocks))
	for i, block := range blocks {
		parts[i] = block.Text
	}
	*t = text(strings.Join(parts, "\n"))
	return err
}
