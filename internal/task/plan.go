package task

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gangway/internal/agent"
	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/workspace"
	"gangway/internal/worktree"
)

const runPrefix = "run"

// view is the task's workspace under this server's rules, with the task's own profile.
func (e *Engine) view(t Task) (*workspace.View, error) {
	for _, w := range e.Workspaces.All() {
		if w.Dir == t.Authority.Workspace {
			return e.Workspaces.View(policy.Caller{Account: t.Authority.Account, Profile: t.Authority.Profile}, w.Alias)
		}
	}
	return nil, fault.New(fault.Conflict, "workspace_not_served", "This server does not offer the workspace of %s.", t.ID).
		WithHint("Use one that does, or run `gangway task` in that folder.")
}

// site is where the task's next run works. Its rules are always this server's, whoever made the tree.
func (e *Engine) site(ctx context.Context, view *workspace.View, t Task) (worktree.Site, error) {
	rules := e.Settings.Rules
	rules.Registered = e.Workspaces.Registered
	repo, head, err := worktree.Inspect(ctx, e.Git, view, e.Settings.Workspaces, rules)
	if err != nil {
		return worktree.Site{}, err
	}
	site := worktree.Site{
		Repo: repo, ID: t.ID, Private: filepath.Join(e.dir(t.ID), "tree"), Shared: filepath.Join(e.Settings.StateDir, "trees"), InPlace: t.Isolation == InPlace,
	}
	if !site.InPlace {
		preparation := e.Settings.Preparation(t.Authority.Workspace)
		site.Dir, site.CopyIn = workspace.WorkOf(e.Settings.StateDir).Tree(t.ID), preparation.CopyIn
		site.Preparation = ident.Digest(fmt.Sprintf("%q", preparation))
		if site.Caches = e.Settings.Agents.Caches; site.Caches == nil {
			site.Caches = worktree.DefaultCaches()
		}
	}
	if earlier := t.Site; earlier != nil && t.keepsBase(head) {
		site.Base, site.Branch, site.Carried = earlier.Base, earlier.Branch, t.restoration()
	}
	if t.SourceCheckpoint != nil {
		site.Base = t.SourceCheckpoint.Commit
	}
	return site, nil
}

// keepsBase is false where a run must start from HEAD: in place once that has
// moved, and after a failed set-up, which a new commit may have repaired.
func (t Task) keepsBase(head worktree.Head) bool {
	if t.Claimed() {
		return true // A worker that moved HEAD is judged from where it began.
	}
	if t.Isolation == InPlace {
		return t.Prepared && head == worktree.Head{Commit: t.Site.Base, Branch: t.Site.Branch}
	}
	return t.Prepared || t.Run == nil || t.Run.Outcome == nil || t.Run.Outcome.ErrorCode != "setup_failed"
}

// plan is the manifest of a new run that has no agent yet. It refuses one that could not start now, and changes nothing.
func (e *Engine) plan(ctx context.Context, t Task, writes bool) (run.Manifest, error) {
	view, err := e.view(t)
	if err != nil {
		return run.Manifest{}, err
	}
	if err := cmp.Or(e.checkRegistered(t.Payload.Checks), checkWritable(view, t, writes)); err != nil {
		return run.Manifest{}, err
	}
	site, err := e.site(ctx, view, t)
	if err == nil {
		err = e.Leases.Check(ctx, site.Top())
	}
	if err == nil && site.InPlace && site.Base == "" {
		err = site.Repo.RequireClean(ctx)
	}
	limits := e.Settings.Agents
	m := run.Manifest{
		Ref:       run.Ref{TaskID: t.ID, RunID: ident.New(runPrefix), JobID: job.NewID()},
		Authority: t.Authority, CorrelationID: t.CorrelationID, Site: site, Rebase: t.Rebase,
		Rules: worktree.Rules{Scope: t.Payload.Scope(), MaxChangedLines: t.Payload.MaxChangedLines},
		Setup: e.setup(t), Checks: e.checks(t),
		Slots: limits.MaxRuns, DeadlineAt: now().Add(time.Duration(limits.DeadlineSeconds) * time.Second), RequestSeconds: limits.RequestSeconds,
	}
	if !site.InPlace {
		m.DependsOn = t.DependsOn
	}
	return m, err
}

func checkWritable(view *workspace.View, t Task, writes bool) error {
	switch w := view.Workspace(); {
	case writes && w.ReadOnly:
		return fault.New(fault.PolicyDenied, "workspace_read_only", "Workspace %q is read-only.", w.Alias).
			WithHint("Use a read-only worker_profile, or ask the owner to lift read_only.")
	case writes && t.Isolation == InPlace && !w.FullyWritable():
		return fault.New(fault.PolicyDenied, "not_writable", "Only some files of workspace %q are writable, so no agent can write in place.", w.Alias).
			WithHint(`Use isolation "worktree".`)
	}
	return nil
}

