package agent

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
)

// peer is a host whose one process is a function, for what no real CLI can be made to say.
type peer struct {
	t     *testing.T
	brief Brief
	// play gets each line that the adapter sends, after an empty one. It returns false to exit.
	play     func(line string, say func(string)) bool
	stderr   string
	exitCode int
	answer   func(context.Context, Request) Answer

	mu       sync.Mutex
	launch   Launch
	events   []Event
	requests []Request
}

func newPeer(t *testing.T, adapter string) *peer {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return &peer{t: t, brief: Brief{
		Profile: Profile{ID: "peer", Adapter: adapter, Program: self},
		Goal:    "Work.", Dir: t.TempDir(), RunDir: t.TempDir(), Home: t.TempDir(), UserHome: t.TempDir(),
	}}
}

func (p *peer) run() (Result, error) {
	adapter, err := For(p.brief.Profile)
	if err != nil {
		p.t.Fatal(err)
	}
	return adapter.Run(p.t.Context(), p.brief, p)
}

func (p *peer) Start(launch Launch) (*Process, error) {
	p.launch = launch
	input, stdin := io.Pipe()
	stdout, output := io.Pipe()
	p.t.Cleanup(func() { _ = stdout.Close() })
	lines, exited := make(chan string, 100), make(chan struct{})
	lines <- ""
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	go func() {
		defer close(exited)
		defer output.Close()
		for line := range lines {
			if !p.play(line, func(text string) { _, _ = fmt.Fprintln(output, text) }) {
				return
			}
		}
	}()
	return &Process{Stdin: stdin, Stdout: stdout, Stderr: strings.NewReader(p.stderr), Wait: func() int { <-exited; return p.exitCode }}, nil
}

func (p *peer) Emit(event Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.events = append(p.events, event)
}

func (p *peer) Ask(ctx context.Context, request Request) (Answer, error) {
	p.mu.Lock()
	p.requests = append(p.requests, request)
	p.mu.Unlock()
	answer := p.answer(ctx, request)
	return answer, ctx.Err()
}

func (p *peer) Messages() <-chan string { return nil }

func (p *peer) Remember(string) {}

// rpcPeer answers the calls that open a Codex thread or an ACP session. It says what
// turn gives once prompted, and ends the turn with the reply to that as its last words.
func rpcPeer(turn ...string) func(string, func(string)) bool {
	var prompt string
	return func(line string, say func(string)) bool {
		message := decode[codexMessage]([]byte(line))
		reply := func(id, result string) { say(`{"jsonrpc":"2.0","id":` + id + `,"result":` + result + `}`) }
		switch id := string(message.ID); {
		case id == "":
		case message.Method == "turn/start":
			reply(id, `{"turn":{"id":"turn"}}`)
			say(strings.Join(turn, "\n"))
		case message.Method == "session/prompt":
			prompt = id
			say(strings.Join(turn, "\n"))
		case message.Method != "":
			reply(id, `{"protocolVersion":1,"sessionId":"session","thread":{"id":"thread"}}`)
		case prompt != "":
			say(acpChunk(line))
			reply(prompt, `{"stopReason":"end_turn"}`)
		default:
			say(`{"method":"item/completed","params":{"threadId":"thread","item":{"type":"agentMessage","text":` + compact(line) + `}}}`)
			say(`{"method":"turn/completed","params":{"threadId":"thread","turn":{"id":"turn","status":"completed"}}}`)
		}
		return true
	}
}

func acpChunk(text string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"session","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":` + compact(text) + `}}}}`
}
