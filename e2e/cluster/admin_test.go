//go:build hosts

package cluster_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const untilGate = "echo once >> started; until [ -e gate ]; do sleep 0.1; done"

// The commands run on hosts that share nothing with the gateways but the cluster.
func (f *fleet) followsItsOwner(t *testing.T) {
	answers := func(h *host, want int) {
		t.Helper()
		for _, front := range f.fronts {
			if r := h.send(front, "list_jobs", harness.Args{}); r.status != want {
				t.Fatalf("got %d %s, want %d", r.status, r.body, want)
			}
		}
	}
	shows := func(text string, args ...string) {
		t.Helper()
		if got := f.admin(args...); !strings.Contains(got, text) {
			t.Fatalf("gangway %v lacks %q: %s", args, text, got)
		}
	}

	var added struct{ Password string }
	harness.Check(t, json.Unmarshal([]byte(f.admin("account", "add", "ada", "--role", "operator", "--json")), &added))
	ada := signIn(t, f.publicURL(), f.fronts, "ada", added.Password)
	if r := ada.send(f.fronts[1], "list_jobs", harness.Args{}); !strings.Contains(string(r.body), "no_machine") {
		t.Fatalf("with no grant: %s", r.body)
	}
	f.admin("machine", "grant", "laptop", "ada")
	shows("ada", "machine", "list")
	shows(ada.clientID, "account", "clients", "ada")

	// A change of role ends her sign-in, and her work on the machine.
	job := ada.insist(f.fronts[1], "start_job", harness.Args{"idempotency_key": "k", "steps": []harness.Args{{"command": "sleep 600"}}}).JobID
	f.admin("account", "role", "ada", "editor")
	answers(ada, http.StatusUnauthorized)
	harness.Eventually(t, "her job is stopped", func() bool {
		return strings.Contains(f.machine.Gangway("--profile", "full", "call", "read_job", `{"job_id":"`+job+`"}`).Stdout, `"status":"cancelled"`)
	})

	ada.tokens.Access = f.admin("token", "create", "--account", "ada")
	answers(ada, http.StatusOK)
	f.admin("token", "revoke", ada.tokens.Access)
	answers(ada, http.StatusUnauthorized)

	// The machine follows a new signing key.
	f.admin("rotate-secrets")
	answers(f.host, http.StatusUnauthorized)
	f.host.tokens.Access = f.admin("token", "create", "--account", "owner")
	for _, front := range f.fronts {
		f.host.insist(front, "list_jobs", harness.Args{})
	}
}

// The link's gateway and its NATS server are cut off from the rest, while the machine still reaches them.
func (f *fleet) leavesAStrandedGateway(t *testing.T) {
	f.nats.leader()
	job := f.host.insist(f.fronts[1], "start_job", harness.Args{"idempotency_key": "k", "steps": []harness.Args{{"command": untilGate}}}).JobID
	for _, line := range f.nats.cables(f.nats.nodes[0]) {
		line.Stall()
	}
	// A load balancer sends new connections elsewhere, and leaves the old.
	f.link.Lead(f.addresses[1])
	f.machine.Write("gate", "")
	if got := f.host.insist(f.fronts[1], "read_job", harness.Args{"job_id": job}); got.Status != "succeeded" {
		t.Errorf("the job ended as %+v", got)
	}
	f.machine.Expect("started", "once\n")
}

func TestFleetIsManagedAndSplit(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	f.followsItsOwner(t)
	f.leavesAStrandedGateway(t)
}
