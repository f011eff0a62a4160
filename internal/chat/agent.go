package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
	"unicode"

	"gangway/internal/fault"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/task"
)

const (
	maxAgents           = 64
	maxNameBytes        = 48
	maxTabBytes         = 64
	maxRoleBytes        = 200
	maxInstructionBytes = 16 << 10
)

// Agent is a name for a tab.
type Agent struct {
	Name  string `json:"name"`
	Role  string `json:"role"`
	TabID string `json:"tab_id"`
	// Instructions are standing ones: they open the conversation, and come with every task.
	Instructions string `json:"instructions,omitempty"`
	// Binding changes with the tab, role or instructions, so a late reply cannot vouch for new ones.
	Binding     string    `json:"binding"`
	Initialized bool      `json:"initialized"`
	SentAt      time.Time `json:"sent_at,omitzero"`
	MessageID   string    `json:"message_id,omitempty"`
}

// SameName ignores case, and how accents are composed.
func SameName(a, b string) bool { return policy.Fold(a) == policy.Fold(b) }

func (r *roster) find(name string) (*Agent, error) {
	var names []string
	for _, a := range r.Agents {
		if SameName(a.Name, name) {
			return a, nil
		}
		names = append(names, a.Name)
	}
	return nil, fault.New(fault.NotFound, "agent_not_found", "There is no chat agent called %.64q.", name).
		WithHint("Bind the name to a tab with register_agent.").WithCandidates(names...)
}

// Registration binds a name. What it leaves out, an agent of that name keeps.
type Registration struct {
	Name, Role, TabID string
	Instructions      *string
}

// Register adds an agent or rebinds one. It sends nothing.
func (e *Engine) Register(ctx context.Context, reg Registration) error {
	return e.dir.edit(ctx, func(r *roster) error {
		a, _ := r.find(reg.Name) // An unknown name is a new agent.
		if a == nil {
			a = &Agent{Name: reg.Name}
			r.Agents = append(r.Agents, a)
		}
		before := *a
		a.Role, a.TabID, a.Instructions = cmp.Or(reg.Role, a.Role), cmp.Or(reg.TabID, a.TabID), *cmp.Or(reg.Instructions, &a.Instructions)
		if strings.EqualFold(a.TabID, before.TabID) {
			a.TabID = before.TabID
		}
		if *a != before {
			a.Binding, a.Initialized = rand.Text(), false
		}
		return cmp.Or(a.check(), r.checkRoom(a))
	})
}

func (a *Agent) check() error {
	switch {
	case len(a.Name) > maxNameBytes || !isWord(a.Name, "._- "):
		return fault.New(fault.InvalidRequest, "invalid_agent_name", "%.64q cannot be an agent's name.", a.Name).
			WithHint("Use up to %d bytes of letters, digits, inner spaces, '.', '-' and '_'.", maxNameBytes)
	case strings.TrimSpace(a.Role) == "" || a.TabID == "":
		return fault.New(fault.InvalidRequest, "missing_argument", "A new agent needs a role and a tab_id.").WithHint("Send both.")
	case len(a.TabID) > maxTabBytes || !isWord(a.TabID, "-_"):
		return fault.New(fault.InvalidRequest, "invalid_tab_id", "%.64q is not a tab's id.", a.TabID).WithHint("Send a tabId from A3_2's list of tabs.")
	case len(a.Role) > maxRoleBytes || len(a.Instructions) > maxInstructionBytes:
		return fault.New(fault.LimitExceeded, "text_limit", "A role has at most %d bytes, and instructions 16 KiB.", maxRoleBytes).WithHint("Shorten them.")
	}
	return nil
}

func isWord(text, punctuation string) bool {
	return text != "" && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune(punctuation, r)
	})
}

func (r *roster) checkRoom(a *Agent) error {
	if len(r.Agents) > maxAgents {
		return fault.New(fault.LimitExceeded, "too_many_agents", "There can be %d chat agents.", maxAgents).WithHint("Unregister one.")
	}
	for _, other := range r.Agents {
		if other != a && strings.EqualFold(other.TabID, a.TabID) {
			return fault.New(fault.Conflict, "tab_taken", "That tab is the conversation of %s.", other.Name).WithHint("Open another tab, or unregister that agent.")
		}
	}
	return nil
}

// Unregister forgets an agent and frees its claims. It returns the id of the task that this orphans, if any.
func (e *Engine) Unregister(ctx context.Context, by task.Actor, name string) (orphaned string, err error) {
	err = e.dir.edit(ctx, func(r *roster) error {
		a, open, err := e.withTask(ctx, r, name)
		if err != nil {
			return err
		}
		if open != nil {
			orphaned = open.ID
			_, err = e.Tasks.EndAssignment(ctx, by, refOf(open), task.Ending{Status: task.Blocked, Orphaned: true, Summary: a.Name + " was unregistered."})
		} else {
			_, err = e.Tasks.Leases.UnclaimAll(ctx, lease.ChatHolder(a.Name))
		}
		r.Agents = slices.DeleteFunc(r.Agents, func(other *Agent) bool { return other == a })
		return err
	})
	return orphaned, err
}

// withTask finds an agent, and its open task or nil.
func (e *Engine) withTask(ctx context.Context, r *roster, name string) (*Agent, *task.Task, error) {
	a, err := r.find(name)
	if err != nil {
		return nil, nil, err
	}
	assigned, err := e.Tasks.Assigned(ctx)
	return a, a.taskAmong(assigned), err
}

func (a *Agent) taskAmong(assigned []task.Task) *task.Task {
	if i := slices.IndexFunc(assigned, func(t task.Task) bool { return SameName(t.Assignment.Agent, a.Name) }); i >= 0 {
		return &assigned[i]
	}
	return nil
}

func refOf(t *task.Task) task.Ref { return task.Ref{ID: t.ID, Revision: t.Revision} }

// Standing is an agent as it is now.
type Standing struct {
	Agent
	// Task is nil unless it has an open one.
	Task *task.Task
	// Busy says that a message is under way.
	Busy bool
	Hold Hold
}

// Agents lists the agent of that name, or with no name all, in the order of their registration.
func (e *Engine) Agents(ctx context.Context, name string) ([]Standing, error) {
	r, err := e.dir.roster()
	if err != nil {
		return nil, err
	}
	if name != "" {
		a, err := r.find(name)
		if err != nil {
			return nil, err
		}
		r.Agents = []*Agent{a}
	}
	assigned, err := e.Tasks.Assigned(ctx)
	all := make([]Standing, len(r.Agents))
	for i, a := range r.Agents {
		all[i] = Standing{Agent: *a, Task: a.taskAmong(assigned), Busy: e.busy(ctx, a), Hold: r.Pace.hold(a, e.Tasks.Settings.Chat, time.Now())}
	}
	return all, err
}
