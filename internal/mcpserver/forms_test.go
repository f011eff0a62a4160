package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

const acceptRed = `{"action":"accept","content":{"colour":"red"}}`

// colourTool asks for a colour, and sends each that it is given to taken.
func colourTool(taken chan<- string) *tool.Tool {
	type input struct {
		Room string `json:"room"`
	}
	return tool.Reading(tool.Spec{Name: "paint", Toolset: tool.Always, Effect: policy.Read, Lane: tool.Wait},
		func(_ context.Context, call *tool.Call, _ input) (tool.Payload, struct{}, error) {
			filled, err := call.Person.Ask(tool.Form{Key: "colour", Message: "Which?", Wait: time.Hour, Fields: []tool.Field{
				{Name: "colour", Required: true, Choices: []tool.Choice{{Value: "red", Label: "Red"}}},
			}})
			if filled == nil {
				return tool.Text("unpainted"), struct{}{}, err
			}
			taken <- filled.Text("colour")
			return tool.Text("painted " + filled.Text("colour")), struct{}{}, nil
		})
}

func paint(elicitation, room, more string) string {
	request := message(1, "tools/call", `"name":"paint","arguments":{"room":"`+room+`"},`+more)
	return strings.Replace(request, `clientCapabilities":{}`, `clientCapabilities":{`+elicitation+`}`, 1)
}

func answering(state, response string) string {
	return fmt.Sprintf(`"requestState":%q,"inputResponses":{"form":%s},`, state, response)
}

// next reads the next message, and returns its id and any state.
func (h *host) next(part string) (id json.RawMessage, state string) {
	h.t.Helper()
	line, _ := h.out.ReadString('\n')
	var parsed struct {
		ID     json.RawMessage
		Result struct{ RequestState string }
	}
	if json.Unmarshal([]byte(line), &parsed) != nil || !strings.Contains(line, part) {
		h.t.Fatalf("got %s; want %s", line, part)
	}
	return parsed.ID, parsed.Result.RequestState
}

func TestOnlyAnAnswerThatWasAskedForCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const declared = `"elicitation":{}`
		taken := make(chan string, 20)
		h := serve(t, colourTool(taken))
		ask := func() string {
			h.send(paint(declared, "hall", ""))
			_, state := h.next(`"input_required"`)
			return state
		}
		used, expired := ask(), ask()
		h.send(paint(declared, "hall", answering(used, acceptRed)))
		h.next("painted red")
		void := func(room, state string) {
			t.Helper()
			h.send(paint("", room, answering(state, acceptRed)))
			h.next("was ignored")
		}
		void("hall", used)
		void("hall", "")
		void("hall", "e30."+strings.Split(ask(), ".")[1])
		void("attic", ask())
		time.Sleep(dispatch.FormLife + time.Second)
		void("hall", expired)
		for _, response := range []string{
			`{"action":"decline","content":{"colour":"red"}}`, `{"action":"cancel"}`, `{"action":"accept"}`,
			`{"action":"accept","content":{"colour":"blue"}}`, `{"action":"accept","content":{"colour":true}}`,
		} {
			h.send(paint(declared, "hall", answering(ask(), response)))
			h.next("unpainted")
		}
		for _, undeclared := range []string{"", `"elicitation":{"url":{}}`} {
			h.send(paint(undeclared, "hall", ""))
			h.next("unpainted")
		}
		if len(taken) != 1 {
			t.Errorf("%d answers were taken", len(taken))
		}
	})
}

func TestAnOlderClientsFormOutlivesItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		taken := make(chan string, 2)
		h := serve(t, colourTool(taken))
		h.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
			`"capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}`)
		h.next("2025-06-18")
		h.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		ask := func() json.RawMessage {
			h.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"paint"}}`)
			id, _ := h.next("elicitation/create")
			return id
		}
		h.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"no screen"}}`, ask()))
		h.next("unpainted")

		started := time.Now()
		id := ask()
		if h.next("unpainted"); time.Since(started) > tool.MaxWait {
			t.Errorf("the call took %s", time.Since(started))
		}
		time.Sleep(10 * time.Minute)
		h.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, acceptRed))
		if synctest.Wait(); len(taken) != 1 {
			t.Errorf("%d answers were taken", len(taken))
		}
	})
}
