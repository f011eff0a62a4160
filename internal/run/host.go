package run

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/job"
)

// stopGrace is how long an adapter gets to interrupt its agent, and then again to return.
const stopGrace = 2 * time.Second

// maxConversationBytes is far more than any provider's id.
const maxConversationBytes = 1 << 10

// host is a run as its adapter and its servers see it.
type host struct {
	*runner
	// adapter is nil if there is no agent.
	adapter agent.Adapter
	// working ends when the agent should stop, or has. Its processes end with living.
	working, living   context.Context
	stopWorking, kill context.CancelFunc
	// turn is held by the request that is shown.
	turn     chan struct{}
	messages chan string

	mu      sync.Mutex
	pending *asked
}

func (r *runner) newHost(ctx context.Context) (_ *host, err error) {
	h := &host{runner: r, turn: make(chan struct{}, 1), messages: make(chan string, maxUnreadMessages)}
	h.working, h.stopWorking = context.WithCancel(ctx)
	h.living, h.kill = context.WithCancel(context.WithoutCancel(ctx))
	if r.Brief != nil {
		h.adapter, err = agent.For(r.Brief.Profile)
	}
	return h, err
}

// work returns when the agent has finished or been stopped. Its processes may still be there.
func (h *host) work(brief agent.Brief) (agent.Result, error) {
	defer h.close()
	if err := errors.Join(os.MkdirAll(brief.RunDir, 0o700), os.MkdirAll(brief.Home, 0o700)); err != nil {
		return agent.Result{}, unwritable(err)
	}
	var result agent.Result
	returned := make(chan error, 1)
	go func() {
		var err error
		result, err = h.adapter.Run(h.working, brief, h)
		returned <- err
	}()
	select {
	case err := <-returned:
		return result, cmp.Or(h.working.Err(), err)
	case <-h.working.Done():
	}
	defer time.AfterFunc(stopGrace, h.kill).Stop()
	select {
	case <-returned:
	case <-time.After(2 * stopGrace):
	}
	return agent.Result{}, h.working.Err()
}

// close refuses all that an adapter or a server may still ask.
func (h *host) close() {
	h.stopWorking()
	h.kill()
	h.mu.Lock()
	defer h.mu.Unlock()
	if a := h.pending; a != nil {
		h.settle(requestStale, "interaction.stale", requestEvent{ID: a.id})
		a.answered <- agent.Answer{Decision: agent.CancelTask}
	}
	if unread := len(h.messages); unread > 0 {
		h.record("user.message_undelivered", struct {
			Count int `json:"count"`
		}{unread})
	}
}

// Start implements agent.Host.
func (h *host) Start(launch agent.Launch) (*agent.Process, error) {
	h.scrub.add(SecretsIn(launch.Env))
	dir := cmp.Or(launch.Dir, h.Site.WorkDir())
	p, err := h.shop.Start(h.living, job.Command{
		Policy: agentPolicy, Argv: launch.Argv, Dir: dir, Env: slices.Concat(h.env, []string{"PWD=" + dir}, launch.Env), Fed: true,
	})
	if err != nil {
		return nil, fault.New(fault.ExecutionFailed, "worker_process_failed", "The worker %q could not start: %v.", filepath.Base(h.Brief.Profile.Program), err).
			WithHint("See with list_worker_profiles whether it is installed, then resume the task.").WithCause(err)
	}
	return &agent.Process{Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, Wait: func() int {
		exit, _ := p.Wait()
		return exit.Code
	}}, nil
}

// Emit implements agent.Host.
func (h *host) Emit(event agent.Event) {
	if h.living.Err() != nil || h.flooded.Load() {
		return
	}
	payload, cut := scrubbed(h.scrub, event, maxRequestBytes)
	payload.Truncated = payload.Truncated || cut
	h.record(event.Type, payload)
}

// Remember implements agent.Host.
func (h *host) Remember(conversation string) {
	if len(conversation) <= maxConversationBytes && conversation != h.board.now().Conversation {
		h.board.update(func(p *Progress) { p.Conversation = conversation })
	}
}
