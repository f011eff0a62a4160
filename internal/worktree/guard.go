package worktree

import (
	"os"
	"slices"

	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// guard applies the file tools' rules to a worker's changes, as if they were
// made in the user's own tree. They hold whatever the caller's profile.
type guard struct {
	repo Repo
	view *workspace.View
}

func (r Repo) guard() (guard, error) { return r.guardFor(policy.Agent) }

func (r Repo) guardFor(profile policy.Profile) (guard, error) {
	rules := r.Rules
	// The run itself may be the holder of a lease.
	rules.RunsUnasked, rules.Busy = r.Client().Unasked, nil
	rules.Registered = func() ([]string, error) { return r.Registered, nil }
	// A view needs a workspace on offer to start from.
	set, err := workspace.NewSet(append(slices.Clip(r.Workspaces), workspace.Spec{Dir: os.DevNull}), rules)
	if err != nil {
		return guard{}, err
	}
	view, err := set.View(policy.Caller{Profile: profile}, "")
	if err != nil {
		return guard{}, err
	}
	return guard{r, view.ForManyChecks()}, nil
}

func (g guard) hidden(file string) bool { return g.view.Hidden(under(g.repo.Top, file)) }

// permits reports whether a tool could write the file, or put a link there.
func (g guard) permits(file string, link bool) bool {
	p := workspace.Recorded(g.repo.Workspace, under(g.repo.Top, file))
	if link {
		return g.view.CheckWriteLink(p) == nil
	}
	return g.view.CheckWrite(p) == nil
}
