package worktree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Refs maps the user's refs to their objects.
type Refs map[string]string

// Refs leaves out those that other tasks and an editor's fetches move at any time.
func (r Repo) Refs(ctx context.Context) (Refs, error) {
	g, err := r.Open(ctx)
	if err != nil {
		return nil, err
	}
	refs := Refs{}
	// A ref's name holds no space or line feed.
	err = g.Records(ctx, func(record string) error {
		name, object, found := strings.Cut(strings.TrimSpace(record), " ")
		if found && !slices.ContainsFunc([]string{"refs/gangway/", "refs/remotes/", "refs/prefetch/"}, func(folder string) bool { return strings.HasPrefix(name, folder) }) {
			refs[name] = object
		}
		return nil
	}, "for-each-ref", "--format=%(refname) %(objectname)%00")
	return refs, err
}

// CheckRefs is nil if the refs are as they were. The Finding says where they stood, so that they can be put back.
func (r Repo) CheckRefs(ctx context.Context, before Refs) *Finding {
	now, err := r.Refs(ctx)
	if err != nil {
		return notInspected(err)
	}
	all := maps.Clone(before)
	maps.Copy(all, now)
	var moved []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if was := before[name]; was == "" {
			moved = append(moved, fmt.Sprintf("%.100s is new", name))
		} else if was != now[name] {
			moved = append(moved, fmt.Sprintf("%.100s was %.12s", name, was))
		}
	}
	if len(moved) == 0 {
		return nil
	}
	const few = 20
	return &Finding{diverged, "unexpected_ref_change", fmt.Sprintf("%d ref(s) changed during the run: %s.", len(moved), strings.Join(moved[:min(len(moved), few)], ", "))}
}
