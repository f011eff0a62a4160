//go:build hosts

package hosts_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/e2e/hosts/offline"
	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// bench runs one adapter with no supervisor and no sandbox, and records what it does.
type bench struct {
	*harness.Machine
	cli   agentCLI
	brief agent.Brief
	// answer is the person. Without one, a request fails the test.
	answer   func(agent.Request) agent.Answer
	messages chan string
	ctx      context.Context
	cancel   context.CancelFunc

	mu       sync.Mutex
	events   []agent.Event
	requests []agent.Request
	ends     []func()
}

// eachAgent runs a case on every CLI that it applies to.
func eachAgent(t *testing.T, applies func(agentCLI) bool, body func(*testing.T, agentCLI)) {
	for _, cli := range agentCLIs() {
		if applies(cli) {
			t.Run(cli.name, func(t *testing.T) { offline.Run(t, func() { body(t, cli) }) })
		}
	}
}

func named(names ...string) func(agentCLI) bool {
	return func(cli agentCLI) bool { return slices.Contains(names, cli.name) }
}

// everyAdapter leaves out the second way in which Codex calls tools.
func everyAdapter(cli agentCLI) bool { return cli.name != "codex-javascript" }

// withProtocol also leaves out the generic CLI, of which Gangway sees only the result.
func withProtocol(cli agentCLI) bool { return everyAdapter(cli) && cli.manifest == nil }

func newBench(t *testing.T, cli agentCLI, script model.Script) *bench {
	node(t)
	m := newMachine(t)
	m.Git("init")
	m.Write("../private/.keep", "")
	m.Write("../run/.keep", "")
	cli.configure(m, model.Start(t, script).URL)
	cli.logIn(m)
	b := &bench{Machine: m, cli: cli, messages: make(chan string, 1), brief: agent.Brief{
		Profile: agent.Profile{ID: cli.name, Adapter: cli.adapter, Program: installed(t, cli.program), Args: cli.args},
		Goal:    "Do the work.", Dir: m.Work, RunDir: m.Path("../run"), Home: m.Path("../private"), UserHome: m.Home,
	}}
	if b.brief.Profile.Manifest = cli.manifest; cli.manifest != nil {
		b.brief.Profile.EnvNames = []string{cli.keyName, "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}
	}
	b.ctx, b.cancel = context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(b.cancel)
	return b
}

func (b *bench) logOut() {
	b.Env = slices.DeleteFunc(b.Env, func(entry string) bool { return strings.HasPrefix(entry, b.cli.keyName+"=") })
}

func (b *bench) run() (agent.Result, error) {
	adapter, err := agent.For(b.brief.Profile)
	harness.Check(b.T, err)
	b.brief.Env = agent.Inherit(b.brief.Profile, b.Home, b.Env).Env
	defer func() {
		for _, end := range b.ends {
			end()
		}
	}()
	return adapter.Run(b.ctx, b.brief, b)
}

func (b *bench) expectResult(want string) agent.Result {
	b.T.Helper()
	result, err := b.run()
	if err != nil || result.Text != want {
		b.T.Fatalf("the result is %.200q (%v), want %.200q; the events are %.2000v", result.Text, err, want, b.events)
	}
	return result
}

func (b *bench) expectFailure(reason string) {
	b.T.Helper()
	result, err := b.run()
	if err == nil {
		b.T.Fatalf("the result is %.200q, want %s", result.Text, reason)
	}
	if coded := fault.From(err); coded.Details.Reason != reason || coded.Hint == "" || strings.Contains(coded.Message, b.Dir) || strings.Contains(coded.Message, dummyKey) {
		b.T.Fatalf("the error is %+v, want %s", *coded, reason)
	}
}

func (b *bench) expectEvent(matches func(agent.Event) bool, what string) {
	b.T.Helper()
	if !slices.ContainsFunc(b.events, matches) {
		b.T.Errorf("no event shows %s: %+v", what, b.events)
	}
}

func (b *bench) Start(launch agent.Launch) (*agent.Process, error) {
	cmd := b.Command(launch.Argv[0], launch.Argv[1:]...)
	// Only what the adapter hands on may reach the agent.
	cmd.Env = slices.Concat(proc.CleanEnv(), []string{"HOME=" + b.Home, "XDG_CONFIG_HOME=", "TMPDIR=" + b.Path("../tmp")}, launch.Env)
	cmd.Dir = b.brief.Dir
	stdin, err := cmd.StdinPipe()
	harness.Check(b.T, err)
	var readers, writers [2]*os.File
	for i := range readers {
		readers[i], writers[i], err = os.Pipe()
		harness.Check(b.T, err)
		defer writers[i].Close()
		b.T.Cleanup(func() { _ = readers[i].Close() })
	}
	cmd.Stdout, cmd.Stderr = writers[0], writers[1]
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	wait := sync.OnceValue(func() int { _ = cmd.Wait(); return cmd.ProcessState.ExitCode() })
	b.ends = append(b.ends, func() {
		_ = cmd.Process.Signal(os.Interrupt) // Codex's launcher cannot pass on a kill.
		defer time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		wait()
	})
	return &agent.Process{Stdin: stdin, Stdout: readers[0], Stderr: readers[1], Wait: wait}, nil
}

func (b *bench) Emit(event agent.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, event)
}

func (b *bench) Ask(_ context.Context, request agent.Request) (agent.Answer, error) {
	b.mu.Lock()
	b.requests = append(b.requests, request)
	b.mu.Unlock()
	if b.answer == nil {
		b.T.Errorf("the agent asked %+v", request)
		return agent.Answer{}, context.Canceled
	}
	answer := b.answer(request)
	if err := request.Check(answer); err != nil {
		b.T.Errorf("%+v does not take %+v: %v", request, answer, err)
	}
	if answer.Decision == agent.CancelTask {
		b.cancel()
	}
	return answer, nil
}

func (b *bench) Messages() <-chan string { return b.messages }

func (b *bench) Remember(conversation string) { b.brief.Conversation = conversation }
