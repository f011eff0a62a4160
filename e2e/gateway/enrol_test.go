//go:build hosts && unix

package gateway_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
)

func TestAJoinTokenIsSpentOnce(t *testing.T) {
	g := newGateway(t)
	token := g.Admin("machine", "add", "Laptop")
	if strings.ContainsAny(token, " \n") || onRecord(g, "laptop").State != "pending" {
		t.Fatalf("%q, %+v", token, onRecord(g, "laptop"))
	}
	ids := make([]string, 16)
	var racing sync.WaitGroup
	for i := range ids {
		racing.Go(func() { ids[i] = spend(g, token, fmt.Sprint("credential-", i)) })
	}
	racing.Wait()
	winner := slices.IndexFunc(ids, func(id string) bool { return id != "" })
	if winner < 0 || strings.Join(ids, "") != ids[winner] {
		t.Fatalf("enrolled: %q", ids)
	}
	if spend(g, token, fmt.Sprint("credential-", winner)) != ids[winner] || spend(g, token, "late") != "" {
		t.Error("only the winner, whose reply may have been lost, can ask again")
	}
	state := os.DirFS(g.Machine.State)
	harness.Check(t, fs.WalkDir(state, ".", func(name string, _ fs.DirEntry, err error) error {
		if content, _ := fs.ReadFile(state, name); strings.Contains(string(content), token) {
			t.Errorf("%s holds the token", name)
		}
		return err
	}))
}

func TestOnlyACurrentJoinTokenWorks(t *testing.T) {
	g := newGateway(t)
	expired := g.Admin("machine", "add", "slow", "--expires-in", "50ms")
	harness.Eventually(t, "the token has expired", func() bool { return onRecord(g, "slow").Name == "" })
	removed := g.Admin("machine", "add", "gone")
	g.Admin("machine", "remove", "gone")
	replaced, good := g.Admin("machine", "add", "a"), g.Admin("machine", "add", "a")
	g.Admin("machine", "add", "b")
	for what, token := range map[string]string{
		"expired": expired, "removed": removed, "replaced": replaced, "for another name": strings.Replace(good, "_a_", "_b_", 1),
		"cut short": good[:len(good)-1], "a bare name": "a", "an account's": g.Token("owner"), "long": strings.Repeat("a", 3000) + "_a",
	} {
		if spend(g, token, "credential") != "" {
			t.Errorf("a token that is %s was taken", what)
		}
	}
	if spend(g, good, "credential") == "" {
		t.Error("the good token was refused")
	}
}

func TestMachinesAreManagedWithNoGatewayRunning(t *testing.T) {
	t.Parallel()
	host := harness.NewMachine(t)
	token := host.Gangway("machine", "add", "laptop").Stdout
	host.Gangway("account", "add", "ada", "--role", "reviewer")
	harness.Contains(t, host.Gangway("machine", "grant", "laptop", "ada").Stdout, "ada reaches laptop, as reviewer")
	harness.Contains(t, host.Gangway("machine", "list").Stdout, "laptop", "pending", "ada")

	g, m := host.Gateway(), harness.NewMachine(t)
	m.Write("name", "laptop")
	m.Write("../token", token)
	g.Connect(m, "--token-file", m.Path("../token"))
	reads(g.Dial(g.Token("ada")), "laptop", args{})

	for command, want := range map[string]string{
		"add laptop": "machine_exists", "add a.b": "invalid_machine_name", "add é": "invalid_machine_name", "add x --expires-in 0": "must be positive",
		"remove desk": "unknown_machine", "grant desk ada": "unknown_machine", "revoke laptop bob": "account_not_found",
	} {
		if output := host.Gangway(strings.Fields("machine " + command)...); output.Exit != 1 || output.Stdout != "" || !strings.Contains(output.Stderr, want) {
			t.Errorf("machine %s: %+v", command, output)
		}
	}
	harness.Contains(t, host.Gangway("gateway", "--listen", "127.0.0.1:0").Stderr, "gateway_running", "--nats")
}

func TestRemovalCutsTheLink(t *testing.T) {
	g := newGateway(t)
	old, s := join(g, "laptop"), g.Dial(g.Token("owner"))
	g.Admin("account", "add", "ada")
	g.Admin("machine", "grant", "laptop", "ada")
	g.Admin("machine", "remove", "laptop")
	s.Fails("read_file", args{"path": "name"}, "unavailable/no_machine")
	s.Fails("read_file", args{"machine": "laptop", "path": "name"}, "not_found/unknown_machine")
	harness.Eventually(t, "connect ends", old.Ended)
	harness.Contains(t, old.Log(), "machine_removed")

	// A new machine of that name inherits neither the credential nor the grants.
	join(g, "laptop")
	harness.Contains(t, old.Machine.Gangway("connect", g.Origin).Stderr, "machine_removed")
	g.Dial(g.Token("ada")).Fails("read_file", args{"path": "name"}, "unavailable/no_machine")
	reads(s, "laptop", args{})
}
