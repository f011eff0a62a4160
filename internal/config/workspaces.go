package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/workspace"
)

// chooseWorkspaces lets flags choose what is on offer. They never lift the
// rules that the file gives a folder.
func (s *Settings) chooseWorkspaces(flags []string, project string, doc *document, places places) error {
	var configured []workspace.Spec
	for _, alias := range doc.workspaceOrder() {
		w := doc.Workspaces[alias]
		spelled := places.absolute(w.Path, filepath.Dir(doc.path))
		dir := workspace.RealPath(spelled)
		if err := doc.checkRelative(alias, spelled, dir); err != nil {
			return err
		}
		s.preparations[dir] = Preparation{w.CopyIn, w.Setup}
		s.Rules.Configured = append(s.Rules.Configured, spelled)
		configured = append(configured, workspace.Spec{
			Alias: alias, Dir: dir,
			Description: w.Description, ReadOnly: w.ReadOnly, Deny: w.Deny, Writable: w.Writable,
		})
	}
	if len(flags) == 0 {
		flags = filepath.SplitList(os.Getenv("GANGWAY_WORKSPACE"))
	}
	if len(flags) == 0 && len(configured) > 0 {
		s.Workspaces = configured
		return nil
	}
	if len(flags) == 0 {
		if s.DefaultWorkspace, s.NoWorkspace = defaultWorkspace(places.absolute(project, ""), places.home); s.NoWorkspace != nil {
			return nil //nolint:nilerr // Only the commands that serve tools need a workspace.
		}
		flags = []string{s.DefaultWorkspace}
	}
	for _, flag := range flags {
		if err := s.offer(flag, configured, places); err != nil {
			return err
		}
	}
	for _, spec := range configured {
		spec.Unserved = true
		s.Workspaces = append(s.Workspaces, spec)
	}
	return nil
}

// offer adds the workspace of one [ALIAS=]DIR flag.
func (s *Settings) offer(flag string, configured []workspace.Spec, places places) error {
	alias, dir, named := strings.Cut(flag, "=")
	if !named || checkName(alias) != nil {
		alias, dir = "", flag
	}
	if dir == "" {
		return invalid("The workspace %q names no folder.", flag).WithHint("Write it as [ALIAS=]DIR.")
	}
	spec := workspace.Spec{Dir: workspace.RealPath(places.absolute(dir, "")), Unconfigured: true}
	if known := slices.IndexFunc(configured, func(c workspace.Spec) bool { return c.Dir == spec.Dir }); known >= 0 {
		spec = configured[known]
	}
	if s.offers(alias) {
		return invalid("Two workspaces are called %q.", alias).WithHint("Give each its own alias, as ALIAS=DIR.")
	}
	if spec.Alias = cmp.Or(alias, spec.Alias, aliasFor(spec.Dir)); alias == "" {
		for base, n := spec.Alias, 2; s.offers(spec.Alias); n++ {
			spec.Alias = fmt.Sprintf("%s-%d", base, n)
		}
	}
	s.Workspaces = append(s.Workspaces, spec)
	return nil
}

func (s *Settings) offers(alias string) bool {
	return slices.ContainsFunc(s.Workspaces, func(w workspace.Spec) bool { return w.Alias == alias })
}

func aliasFor(dir string) string {
	alias := strings.Trim(strings.Join(strings.FieldsFunc(filepath.Base(dir), notInName), "-"), ".-")
	return cmp.Or(alias[:min(len(alias), 60)], "workspace")
}

// defaultWorkspace is the top of the repository around project, or else that
// folder. An empty project is the current directory.
func defaultWorkspace(project, home string) (string, error) {
	refusal := fault.New(fault.InvalidRequest, "no_workspace", "No workspace was given, and Gangway does not default to / or the home directory.").
		WithHint("Pass --workspace DIR, or start it inside a project.")
	current, err := filepath.Abs(project)
	if err != nil {
		return "", refusal.WithCause(err)
	}
	current = workspace.RealPath(current)
	tooWide := func(dir string) bool {
		_, holdsHome := workspace.Within(dir, workspace.RealPath(home))
		return dir == filepath.Dir(dir) || holdsHome
	}
	if tooWide(current) {
		return "", refusal
	}
	// A repository of dotfiles at home does not make home the workspace.
	for dir := current; !tooWide(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		}
	}
	return current, nil
}
