//go:build hosts && unix

package gateway_test

import (
	"testing"

	"gangway/e2e/harness"
)

func TestADelegatedTaskOutlivesItsLinkButNotItsGrant(t *testing.T) {
	g := newGateway(t)
	m := harness.NewMachine(t).Delegating("")
	link := g.Enrol("a", m)
	g.Admin("account", "add", "ada", "--role", "operator")
	g.Admin("machine", "grant", "a", "ada")
	ada, owner := g.Dial(g.Token("ada")), g.Dial(g.Token("owner"))
	ada.Machine, owner.Machine = m, m
	kept, stopped := owner.Begin("hold; echo done >new", nil), ada.Begin("hold", nil)
	owner.Held(kept)
	ada.Held(stopped)

	link.Kill()
	g.Admin("machine", "revoke", "a", "ada")
	g.Connect(m)
	g.Admin("machine", "grant", "a", "ada")
	ada.Ends(stopped, "cancelled")
	owner.Release(kept)
	owner.Ends(kept, "completed")
	owner.OK("merge_task", args{"task_id": kept})
	m.Expect("new", "done\n")
}
