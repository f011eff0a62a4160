package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"
)

const acpAuthRequired = -32000

// acpAgent runs any agent that speaks the Agent Client Protocol, which has no way to steer.
type acpAgent struct{}

func (acpAgent) Abilities() Abilities { return Abilities{Approvals: true, Continuation: true} }

type acpRun struct {
	*child
	connection *acp.Connection
	// abort ends the run with a cause.
	abort context.CancelCauseFunc
	// outputEnded is closed once the agent's last line has been handled.
	outputEnded chan struct{}

	mu sync.Mutex
	// prompted is false while the agent replays an earlier conversation.
	prompted bool
	tools    map[acp.ToolCallId]*acpTool
	// message gathers chunks until a tool call or the end of the turn makes it the last.
	message strings.Builder
	last    string
}

func (acpAgent) Run(ctx context.Context, brief Brief, host Host) (Result, error) {
	s := newSession(brief, host)
	furnish := s.furnishACP
	if isGemini(s.Profile) {
		furnish = s.furnishGemini
	}
	env, leave, err := furnish()
	if err != nil {
		return Result{}, err
	}
	defer leave()
	r := &acpRun{tools: map[acp.ToolCallId]*acpTool{}, outputEnded: make(chan struct{})}
	if r.child, err = s.start(env); err != nil {
		return Result{}, err
	}
	defer r.close()
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.connect()
	err = r.converse(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endMessage()
	r.prompted = false
	if err != nil {
		return Result{}, err
	}
	return s.resultOf(r.last)
}

// furnishACP gives an unknown agent a home of its own, with the profile's login files at their usual places.
func (s *session) furnishACP() (env []string, leave func(), err error) {
	leave, err = s.furnish(func(h *home) {
		for _, path := range s.Profile.LoginFiles {
			if name, err := filepath.Rel(s.UserHome, path); err == nil && filepath.IsLocal(name) {
				h.login(filepath.ToSlash(name), path)
			}
		}
	})
	return s.environment("HOME="+s.Home, "USERPROFILE="+s.Home, "XDG_CONFIG_HOME="+filepath.Join(s.Home, ".config"), "XDG_DATA_HOME="+filepath.Join(s.Home, ".local", "share")), leave, err
}

// connect handles updates as they are read, and passes the rest to the library,
// which would hang up on a long line or a burst of updates.
func (r *acpRun) connect() {
	rest, pass := io.Pipe()
	r.connection = acp.NewConnection(r.serve, r.process.Stdin, rest)
	r.connection.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		defer pass.Close()
		defer close(r.outputEnded)
		go func() { <-r.connection.Done(); _ = rest.Close() }()
		for line := range r.lines {
			message := decode[struct {
				ID     json.RawMessage
				Method string
				Params struct{ Update acp.SessionUpdate }
			}](line)
			if message.Method == acp.ClientMethodSessionUpdate {
				r.update(message.Params.Update)
			} else if _, err := pass.Write(append(line, '\n')); err != nil {
				r.abort(oversized())
			}
		}
	}()
}

func (r *acpRun) converse(ctx context.Context) error {
	hello, err := acp.SendRequest[acp.InitializeResponse](r.connection, ctx, acp.AgentMethodInitialize, acp.InitializeRequest{
		ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: "gangway", Version: "1"},
	})
	if err != nil {
		return r.explain(ctx, err, r.garbled)
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return r.garbled("it wants version " + compact(hello.ProtocolVersion))
	}
	id, err := r.open(ctx, hello.AgentCapabilities)
	if err != nil {
		return err
	}
	r.host.Remember(string(id))
	r.emit(Event{Type: TurnStarted})
	r.mu.Lock()
	r.prompted = true
	r.mu.Unlock()
	end, err := acp.SendRequest[acp.PromptResponse](r.connection, ctx, acp.AgentMethodSessionPrompt, acp.PromptRequest{
		SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(r.Prompt())},
	})
	switch {
	case ctx.Err() != nil:
		_ = r.connection.SendNotification(context.WithoutCancel(ctx), acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: id})
		return context.Cause(ctx)
	case err != nil:
		return r.explain(ctx, err, r.providerError)
	case end.StopReason != acp.StopReasonEndTurn:
		return r.failed("it stopped with " + string(end.StopReason))
	}
	return nil
}

func (r *acpRun) open(ctx context.Context, offers acp.AgentCapabilities) (acp.SessionId, error) {
	method, params, refused := acp.AgentMethodSessionNew, object{"cwd": r.Dir, "mcpServers": []any{}}, r.providerError
	if r.Conversation != "" {
		params["sessionId"], refused = r.Conversation, r.notResumable
		switch {
		case offers.SessionCapabilities.Resume != nil:
			method = acp.AgentMethodSessionResume
		case offers.LoadSession:
			method = acp.AgentMethodSessionLoad
		default:
			return "", r.notResumable("it cannot load one")
		}
	}
	opened, err := acp.SendRequest[struct {
		SessionID     acp.SessionId
		ConfigOptions []struct{ ID, Category string }
	}](r.connection, ctx, method, params)
	if err != nil {
		return "", r.explain(ctx, err, refused)
	}
	id := cmp.Or(acp.SessionId(r.Conversation), opened.SessionID)
	if id == "" {
		return "", r.garbled("it named no session")
	}
	if r.Profile.Model == "" || isGemini(r.Profile) {
		return id, nil
	}
	method, params = "session/set_model", object{"sessionId": id, "modelId": r.Profile.Model}
	for _, option := range opened.ConfigOptions {
		if option.Category == "model" {
			method, params = acp.AgentMethodSessionSetConfigOption, object{"sessionId": id, "configId": option.ID, "value": r.Profile.Model}
		}
	}
	if err := r.connection.SendRequestNoResult(ctx, method, params); err != nil {
		return "", r.explain(ctx, err, func(said string) error { return r.failed("it does not take the profile's model: " + said) })
	}
	return id, nil
}

// explain codes the failure of a call. refused is for one that the agent itself turned down.
func (r *acpRun) explain(ctx context.Context, err error, refused func(said string) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure, isReply := errors.AsType[*acp.RequestError](err)
	if isReply && failure.Code == acpAuthRequired {
		return r.loggedOut(failure.Message)
	}
	select {
	case <-r.outputEnded:
		// The library words a lost connection as an internal error.
		if !isReply || mentions(string(failure.Data), "peer disconnected", "broken pipe", "closed") {
			return r.ended(ctx)
		}
	default:
	}
	if !isReply {
		return r.garbled(err.Error())
	}
	return refused(failure.Message + " " + string(failure.Data))
}
