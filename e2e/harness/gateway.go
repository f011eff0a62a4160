package harness

import (
	"bytes"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Daemon is a process that runs until the test ends.
type Daemon struct {
	Machine *Machine
	Process *exec.Cmd

	ended chan struct{}
	mu    sync.Mutex
	log   bytes.Buffer
}

func (m *Machine) startDaemon(args ...string) *Daemon {
	m.T.Helper()
	d := &Daemon{Machine: m, Process: m.Command(Binary(m.T), args...), ended: make(chan struct{})}
	d.Process.Stdout, d.Process.Stderr = d, d
	Check(m.T, d.Process.Start())
	go func() {
		defer close(d.ended)
		_ = d.Process.Wait() // Process.ProcessState tells whoever cares.
	}()
	m.T.Cleanup(func() {
		if d.Kill(); m.T.Failed() {
			m.T.Logf("gangway %s:\n%s", args[0], d.Log())
		}
	})
	return d
}

func (d *Daemon) Write(output []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(output)
}

// Log is all that the process has printed.
func (d *Daemon) Log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

// AwaitLog waits until the process has printed some text that many times.
func (d *Daemon) AwaitLog(text string, times int) {
	d.Machine.T.Helper()
	Eventually(d.Machine.T, "the log says "+text, func() bool {
		ended, printed := d.Ended(), strings.Count(d.Log(), text) >= times
		if ended && !printed {
			d.Machine.T.Fatalf("the process ended before it said %s", text)
		}
		return printed
	})
}

// Ended reports whether the process has exited.
func (d *Daemon) Ended() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

// Kill ends the process with no warning, and waits for that.
func (d *Daemon) Kill() {
	_ = d.Process.Process.Kill() // It may have ended already.
	<-d.ended
}

// Gateway is a running `gangway gateway`.
type Gateway struct {
	*Daemon
	// Origin is http://127.0.0.1:PORT.
	Origin string
	flags  []string
}

// Link is a running `gangway connect`.
type Link = Daemon

// Gateway runs one on a free port. Its first account is called "owner".
func (m *Machine) Gateway(flags ...string) *Gateway {
	m.T.Helper()
	return m.gatewayAt("127.0.0.1:0", flags)
}

func (m *Machine) gatewayAt(address string, flags []string) *Gateway {
	m.T.Helper()
	g := &Gateway{Daemon: m.startDaemon(slices.Concat([]string{"gateway", "--listen", address}, flags)...), flags: flags}
	g.AwaitLog("/mcp", 1)
	g.Origin = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/mcp`).FindStringSubmatch(g.Log())[1]
	return g
}

// Restart runs a gateway that has ended again, on the same port.
func (g *Gateway) Restart() *Gateway {
	g.Machine.T.Helper()
	return g.Machine.gatewayAt(strings.TrimPrefix(g.Origin, "http://"), g.flags)
}

// Admin runs an account, token or machine command on the gateway's records. It
// must succeed, and its output is returned without the last newline.
func (g *Gateway) Admin(args ...string) string {
	g.Machine.T.Helper()
	if at := slices.Index(g.flags, "--nats"); at >= 0 {
		args = slices.Concat(args, g.flags[at:at+2])
	}
	output := g.Machine.Gangway(args...)
	if output.Exit != 0 {
		g.Machine.T.Fatalf("gangway %v: %+v", args, output)
	}
	return strings.TrimSuffix(output.Stdout, "\n")
}

// Token makes a static token.
func (g *Gateway) Token(account string) string {
	g.Machine.T.Helper()
	return g.Admin("token", "create", "--account", account)
}

// Dial attaches the SDK's client.
func (g *Gateway) Dial(token string) *Server {
	g.Machine.T.Helper()
	return g.Machine.Dial(g.Origin+"/mcp", token)
}

// DialAs is Dial with a client of that revision. options may be nil.
func (g *Gateway) DialAs(token, revision string, options *mcp.ClientOptions) *Server {
	g.Machine.T.Helper()
	return g.Machine.DialAs(revision, options, g.Origin+"/mcp", token)
}

// Enrol adds a machine under a name, and connects it.
func (g *Gateway) Enrol(name string, m *Machine, flags ...string) *Link {
	m.T.Helper()
	m.Write("../join-token", g.Admin("machine", "add", name))
	return g.Connect(m, slices.Concat([]string{"--token-file", m.Path("../join-token")}, flags)...)
}

// Connect runs `gangway connect` on a machine, and waits until calls reach it.
func (g *Gateway) Connect(m *Machine, flags ...string) *Link {
	m.T.Helper()
	const recorded = "machine connected"
	before := strings.Count(g.Log(), recorded)
	link := m.startDaemon(slices.Concat([]string{"connect", g.Origin}, flags)...)
	link.AwaitLog("msg=connected", 1)
	g.AwaitLog(recorded, before+1)
	return link
}
