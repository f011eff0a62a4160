package agent

import (
	"context"
	"encoding/json"
	"strings"
)

// codexServer runs `codex app-server`, which speaks JSON-RPC without its version field.
type codexServer struct{}

func (codexServer) Abilities() Abilities {
	return Abilities{Approvals: true, Questions: true, Steering: true, Continuation: true}
}

type codexMessage struct {
	ID             json.RawMessage
	Method         string
	Params, Result json.RawMessage
	Error          *struct{ Message string }
}

// codexRun is one conversation with the server. Only its loop touches its fields.
type codexRun struct {
	*child
	apiKey  string
	waiting waiting

	lastID int
	// replies holds what to do with the answer to each call that is still open.
	replies map[int]func(codexMessage) error

	thread, turn string
	// unsent is what the agent has yet to be told, starting with the prompt.
	unsent []string
	// refusedTurn takes no more steering, so unsent waits for its end.
	refusedTurn string
	// openQuestions counts the questions that did not hold up their turn. Each ends in answers.
	openQuestions int
	answers       chan string
	// changes are the edits in progress, whose approvals name only the item.
	changes map[string][]FileChange
	last    string
}

func (codexServer) Run(ctx context.Context, brief Brief, host Host) (Result, error) {
	s := newSession(brief, host)
	ready, err := s.furnishCodex()
	if err != nil {
		return Result{}, err
	}
	defer ready.leave()
	r := &codexRun{
		apiKey: ready.apiKey, unsent: []string{s.Prompt()},
		replies: map[int]func(codexMessage) error{}, answers: make(chan string), changes: map[string][]FileChange{},
	}
	if r.child, err = s.start(ready.env, append([]string{"app-server"}, s.codexSandbox(ctx, ready.env)...)...); err != nil {
		return Result{}, err
	}
	defer r.waiting.close()
	defer r.close()
	r.initialize()
	if err := r.follow(ctx); err != nil {
		return Result{}, err
	}
	return s.resultOf(r.last)
}