// setup is nil if the task's tree needs none.
func (e *Engine) setup(t Task) *run.Command {
	argv := e.Settings.Preparation(t.Authority.Workspace).Setup
	if len(argv) == 0 || t.Isolation == InPlace {
		return nil
	}
	return &run.Command{Name: "setup", Argv: argv, TimeoutSeconds: e.Settings.Agents.SetupTimeoutSeconds}
}

// checks are the task's, which must have passed checkRegistered, as this server defines them.
func (e *Engine) checks(t Task) (checks []run.Command) {
	for _, name := range t.Payload.Checks {
		c := e.Settings.Commands[name]
		if rel, inside := workspace.Within(t.Authority.Workspace, c.Cwd); filepath.IsAbs(c.Cwd) && inside {
			c.Cwd = rel
		}
		checks = append(checks, run.Command{Name: name, Argv: c.Argv, Cwd: c.Cwd, TimeoutSeconds: c.TimeoutSeconds})
	}
	return checks
}

// prepare is plan for a run by the agent of a worker profile. The empty id stands for the task's own, or else the default.
func (e *Engine) prepare(ctx context.Context, t Task, profileID string) (run.Manifest, error) {
	profile, err := e.Workers.Get(cmp.Or(profileID, t.WorkerProfile))
	switch {
	case err != nil:
		return run.Manifest{}, err
	case t.Type != Implementation:
		return run.Manifest{}, fault.New(fault.Conflict, "wrong_task_type", "A %s task cannot be delegated.", t.Type).
			WithHint("A server started with --task-role principal claims it.")
	case t.ContinuesFrom != "" && t.Conversation.ID != "" && profile.ID != t.Conversation.Profile:
		return run.Manifest{}, otherProfile(t)
	}
	m, err := e.plan(ctx, t, !profile.ReadOnly)
	work, p := workspace.WorkOf(e.Settings.StateDir), t.Payload
	m.Brief = &agent.Brief{
		Profile: profile, Goal: p.Goal, AllowedScope: p.AllowedScope, ForbiddenScope: p.ForbiddenScope, AcceptanceCriteria: p.AcceptanceCriteria,
		ValidationRequirements: p.ValidationRequirements, ContextFiles: p.ContextFiles, KnowledgeRefs: p.KnowledgeRefs,
		Constraints: p.Constraints, Notes: p.notes(), MaxChangedLines: p.MaxChangedLines, Feedback: t.Feedback,
		RunDir: work.Run(m.RunID), Home: work.Home(t.HomeOf), UserHome: e.Settings.Home,
	}
	if profile.ID == t.Conversation.Profile {
		m.Brief.Conversation = t.Conversation.ID
	}
	for _, check := range m.Checks {
		m.Brief.Checks = append(m.Brief.Checks, commandLine(check.Argv))
	}
	return m, err
}

// commandLine is an argv as an agent could type it into a shell.
func commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = word; word == "" || strings.ContainsAny(word, " \t\n'\"\\$`;&|<>()*?[]{}#~!") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// checksSandbox is that of a site's set-up and checks.
func checksSandbox(site worktree.Site) confine.Worker {
	return confine.Worker{Top: site.Repo.Top, GitDir: site.Repo.CommonDir, Dir: site.Top()}
}

// grant freezes a run's sandboxes, and picks what its agent inherits.
func (e *Engine) grant(ctx context.Context, m *run.Manifest) (grant run.Grant, err error) {
	w := checksSandbox(m.Site)
	if grant.Checks, err = e.Confiner.FreezeWorker(ctx, m.Authority, w); err != nil || m.Brief == nil {
		return grant, err
	}
	profile := m.Brief.Profile
	inherited := agent.Inherit(profile, e.Settings.Home, os.Environ())
	m.Logins, grant.AgentEnv = inherited.Logins, inherited.Env
	w.ReadOnly, w.Program, w.Nests = profile.ReadOnly, profile.Program, profile.Adapter == agent.Codex || profile.Adapter == agent.CodexExec
	w.Private, w.Logins, w.Read = []string{m.Brief.Home, m.Brief.RunDir}, inherited.Logins, profile.Readable
	grant.Agent, err = e.Confiner.FreezeWorker(ctx, m.Authority, w)
	m.Brief.Caches = grant.Agent.Caches()
	return grant, err
}
