package agent

import (
	"context"
	"io"
)

// codexExec runs `codex exec`, which takes one prompt and nothing after it.
type codexExec struct{}

func (codexExec) Abilities() Abilities { return Abilities{Continuation: true} }

func (codexExec) Run(ctx context.Context, brief Brief, host Host) (Result, error) {
	s := newSession(brief, host)
	ready, err := s.furnishCodex()
	if err != nil {
		return Result{}, err
	}
	defer ready.leave()
	args := append([]string{"exec", "--json", "--skip-git-repo-check"}, s.codexSandbox(ctx, ready.env)...)
	if s.Conversation != "" {
		args = append(args, "resume", "--", s.Conversation)
	}
	c, err := s.start(ready.env, append(args, "-")...)
	if err != nil {
		return Result{}, err
	}
	defer c.close()
	go func() {
		_, _ = io.WriteString(c.process.Stdin, s.Prompt()) // A CLI that has gone shows in its output.
		_ = c.process.Stdin.Close()
	}()
	return followCodexExec(ctx, c)
}

func followCodexExec(ctx context.Context, c *child) (Result, error) {
	last := ""
	for {
		var line []byte
		select {
		case <-ctx.Done():
			return Result{}, ctx.Err()
		case line = <-c.lines:
		}
		if line == nil {
			if c.Conversation != "" && c.complains("no rollout found", "thread/resume") {
				return Result{}, c.notResumable("")
			}
			return Result{}, c.ended(ctx)
		}
		event := decode[struct {
			Type, Message string
			ThreadID      string `json:"thread_id"`
			Item          codexItem
			Error         struct{ Message string }
		}](line)
		switch event.Type {
		case "thread.started":
			if c.Conversation != "" && event.ThreadID != c.Conversation {
				return Result{}, c.notResumable("")
			}
			c.host.Remember(event.ThreadID)
		case "turn.started":
			c.emit(Event{Type: TurnStarted})
		case "item.started", "item.completed":
			c.reportCodexItem(event.Item, event.Type == "item.completed")
			if event.Item.isMessage() {
				last = event.Item.Text
			}
		case "error":
			c.emit(Event{Type: ProviderError, Text: event.Message})
		case "turn.failed":
			return Result{}, c.providerError(event.Error.Message)
		case "turn.completed":
			return c.resultOf(last)
		}
	}
}
