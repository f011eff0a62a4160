package run

import (
	"context"
	"encoding/json"
	"time"

	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/ident"
)

const (
	// maxRequestBytes leaves room in a reply for the task around a request.
	maxRequestBytes = 32 << 10
	// maxUnreadMessages may wait for an agent to take them.
	maxUnreadMessages = 16
)

// asked is the pending request, as its adapter made it.
type asked struct {
	id       string
	request  agent.Request
	answered chan agent.Answer
}

// Ask implements agent.Host.
func (h *host) Ask(ctx context.Context, request agent.Request) (agent.Answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.working, cancel)()
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return agent.Answer{}, ctx.Err()
	}
	a := &asked{id: ident.New(requestPrefix), request: request, answered: make(chan agent.Answer, 1)}
	expiresAt := h.DeadlineAt
	var expiry <-chan time.Time
	if patience := time.Duration(h.RequestSeconds) * time.Second; patience > 0 && patience < time.Until(expiresAt) {
		expiresAt, expiry = time.Now().Add(patience), time.After(patience)
	}
	if err := h.show(a, expiresAt); err != nil {
		return agent.Answer{}, err
	}
	select {
	case answer := <-a.answered:
		return answer, nil
	case <-expiry:
		if h.withdraw(a, requestExpired) {
			h.end(stop(Blocked, "request_expired", ReasonDecisionRequired, "Nobody answered the agent's %s within %d s.", request.Kind, h.RequestSeconds).
				needs("The request is among the run's events. Resume the task, with the answer as feedback."))
			return agent.Answer{}, context.Canceled
		}
	case <-ctx.Done():
		if h.withdraw(a, requestStale) {
			return agent.Answer{}, ctx.Err()
		}
	}
	return <-a.answered, nil // The answer came first.
}

func (h *host) show(a *asked, expiresAt time.Time) error {
	shown := Request{ID: a.id, Kind: a.request.Kind, Status: requestPending, ExpiresAt: expiresAt.UTC().Truncate(time.Millisecond)}
	payload, cut := scrubbed(h.scrub, a.request, maxRequestBytes)
	payload.Truncated = payload.Truncated || cut
	shown.Payload = payload
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.working.Err(); err != nil {
		return err
	}
	status := WaitingForApproval
	if shown.Kind == agent.KindQuestion {
		status = WaitingForQuestion
	}
	h.record(shown.Kind+".requested", shown)
	err := h.folder.noteRequest(a.id, requestPending)
	if err == nil {
		err = h.board.commit(func(p *Progress) { p.Status, p.Pending = status, &shown }, false)
	}
	if err != nil {
		// Nobody could ever answer it.
		h.end(unwritable(err))
		return err
	}
	h.pending = a
	return nil
}

// withdraw reports whether the request was still pending.
func (h *host) withdraw(a *asked, status string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if a == nil || h.pending != a {
		return false
	}
	h.settle(status, "interaction."+status, requestEvent{ID: a.id})
	return true
}

// settle ends the pending request. The caller holds the lock.
func (h *host) settle(status, kind string, event requestEvent) {
	_ = h.folder.noteRequest(h.pending.id, status) // A late answer is refused all the same.
	h.pending = nil
	event, _ = scrubbed(h.scrub, event, maxPayloadBytes)
	h.record(kind, event)
	h.board.update(func(p *Progress) { p.Status, p.Pending = Running, nil })
}

// serve answers a server.
func (h *host) serve(ctx context.Context, encoded json.RawMessage) (any, error) {
	var question control
	switch err := json.Unmarshal(encoded, &question); {
	case err != nil:
		return nil, err
	case question.Await:
		h.board.awaitRequest(ctx)
		return nil, nil
	case question.Answer != nil:
		return nil, h.answer(*question.Answer)
	}
	return nil, h.steer(question.Message)
}

func (h *host) answer(answer Answer) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	a := h.pending
	if a == nil || a.id != answer.RequestID || h.working.Err() != nil {
		return h.folder.notPending(answer.RequestID)
	}
	if err := a.request.Check(answer.Answer); err != nil {
		return err
	}
	if a.request.LeavesSandbox && answer.Decision.Approves() && !answer.MayLeaveSandbox {
		return fault.New(fault.AuthorizationDenied, "leaves_sandbox", "The agent asks to act outside its sandbox, which only a local person or the full profile can allow.").
			WithHint("Ask the owner to run `gangway approve`, or deny the request. It is still pending.")
	}
	kind := "approval.resolved"
	if a.request.Kind == agent.KindQuestion {
		kind = "question.answered"
	}
	h.settle(requestResolved, kind, requestEvent{a.id, answer.Answer, answer.By})
	a.answered <- answer.Answer
	if answer.Decision == agent.CancelTask {
		h.end(&halt{status: Cancelled, code: "owner_cancelled"})
	}
	return nil
}

func (h *host) steer(message string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.adapter == nil || !h.adapter.Abilities().Steering:
		return fault.New(fault.Conflict, "steering_unsupported", "This worker takes no message while it works.").
			WithHint("Wait for it, or cancel it, and say the rest in a new task.")
	case h.working.Err() != nil:
		return notWorking()
	case h.pending != nil:
		return fault.New(fault.Conflict, "request_pending", "The agent waits for an answer to %s, and the message was not sent.", h.pending.id).
			WithHint("Answer that first: get_task shows it.")
	case len(h.messages) == cap(h.messages):
		return fault.New(fault.LimitExceeded, "messages_unread", "The agent has not taken its %d earlier messages.", maxUnreadMessages).
			WithHint("Send it again later.").WithRetry(true)
	}
	h.Emit(agent.Event{Type: "user.message", Text: message})
	h.messages <- message
	return nil
}

// Messages implements agent.Host.
func (h *host) Messages() <-chan string { return h.messages }
