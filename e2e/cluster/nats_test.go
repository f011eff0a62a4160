//go:build hosts

// Package cluster_test breaks the parts of a fleet, one at a time, while it works.
package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gangway/e2e/harness"
	"gangway/e2e/harness/cable"
)

const natsPassword = "nats-password-of-the-test"

// buildNATS builds the release of nats-server that go.mod names.
var buildNATS = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(harness.Root(), ".cache", "test") + string(filepath.Separator)
	cmd := exec.Command("go", "build", "-o", dir, "github.com/nats-io/nats-server/v2")
	cmd.Dir, cmd.Env = harness.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return exec.LookPath(dir + "nats-server")
})

type node struct {
	name, dir string
	// address is where clients connect. It stays the same after a restart.
	address string
	process *exec.Cmd
	// routes are the cables through which the other nodes reach this one.
	routes map[*node]*cable.Cable
}

func (n *node) url() string { return "nats://gangway:" + natsPassword + "@" + n.address }

// cluster is three nats-server processes on loopback.
type cluster struct {
	t     *testing.T
	nodes []*node
}

// startCluster lays out three nodes, and starts that many of them.
func startCluster(t *testing.T, running int) *cluster {
	c := &cluster{t: t}
	for _, name := range []string{"a", "b", "c"} {
		c.nodes = append(c.nodes, &node{name: name, dir: t.TempDir(), address: "127.0.0.1:-1", routes: map[*node]*cable.Cable{}})
	}
	for _, n := range c.nodes {
		for _, other := range c.except(n) {
			n.routes[other] = cable.To(t)
		}
	}
	for _, n := range c.nodes[:running] {
		c.start(n)
	}
	return c
}

func (c *cluster) except(n *node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(other *node) bool { return other == n })
}

func (c *cluster) urls() string {
	var urls []string
	for _, n := range c.nodes {
		urls = append(urls, n.url())
	}
	return strings.Join(urls, ",")
}

func (c *cluster) start(n *node) {
	t := c.t
	binary, err := buildNATS()
	harness.Check(t, err)
	var routes []string
	for _, other := range c.except(n) {
		routes = append(routes, fmt.Sprintf("%q", "nats://route:"+natsPassword+"@"+other.routes[n].Addr()))
	}
	// It advertises a dead end, so that the nodes find no way round the cables.
	config := filepath.Join(n.dir, "nats.conf")
	harness.Check(t, os.WriteFile(config, fmt.Appendf(nil, `
server_name: %[1]q
listen: %[2]q
ports_file_dir: %[3]q
jetstream { store_dir: %[3]q }
authorization { user: gangway, password: %[4]q }
cluster {
  name: test, listen: "127.0.0.1:-1", advertise: %[5]q, routes: [%[6]s]
  authorization { user: route, password: %[4]q }
}`, n.name, n.address, n.dir, natsPassword, cable.To(t).Addr(), strings.Join(routes, ", ")), 0o600))
	process := exec.Command(binary, "-c", config)
	harness.Check(t, process.Start())
	n.process = process
	t.Cleanup(func() { kill(process) })
	var ports struct{ NATS, Cluster []string }
	harness.Eventually(t, "NATS listens", func() bool {
		content, _ := os.ReadFile(filepath.Join(n.dir, fmt.Sprintf("%s_%d.ports", filepath.Base(binary), process.Process.Pid)))
		return json.Unmarshal(content, &ports) == nil
	})
	n.address = strings.TrimPrefix(ports.NATS[0], "nats://")
	for _, route := range n.routes {
		route.Lead(strings.TrimPrefix(ports.Cluster[0], "nats://"))
	}
}

func kill(process *exec.Cmd) {
	_ = process.Process.Kill() // It may be dead already.
	_ = process.Wait()
}

// cables are those between a node and the others.
func (c *cluster) cables(n *node) (cables []*cable.Cable) {
	for _, other := range c.except(n) {
		cables = append(cables, n.routes[other], other.routes[n])
	}
	return cables
}

// leader waits until the identity store has three copies that are up to date, and returns the node that leads them.
func (c *cluster) leader() (leader *node) {
	harness.Eventually(c.t, "the store has three copies", func() bool {
		leader = c.leaderNow()
		return leader != nil
	})
	return leader
}

// leaderNow is nil, after a pause, unless there are such copies.
func (c *cluster) leaderNow() *node {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
	defer cancel()
	if conn, err := nats.Connect(c.urls()); err == nil {
		defer conn.Close()
		js, err := jetstream.New(conn)
		harness.Check(c.t, err)
		if stream, err := js.Stream(ctx, "KV_gangway"); err == nil {
			group := stream.CachedInfo().Cluster
			at := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == group.Leader })
			if at >= 0 && len(group.Replicas) == 2 && group.Replicas[0].Current && group.Replicas[1].Current {
				return c.nodes[at]
			}
		}
	}
	time.Sleep(200 * time.Millisecond)
	return nil
}
