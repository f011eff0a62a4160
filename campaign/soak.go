//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

// These limits are lowered, so that a soak reaches them early.
const (
	keptChanges  = 200
	keptUndoMiB  = 4
	taskLifetime = 20 * time.Second
)

const soakWorker = `cat >/dev/null; date +%s%N >task.txt
echo '{"protocol":"engineering-worker/1","outcome":"completed","summary":"Done.","changed_files":[],"known_limitations":[],"exit_code":0,"validation":[]}'`

const olderRevision, currentRevision = "2025-11-25", "2026-07-28"

// soak is one scratch machine under a steady load.
type soak struct {
	*campaign
	clients []*client
	// residents are the servers that live from start to end, by name.
	residents map[string]*exec.Cmd
	samples   []sample
}

func newSoak(dir string, o options) (*soak, error) {
	c, err := newCampaign(dir, o)
	if err != nil {
		return nil, err
	}
	s := &soak{campaign: c, residents: map[string]*exec.Cmd{}}
	c.workspaces = nil
	for number := range 8 {
		repo := repository(filepath.Join(c.dir, fmt.Sprint("client", number)))
		c.workspaces = append(c.workspaces, string(repo))
		s.clients = append(s.clients, &client{soak: s, repo: repo, random: rand.New(rand.NewPCG(o.seed, uint64(number)))})
		err = errors.Join(err, os.Mkdir(string(repo), 0o755), repo.script(firstCommit+"\n"+sourceTree))
	}
	return s, errors.Join(err, c.installWorker(soakWorker, fmt.Sprintf(`toolsets = ["files", "git", "jobs", "context", "agents"]
undo = {max_changes = %d, max_total_mib = %d, max_change_mib = 1}
agents.retention_seconds = %.0f
sandbox.read = [%q]
commands.sound.argv = ["test", "-s", "task.txt"]`, keptChanges, keptUndoMiB, taskLifetime.Seconds(), c.work)))
}

// startResident waits until the server prints something, and returns that.
func (s *soak) startResident(ctx context.Context, ready string, args ...string) (string, error) {
	log, err := os.Create(filepath.Join(s.dir, args[0]+".log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd := s.gangway(args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return "", err
	}
	s.residents[args[0]] = cmd
	var found []byte
	if !await(ctx, func() bool {
		printed, _ := os.ReadFile(log.Name()) // Then it is not ready.
		found = regexp.MustCompile(ready).Find(printed)
		return found != nil
	}) {
		return "", fmt.Errorf("gangway %s did not start", args[0])
	}
	return string(found), nil
}

// connect gives three clients a server each, three one `serve`, and two a gateway.
func (s *soak) connect(ctx context.Context) error {
	const address = `http://127\.0\.0\.1:\d+`
	served, err := s.startResident(ctx, address, "serve", "--listen", "127.0.0.1:0")
	if err != nil {
		return err
	}
	relayed, err := s.startResident(ctx, address, "gateway", "--listen", "127.0.0.1:0")
	token, tokenErr := s.gangway("token", "create", "--account", "owner").Output()
	join, joinErr := s.gangway("machine", "add", "only").Output()
	joinFile := filepath.Join(s.dir, "join-token")
	if err := errors.Join(err, tokenErr, joinErr, os.WriteFile(joinFile, join, 0o600)); err != nil {
		return err
	}
	if _, err := s.startResident(ctx, "msg=connected", "connect", relayed, "--token-file", joinFile); err != nil {
		return err
	}
	for number, way := range [][2]string{
		{"", olderRevision}, {"", currentRevision}, {"", currentRevision},
		{served + "/mcp", olderRevision}, {served + "/mcp", currentRevision}, {served + "/sse", olderRevision},
		{relayed + "/mcp", olderRevision}, {relayed + "/mcp", currentRevision},
	} {
		c := s.clients[number]
		c.url, c.revision, c.token = way[0], way[1], strings.TrimSpace(string(token))
		if c.connection, err = c.dial(); err != nil {
			return err
		}
		if c.server != nil {
			s.residents[fmt.Sprint("stdio", number)] = c.server
		}
	}
	return nil
}

type connection struct {
	session *mcp.ClientSession
	// A connection has either a server of its own, or sockets.
	server  *exec.Cmd
	sockets *http.Transport
}

func (c *client) dial() (made connection, err error) {
	made.sockets = &http.Transport{}
	web := &http.Client{Transport: harness.Bearer{Token: c.token, Next: made.sockets}}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: c.url, HTTPClient: web}
	switch {
	case c.url == "":
		made.server = c.soak.gangway("stdio", "--log-level", "warn")
		made.server.Stderr, transport = os.Stderr, &mcp.CommandTransport{Command: made.server}
	case strings.HasSuffix(c.url, "/sse"):
		transport = &mcp.SSEClientTransport{Endpoint: c.url, HTTPClient: web}
	}
	made.session, err = mcp.NewClient(&mcp.Implementation{Name: "soak", Version: "1"}, nil).
		Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: c.revision})
	return made, err
}

func (c connection) hangUp() error {
	defer c.sockets.CloseIdleConnections()
	return c.session.Close()
}

// run works in rounds, and takes a sample at rest after each.
func (s *soak) run(ctx context.Context) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	for range rounds {
		var working sync.WaitGroup
		until := time.Now().Add(s.soak / rounds)
		for _, c := range s.clients {
			working.Go(func() { c.work(ctx, until, time.Duration(float64(len(s.clients))/s.rate*float64(time.Second))) })
		}
		working.Wait()
		if err := errors.Join(ctx.Err(), s.takeSample(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (s *soak) close() {
	for _, c := range s.clients {
		if c.session != nil {
			_ = c.hangUp() // The verdict is in.
		}
	}
	for _, cmd := range s.residents {
		if cmd.Process.Signal(os.Interrupt) == nil {
			_ = cmd.Wait() // Likewise.
		}
	}
	s.campaign.close()
}