func (r *codexRun) follow(ctx context.Context) error {
	for r.deliver(); r.busy(); r.deliver() {
		select {
		case <-ctx.Done():
			if r.turn != "" {
				r.call("turn/interrupt", object{"threadId": r.thread, "turnId": r.turn}, nil)
			}
			return ctx.Err()
		case text := <-r.host.Messages():
			r.unsent = append(r.unsent, text)
		case text := <-r.answers:
			r.openQuestions--
			r.unsent = append(r.unsent, text)
		case line := <-r.lines:
			if line == nil {
				return r.ended(ctx)
			}
			if err := r.receive(ctx, decode[codexMessage](line)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *codexRun) busy() bool {
	if r.turn != "" || len(r.replies) > 0 || r.openQuestions > 0 {
		return true
	}
	select {
	case text := <-r.host.Messages(): // It came as the turn ended.
		r.unsent = append(r.unsent, text)
		r.deliver()
		return true
	default:
		return false
	}
}

func (r *codexRun) call(method string, params object, then func(codexMessage) error) {
	r.lastID++
	r.replies[r.lastID] = then
	r.send(object{"id": r.lastID, "method": method, "params": params})
}

func (r *codexRun) initialize() {
	r.call("initialize", object{
		"clientInfo": object{"name": "gangway", "version": "1"},
		"capabilities": object{"experimentalApi": true, "optOutNotificationMethods": []string{
			"item/agentMessage/delta", "item/commandExecution/outputDelta", "item/reasoning/textDelta", "item/reasoning/summaryTextDelta", "turn/diff/updated",
		}},
	}, func(reply codexMessage) error {
		if reply.Error != nil {
			return r.garbled(reply.Error.Message)
		}
		r.send(object{"method": "initialized"})
		r.call("account/read", object{}, r.logIn)
		return nil
	})
}

func (r *codexRun) logIn(reply codexMessage) error {
	account := decode[struct {
		Account            *struct{}
		RequiresOpenaiAuth bool
	}](reply.Result)
	switch {
	case account.Account != nil || !account.RequiresOpenaiAuth:
		r.openThread()
	case r.apiKey == "":
		return r.loggedOut("")
	default:
		r.call("account/login/start", object{"type": "apiKey", "apiKey": r.apiKey}, func(reply codexMessage) error {
			if reply.Error != nil {
				return r.loggedOut(reply.Error.Message)
			}
			r.openThread()
			return nil
		})
	}
	return nil
}

func (r *codexRun) openThread() {
	method, params := "thread/start", object{"cwd": r.Dir, "approvalPolicy": "on-request", "approvalsReviewer": "user"}
	if r.Profile.ReadOnly {
		params["approvalPolicy"] = "never"
	}
	if r.Conversation != "" {
		method, params["threadId"], params["excludeTurns"] = "thread/resume", r.Conversation, true
	}
	r.call(method, params, func(reply codexMessage) error {
		r.thread = decode[struct{ Thread struct{ ID string } }](reply.Result).Thread.ID
		switch {
		case reply.Error != nil && r.Conversation != "":
			return r.notResumable(reply.Error.Message)
		case reply.Error != nil:
			return r.providerError(reply.Error.Message)
		case r.thread == "":
			return r.garbled("it named no thread")
		}
		return nil
	})
}

// deliver steers the running turn with what is unsent, or starts a turn with it.
func (r *codexRun) deliver() {
	if len(r.unsent) == 0 || len(r.replies) > 0 || r.turn != "" && r.turn == r.refusedTurn {
		return
	}
	text, turn := strings.Join(r.unsent, "\n\n"), r.turn
	r.unsent = nil
	params := object{"threadId": r.thread, "input": []object{{"type": "text", "text": text}}}
	if turn != "" {
		params["expectedTurnId"] = turn
		r.call("turn/steer", params, func(reply codexMessage) error {
			if reply.Error != nil {
				r.refusedTurn, r.unsent = turn, append([]string{text}, r.unsent...)
			}
			return nil
		})
		return
	}
	r.call("turn/start", params, func(reply codexMessage) error {
		if reply.Error != nil {
			return r.providerError(reply.Error.Message)
		}
		started := decode[struct{ Turn struct{ ID string } }](reply.Result).Turn.ID
		if started == "" {
			return r.garbled("it named no turn")
		}
		if started != r.refusedTurn { // A turn that fails at once can end before this reply.
			r.turn = started
		}
		r.host.Remember(r.thread) // Codex stores no thread that has no turn.
		r.emit(Event{Type: TurnStarted})
		return nil
	})
}

func (r *codexRun) receive(ctx context.Context, message codexMessage) error {
	switch {
	case message.Method == "":
		id := decode[int](message.ID)
		if then := r.replies[id]; then != nil {
			delete(r.replies, id)
			return then(message)
		}
	case message.ID != nil:
		r.serve(ctx, message)
	default:
		return r.notice(ctx, message)
	}
	return nil
}

type codexError struct {
	Message, AdditionalDetails string
	CodexErrorInfo             json.RawMessage
}

func (e codexError) text() string { return strings.TrimSpace(e.Message + " " + e.AdditionalDetails) }

func (r *codexRun) notice(ctx context.Context, message codexMessage) error {
	params := decode[struct {
		ThreadID  string
		RequestID json.RawMessage
		Item      codexItem
		Error     codexError
		Turn      struct {
			ID, Status string
			Error      codexError
		}
	}](message.Params)
	// Agents that Codex starts have threads of their own.
	own := params.ThreadID == r.thread
	switch item := params.Item; message.Method {
	case "item/started":
		if len(item.Changes) > 0 {
			r.changes[item.ID] = item.fileChanges()
		}
		r.reportCodexItem(item, false)
	case "item/completed":
		delete(r.changes, item.ID)
		r.reportCodexItem(item, true)
		if own && len(item.Questions) > 0 {
			r.askAside(ctx, item)
		} else if own && item.isMessage() {
			r.last = item.Text
		}
	case "serverRequest/resolved":
		r.waiting.withdraw(string(params.RequestID))
	case "error":
		r.emit(Event{Type: ProviderError, Text: params.Error.text()})
	case "turn/completed":
		if !own {
			break
		}
		r.turn, r.refusedTurn = "", params.Turn.ID
		switch failure := params.Turn.Error; {
		case ctx.Err() != nil:
			return ctx.Err()
		case string(failure.CodexErrorInfo) == `"unauthorized"`:
			return r.loggedOut(failure.text())
		case params.Turn.Status == "interrupted":
			return r.failed("its turn was interrupted")
		case params.Turn.Status != "completed":
			return r.providerError(failure.text())
		}
	}
	return nil
}
