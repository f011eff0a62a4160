//go:build hosts

// Package link_test runs `gangway connect` over networks that misbehave.
package link_test

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/fault"
	"gangway/internal/remote/link"
)

type reply struct {
	text   string
	JobID  string `json:"job_id"`
	Status string
	Stdout string
	Error  *fault.Error
}

func (g *gateway) ok(name string, args harness.Args) reply {
	g.t.Helper()
	r := g.call(g.t.Context(), name, args)
	if r.Error != nil {
		g.t.Fatalf("%s: %+v", name, r.Error)
	}
	return r
}

// reaches waits until a call through the gateway reads a file of the machine.
func (g *gateway) reaches(m *harness.Machine) {
	g.t.Helper()
	m.Write("where", m.Dir)
	harness.Eventually(g.t, "a call reaches the machine", func() bool {
		return g.call(g.t.Context(), "read_file", harness.Args{"path": "where"}).text == m.Dir
	})
}

// connection is a running `gangway connect`.
type connection struct {
	m       *harness.Machine
	process *exec.Cmd
	logFile string
	ended   chan struct{}
}

// tokenFile saves a join token outside the workspace.
func tokenFile(m *harness.Machine, token string) string {
	m.Write("../token", token+"\n")
	return m.Path("../token")
}

func connect(m *harness.Machine, args ...string) *connection {
	log, err := os.CreateTemp(m.Dir, "log")
	harness.Check(m.T, err)
	c := &connection{m: m, process: m.Command(harness.Binary(m.T), append([]string{"connect"}, args...)...), logFile: log.Name(), ended: make(chan struct{})}
	c.process.Stderr = io.MultiWriter(log, m.T.Output())
	harness.Check(m.T, c.process.Start())
	go func() {
		defer close(c.ended)
		defer log.Close()
		_ = c.process.Wait() // Tests look at the status.
	}()
	m.T.Cleanup(c.kill)
	return c
}

func (c *connection) kill() {
	_ = c.process.Process.Kill() // It may have ended.
	<-c.ended
}

func (c *connection) log() string {
	content, err := os.ReadFile(c.logFile)
	harness.Check(c.m.T, err)
	return string(content)
}

func (c *connection) logs(text string, times int) *connection {
	c.m.T.Helper()
	harness.Eventually(c.m.T, "connect logs "+text, func() bool { return strings.Count(c.log(), text) >= times })
	return c
}

func (c *connection) connected(times int) *connection { return c.logs("msg=connected", times) }

// exits waits for the process to end with a status, having said something.
func (c *connection) exits(status int, saying string) {
	c.m.T.Helper()
	harness.Eventually(c.m.T, "connect exits", func() bool {
		select {
		case <-c.ended:
			return true
		default:
			return false
		}
	})
	if got := c.process.ProcessState.ExitCode(); got != status || !strings.Contains(c.log(), saying) {
		c.m.T.Fatalf("status %d, want %d and %q:\n%s", got, status, saying, c.log())
	}
}

func status(t *testing.T, m *harness.Machine) link.Status {
	var shown struct{ Link link.Status }
	harness.Check(t, json.Unmarshal([]byte(m.Gangway("status", "--json").Stdout), &shown))
	return shown.Link
}
