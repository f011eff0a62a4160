package agent

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const (
	methodNotFound = -32601
	noSecrets      = "Gangway does not relay secrets. Go on without it, or report that you are blocked."
	noAnswer       = "Nobody answered. Use your own judgement, or report that you are blocked."
)

type codexRequest struct {
	ItemID, Reason, Command, Cwd       string
	NetworkApprovalContext             json.RawMessage
	Permissions, AdditionalPermissions map[string]json.RawMessage
	Questions                          []struct {
		ID, Question string
		IsSecret     bool
		Options      []Option
	}
}

// serve answers a request of the server's.
func (r *codexRun) serve(ctx context.Context, message codexMessage) {
	params := decode[codexRequest](message.Params)
	changes := r.changes[params.ItemID]
	r.waiting.serve(ctx, string(message.ID), func(ctx context.Context) {
		// Codex does unasked whatever its sandbox allows, so each approval is leave to go beyond it.
		request := Request{Reason: params.Reason, Cwd: params.Cwd, LeavesSandbox: true}
		reply := object{"id": message.ID}
		switch message.Method {
		case "item/commandExecution/requestApproval":
			request.Category, request.Title, request.Command = CategoryCommand, "Run a command outside Codex's sandbox", params.Command
			// A command's further rights come all or none, so they are shown and not offered.
			if len(params.AdditionalPermissions) > 0 || isSet(params.NetworkApprovalContext) {
				request.ToolInput = compact(object{"permissions": params.AdditionalPermissions, "network": params.NetworkApprovalContext})
			}
			reply["result"] = codexDecision(r.approve(ctx, request))
		case "item/fileChange/requestApproval":
			request.Category, request.Title, request.FileChanges = CategoryFileChange, "Change files outside Codex's sandbox", changes
			reply["result"] = codexDecision(r.approve(ctx, request))
		case "item/permissions/requestApproval":
			request.Category, request.Title = CategoryPermissions, "Widen Codex's sandbox"
			reply["result"] = r.grant(ctx, request, params.Permissions)
		case "item/tool/requestUserInput":
			reply["result"] = object{"answers": r.ask(ctx, params)}
		default:
			reply["error"] = object{"code": methodNotFound, "message": "Gangway does not offer this."}
		}
		r.send(reply)
	})
}

func isSet(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

func codexDecision(answer Answer) object {
	if answer.Decision.Approves() {
		return object{"decision": "accept"}
	}
	if answer.Decision == CancelTask {
		return object{"decision": "cancel"}
	}
	return object{"decision": "decline"}
}

func (r *codexRun) grant(ctx context.Context, request Request, wanted map[string]json.RawMessage) object {
	for _, kind := range slices.Sorted(maps.Keys(wanted)) {
		if isSet(wanted[kind]) {
			request.Permissions = append(request.Permissions, Permission{ID: kind, Kind: kind, Details: string(wanted[kind])})
		}
	}
	answer, granted := r.approve(ctx, request), object{}
	for _, permission := range request.Permissions {
		if answer.Decision.Approves() && (len(answer.GrantedPermissionIDs) == 0 || slices.Contains(answer.GrantedPermissionIDs, permission.ID)) {
			granted[permission.ID] = wanted[permission.ID]
		}
	}
	return object{"permissions": granted, "scope": "turn"}
}

// ask relays all questions but the secret ones, whose answers would be stored and shown to a model.
func (r *codexRun) ask(ctx context.Context, params codexRequest) object {
	replies := object{}
	var ids []string
	var questions []Question
	for _, question := range params.Questions {
		if question.IsSecret {
			replies[question.ID] = object{"answers": []string{noSecrets}}
			r.emit(Event{Type: ProviderError, Text: "The agent asked for a secret, and was refused."})
			continue
		}
		replies[question.ID] = object{"answers": []string{noAnswer}}
		ids, questions = append(ids, question.ID), append(questions, Question{Prompt: question.Question, Options: question.Options})
	}
	answers, _ := r.inquire(ctx, questions)
	for i, answer := range answers {
		replies[ids[i]] = object{"answers": answer}
	}
	return replies
}

// askAside relays questions that the agent does not wait for. The answers go back as a message.
func (r *codexRun) askAside(ctx context.Context, item codexItem) {
	questions := make([]Question, len(item.Questions))
	for i, question := range item.Questions {
		questions[i].Prompt = question.Title
		for _, label := range question.Options {
			questions[i].Options = append(questions[i].Options, Option{Label: label})
		}
	}
	r.openQuestions++
	r.waiting.serve(ctx, "aside "+item.ID, func(ctx context.Context) {
		text := noAnswer
		if answers, answered := r.inquire(ctx, questions); answered {
			text = "The answers to your questions:"
			for i, answer := range answers {
				text += "\n- " + questions[i].Prompt + "\n  " + strings.Join(answer, ", ")
			}
		}
		select {
		case r.answers <- text:
		case <-ctx.Done():
		}
	})
}
