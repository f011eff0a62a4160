//go:build hosts

package plugins_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestBadSchemasAndClashesCostOnlyThoseTools(t *testing.T) {
	t.Parallel()
	m, gateway := harness.NewMachine(t), harness.NewMachine(t).Gateway()
	m.Configure(fake(m, "git", "unruly") + fake(m, "git_two", "good") + fake(m, "many", "many"))
	gateway.Enrol("only", m)
	s := gateway.Dial(gateway.Token("owner"))
	holds(t, strings.Join(statusOf(s, "git", harness.Args{"start": "git"}).Problems, "\n"),
		`"list" was left out: its schema`, `"text" is not a type`, "git_status is one of Gangway's own", "another of its tools is called git_echo",
		"1 to 64 characters", "has the prefix of the git_two plugin")
	holds(t, says(s, "git_a_b", nil), `"name":"a.b"`)
	holds(t, says(s, "git_two_echo", nil), `"name":"echo"`)
	says(s, "git_loop", harness.Args{"a": 1})
	m.Git("init")
	holds(t, s.OK("git_status", nil).JSON, "branch")
	if many := statusOf(s, "many", harness.Args{"start": "many"}); len(many.Tools) != 256 || len(many.Problems) != 21 {
		t.Errorf("%d tools and %d problems", len(many.Tools), len(many.Problems))
	}
	awaitTool(s, "many_t0")
}

func TestFloodsAreContained(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fake(m, "p", "good") + fake(m, "roomy", "good", "max_reply_kib = 1024") + fake(m, "loud", "flood"))
	s := m.Start()
	holds(t, s.Fails("loud_echo", nil, "unavailable/plugin_unavailable").Message, "flooded")
	if big := s.OK("p_big", nil); len(big.Text) != 64<<10 || !utf8.ValidString(big.Text) || big.Fields["truncated"] != true {
		t.Errorf("%d bytes, and %s", len(big.Text), big.JSON)
	}
	if big := s.OK("roomy_big", nil); len(big.Text) != 1<<20 || big.Fields["truncated"] != false {
		t.Errorf("%d bytes, and %s", len(big.Text), big.JSON)
	}
	holds(t, s.Fails("p_huge", nil, "unavailable/plugin_failed").Message, "more than 8 MiB")
	says(s, "p_echo", nil)
}

func TestADeadPluginComesBackWithBackoff(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fake(m, "p", "good") + fake(m, "dead", "dead") + "[plugins.absent]\ncommand = ['no-such-program']")
	s := m.Start()
	holds(t, s.Fails("absent_x", nil, "unavailable/plugin_unavailable").Message, "no-such-program")
	const calls = 30
	for range calls {
		holds(t, s.Fails("dead_echo", nil, "unavailable/plugin_unavailable").Message, "exited with code 3")
	}
	if n := len(starts(m, "dead")); n < 2 || n > calls/3 {
		t.Errorf("%d calls started it %d times", calls, n)
	}
	harness.Check(t, os.WriteFile(filepath.Join(m.Dir, "dead.mended"), nil, 0o600))
	harness.Eventually(t, "it to come back", func() bool { return !call(s, "dead_echo", nil).IsError })
	if got := statusOf(s, "dead", nil); got.Status != "running" || got.Error != "" {
		t.Errorf("%+v", got)
	}

	crash := s.Fails("p_crash", nil, "unavailable/plugin_failed")
	if holds(t, crash.Message, "code 7"); !crash.SideEffectsStarted || crash.Retryable || len(starts(m, "p")) != 1 {
		t.Errorf("a call that may have run: %s, after %v", encoded(crash), starts(m, "p"))
	}
	says(s, "p_echo", nil)
}

func TestASlowPluginHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fake(m, "p", "good") + fake(m, "mute", "mute") + fake(m, "stuck", "good", "timeout_seconds = 3600"))
	s := m.Start()
	awaitTool(s, "stuck_hang")
	// These are more than any lane has slots.
	for range 100 {
		go func() { _, _ = s.CallTool(t.Context(), &mcp.CallToolParams{Name: "stuck_hang"}) }()
	}
	says(s, "p_echo", nil)
	s.OK("list_files", nil)
	if got := statusOf(s, "mute", nil); got.Status != "starting" {
		t.Errorf("%+v", got)
	}
}

func TestAPluginThatHangsIsReplaced(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fake(m, "p", "good", "timeout_seconds = 2", `read_only = ["hang"]`))
	s := m.Start()
	awaitTool(s, "p_hang")
	if late := s.Fails("p_hang", nil, "timeout/plugin_timeout"); !late.Retryable {
		t.Errorf("a read cannot be sent again: %s", encoded(late))
	}
	says(s, "p_echo", nil)
	before := starts(m, "p")
	if late := s.Fails("p_deaf", nil, "timeout/plugin_timeout"); !late.SideEffectsStarted {
		t.Errorf("a write may have happened: %s", encoded(late))
	}
	harness.Eventually(t, "it to be given up", func() bool { return statusOf(s, "p", nil).Error != "" })
	harness.Eventually(t, "another to answer", func() bool { return !call(s, "p_echo", nil).IsError })
	if len(before) != 1 || slices.Equal(before, starts(m, "p")) {
		t.Errorf("it started as %v, and then as %v", before, starts(m, "p"))
	}
}
