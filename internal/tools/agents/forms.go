package agents

import (
	"context"
	"fmt"
	"time"

	"gangway/internal/agent"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

const (
	decisionField = "decision"
	// leastFormWait lets a host that answers at once do so within a call that does not wait.
	leastFormWait = time.Second
)

// awaitAsking waits for a task, and puts what its agent asks to the person, once.
// A request that they do not answer stays pending, for the caller or `gangway approve`.
func (h handlers) awaitAsking(ctx context.Context, call *tool.Call, t task.Task, wait time.Duration) (task.Task, error) {
	t, err := h.engine.Wait(ctx, t, call.Person.Patience(wait))
	if err != nil || t.Pending() == nil {
		return t, err
	}
	if t.Pending().Payload.LeavesSandbox && !call.Person.Local && call.Caller.Profile != policy.Full {
		return t, nil // Their leave would not count.
	}
	form := h.formOf(ctx, t)
	form.Once, form.Wait = true, max(wait, leastFormWait)
	filled, err := call.Person.Ask(form)
	answer := answerIn(filled, t.Pending().Payload)
	if filled == nil || t.Pending().Payload.Check(answer) != nil {
		return t, err
	}
	switch answered, err := h.respondAsPerson(ctx, call, t, answer); {
	case fault.Is(err, fault.Conflict):
		// Somebody else was quicker.
		return h.engine.Get(context.WithoutCancel(ctx), actor(call), t.ID)
	case err != nil:
		return t, err
	default:
		return h.awaitAsking(ctx, call, answered, wait)
	}
}

// respond decides an approval. Leave that the caller cannot give is asked of the person.
func (h handlers) respond(ctx context.Context, call *tool.Call, id string, response task.Response) (task.Task, error) {
	if response.Answer.Decision.Approves() && call.Caller.Profile != policy.Full && call.Person.Local {
		t, err := h.engine.Get(ctx, actor(call), id)
		if err != nil {
			return t, err
		}
		if pending := t.Pending(); pending != nil && pending.ID == response.RequestID && pending.Payload.LeavesSandbox {
			return h.askLeave(ctx, call, t, response)
		}
	}
	return h.engine.Respond(ctx, actor(call), id, response)
}

func (h handlers) askLeave(ctx context.Context, call *tool.Call, t task.Task, response task.Response) (task.Task, error) {
	if err := t.Pending().Payload.Check(response.Answer); err != nil {
		return t, err
	}
	form := h.formOf(ctx, t)
	form.Wait = tool.MaxWait
	switch filled, err := call.Person.Ask(form); {
	case err != nil:
		return t, err
	case filled == nil:
		return h.engine.Respond(ctx, actor(call), t.ID, response) // It refuses, and says who may.
	default:
		answer := answerIn(filled, t.Pending().Payload)
		if answer.Decision.Approves() {
			answer.GrantedPermissionIDs = response.Answer.GrantedPermissionIDs
		}
		return h.respondAsPerson(ctx, call, t, answer)
	}
}

// respondAsPerson goes ahead even if the call has been cancelled, as the answer is not the caller's.
func (h handlers) respondAsPerson(ctx context.Context, call *tool.Call, t task.Task, answer agent.Answer) (task.Task, error) {
	return h.engine.Respond(context.WithoutCancel(ctx), actor(call), t.ID,
		task.Response{RequestID: t.Pending().ID, Answer: answer, LocalPerson: call.Person.Local})
}

func (h handlers) formOf(ctx context.Context, t task.Task) tool.Form {
	pending := t.Pending()
	form := tool.Form{Key: pending.ID, Message: h.engine.DescribeAdvised(ctx, t)}
	if pending.Kind == agent.KindApproval {
		field := tool.Field{Name: decisionField, Title: "Your decision", Required: true}
		for _, decision := range pending.Payload.AvailableDecisions {
			field.Choices = append(field.Choices, tool.Choice{Value: string(decision), Label: decision.Label()})
		}
		form.Fields = []tool.Field{field}
	}
	for i, question := range pending.Payload.Questions {
		form.Fields = append(form.Fields, fieldsOf(i, question)...)
	}
	return form
}

func choiceField(question int) string         { return fmt.Sprintf("q%d", question+1) }
func toggleField(question, option int) string { return fmt.Sprintf("q%d_%d", question+1, option+1) }
func textField(question int) string           { return fmt.Sprintf("q%d_text", question+1) }

// fieldsOf makes a toggle of each option of a multiple choice, as older clients show no lists.
func fieldsOf(i int, question agent.Question) (fields []tool.Field) {
	prompt := charset.Visible(question.Prompt)
	choice := tool.Field{Name: choiceField(i), Title: prompt, Required: !question.AllowFreeText}
	for j, option := range question.Options {
		label := charset.Visible(option.Label)
		if question.MultiSelect {
			fields = append(fields, tool.Field{Name: toggleField(i, j), Title: prompt + " " + label, Toggle: true})
		} else {
			choice.Choices = append(choice.Choices, tool.Choice{Value: option.ID, Label: label})
		}
	}
	if choice.Choices != nil {
		fields = append(fields, choice)
	}
	switch {
	case !question.AllowFreeText:
		return fields
	case fields == nil:
		return []tool.Field{{Name: textField(i), Title: prompt, Required: true}}
	}
	return append(fields, tool.Field{Name: textField(i), Title: "In your own words"})
}

func answerIn(filled tool.Filled, request agent.Request) agent.Answer {
	answer := agent.Answer{Decision: agent.Decision(filled.Text(decisionField))}
	for i, question := range request.Questions {
		reply := agent.Reply{QuestionID: question.ID, Text: filled.Text(textField(i))}
		for j, option := range question.Options {
			if filled.On(toggleField(i, j)) || filled.Text(choiceField(i)) == option.ID {
				reply.SelectedOptionIDs = append(reply.SelectedOptionIDs, option.ID)
			}
		}
		answer.Answers = append(answer.Answers, reply)
	}
	return answer
}
