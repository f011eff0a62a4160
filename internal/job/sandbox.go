package job

import (
	"context"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

// confine freezes into a manifest what all its steps may reach.
func (e *Engine) confine(ctx context.Context, m *manifest) (err error) {
	if m.Authority.Profile == policy.Full || m.Work != nil {
		return nil
	}
	var dirs []string
	for _, steps := range [][]Step{m.Steps, m.Finally} {
		for i := range steps {
			dirs, steps[i].Env = append(dirs, steps[i].Dir), e.withOwnersVariables(*m, steps[i].Env)
		}
	}
	m.Policy, err = e.Confiner.Freeze(ctx, m.Authority, dirs)
	m.Sandbox = m.Policy.Name()
	return err
}

func (e *Engine) withOwnersVariables(m manifest, env []string) []string {
	if m.Authority.Profile == policy.Full {
		return env
	}
	return e.Confiner.Environment(env)
}

// CheckFeeder refuses input to a job whose sandbox reaches further than one
// of the caller's would. The job's authority names only the workspace that it
// started in, and its server may have served more.
func (e *Engine) CheckFeeder(ctx context.Context, j Job, caller policy.Caller) error {
	e.mu.Lock()
	_, ours := e.children[j.ID]
	e.mu.Unlock()
	if ours || caller.Profile == policy.Full || j.Status.Final() {
		return nil
	}
	m, err := e.spool(j.ID).manifest()
	if err != nil || m.Work != nil {
		return err // Work takes input from nobody.
	}
	own, err := e.Confiner.Freeze(ctx, j.Authority, []string{m.Steps[0].Dir})
	if err == nil && !own.Covers(m.Policy) {
		return fault.New(fault.AuthorizationDenied, "job_authority", "That job can reach more than this server's commands can, so nothing was written.").
			WithHint("Use the connection that started it, or start a job of your own.")
	}
	return err
}
