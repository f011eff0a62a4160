//go:build hosts

package cluster_test

import (
	"os/exec"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/harness/cable"
)

// fleet is a host, two gateways on a cluster, and one machine.
type fleet struct {
	t        *testing.T
	nats     *cluster
	gateways [2]*exec.Cmd
	// addresses are where the gateways listen.
	addresses [2]string
	// fronts are load balancers. Each prefers the gateway of its number, and link the first.
	fronts  [2]*cable.Cable
	link    *cable.Cable
	machine *harness.Machine
	host    *host
}

func startFleet(t *testing.T) *fleet {
	harness.Binary(t)
	f := &fleet{t: t, nats: startCluster(t, 3), fronts: [2]*cable.Cable{cable.To(t), cable.To(t)}, link: cable.To(t), machine: harness.NewMachine(t)}
	password := f.startGateway(0).Password
	if second := f.startGateway(1); second.Password != "" {
		t.Fatal("the second gateway made an owner too")
	}
	f.machine.Write("../join-token", f.admin("machine", "add", "laptop"))
	f.machine.CancelJobsAtEnd()
	connect := f.machine.Command(harness.Binary(t), "connect", "http://"+f.link.Addr(), "--token-file", f.machine.Path("../join-token"))
	connect.Stderr = t.Output()
	harness.Check(t, connect.Start())
	t.Cleanup(func() { kill(connect) })
	harness.Eventually(t, "the machine is online", func() bool { return strings.Contains(f.admin("machine", "list"), "online") })
	f.host = signIn(t, f.publicURL(), f.fronts, "owner", password)
	return f
}

func (f *fleet) publicURL() string { return "http://" + f.fronts[0].Addr() }

// startGateway gives it nothing but the cluster: a new state directory, and the NATS node of its number.
func (f *fleet) startGateway(n int) *harness.Front {
	front := harness.NewMachine(f.t).Listen("gateway", "--public-url", f.publicURL(), "--nats", f.nats.nodes[n].url())
	f.gateways[n], f.addresses[n] = front.Process, front.Listen
	f.balance()
	return front
}

func (f *fleet) killGateway(n int) {
	kill(f.gateways[n])
	// Another test may be given its port.
	f.addresses[n] = ""
	f.balance()
}

func (f *fleet) balance() {
	f.link.Lead(f.addresses[0], f.addresses[1])
	f.fronts[0].Lead(f.addresses[0], f.addresses[1])
	f.fronts[1].Lead(f.addresses[1], f.addresses[0])
}

// admin runs a command on a host of its own.
func (f *fleet) admin(args ...string) string {
	f.t.Helper()
	output := harness.NewMachine(f.t).Gangway(append(args, "--nats", f.nats.urls())...)
	if output.Exit != 0 || strings.Contains(output.Stdout+output.Stderr, natsPassword) {
		f.t.Fatalf("gangway %v: %+v", args, output)
	}
	return strings.TrimSpace(output.Stdout)
}
