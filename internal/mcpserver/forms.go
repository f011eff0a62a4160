package mcpserver

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/dispatch"
	"gangway/internal/tool"
)

const (
	// formID names the one input request of a result.
	formID = "form"
	// lastRound is kept of the wait limit for the reply itself.
	lastRound = time.Second
)

type formSchema struct {
	Type       string                 `json:"type"`
	Properties map[string]fieldSchema `json:"properties"`
	Required   []string               `json:"required,omitempty"`
}

// fieldSchema keeps to what every revision with elicitation has.
type fieldSchema struct {
	Type        string   `json:"type"`
	Title       string   `json:"title"`
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	EnumNames   []string `json:"enumNames,omitempty"`
}

func renderForm(form *tool.Form) *mcp.ElicitParams {
	schema := formSchema{Type: "object", Properties: map[string]fieldSchema{}}
	for _, field := range form.Fields {
		property := fieldSchema{Type: "string", Title: field.Title, Description: field.Description}
		if field.Toggle {
			property.Type = "boolean"
		}
		for _, choice := range field.Choices {
			property.Enum, property.EnumNames = append(property.Enum, choice.Value), append(property.EnumNames, choice.Label)
		}
		schema.Properties[field.Name] = property
		if field.Required {
			schema.Required = append(schema.Required, field.Name)
		}
	}
	return &mcp.ElicitParams{Mode: "form", Message: form.Message, RequestedSchema: schema}
}

func answerOf(state string, response mcp.InputResponse) *dispatch.Answer {
	answer := &dispatch.Answer{State: state}
	if result, _ := response.(*mcp.ElicitResult); result != nil && result.Action == "accept" {
		answer.Filled = result.Content
	}
	return answer
}

// declaresForms is true of a bare "elicitation" too, which is older than its modes.
func declaresForms(call *mcp.CallToolRequest) bool {
	declared := call.ClientCapabilities()
	return declared != nil && declared.Elicitation != nil && (declared.Elicitation.Form != nil || declared.Elicitation.URL == nil)
}

// callAsking runs a call that may need a form. A current client gets the form
// as the result, and calls again with the answer.
func (h *handler) callAsking(ctx context.Context, call *mcp.CallToolRequest, request dispatch.Request) tool.Result {
	request.MayAsk = declaresForms(call)
	if !isCurrent(call) {
		return h.callEliciting(ctx, call.Session, request)
	}
	if params := call.Params; params.RequestState != "" || params.InputResponses != nil {
		request.Answer = answerOf(params.RequestState, params.InputResponses[formID])
	}
	return h.Backend.Call(ctx, request)
}

// callEliciting asks an older client in the middle of the call. A person may
// take longer than a host waits, so the call can end first and leave the form open.
func (h *handler) callEliciting(ctx context.Context, session *mcp.ServerSession, request dispatch.Request) tool.Result {
	started := time.Now()
	result := h.Backend.Call(ctx, request)
	if result.Form == nil {
		return result
	}
	request.WaitUntil = started.Add(min(result.Form.Wait, tool.MaxWait-lastRound))
	waiting, endWait := context.WithDeadline(ctx, request.WaitUntil)
	defer endWait()
	for result.Form != nil {
		answers := make(chan *dispatch.Answer)
		go h.elicit(waiting, session, request, result.Form, answers)
		select {
		case request.Answer = <-answers:
		case <-waiting.Done():
			request.Answer, request.MayAsk = nil, false
		}
		result = h.Backend.Call(ctx, request)
	}
	return result
}

// elicit hands the answer to the call or, if that no longer waits, acts on it alone.
func (h *handler) elicit(waiting context.Context, session *mcp.ServerSession, request dispatch.Request, form *tool.Form, answers chan<- *dispatch.Answer) {
	// The call's values send the form on the call's own HTTP stream.
	open, closeForm := context.WithTimeout(context.WithoutCancel(waiting), dispatch.FormLife)
	defer closeForm()
	defer context.AfterFunc(h.connected, closeForm)()
	response, err := session.Elicit(open, renderForm(form))
	if err != nil {
		h.Log.Debug("a form was not answered", "error", err)
	}
	request.Answer, request.MayAsk = answerOf(form.State, response), false
	select {
	case answers <- request.Answer:
	case <-waiting.Done():
		if request.Answer.Filled == nil {
			return
		}
		request.WaitUntil, request.Disconnected = time.Now(), h.connected
		if refusal := h.Backend.Call(h.connected, request).Err; refusal != nil {
			h.Log.Warn("a late answer to a form was refused", "reason", refusal.Details.Reason)
		}
	}
}

func renderAsking(form *tool.Form) *mcp.CallToolResult {
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{formID: renderForm(form)}, RequestState: form.State}
}
