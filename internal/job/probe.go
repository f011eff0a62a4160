package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/shell"
)

const probeSeconds = 15

// Probe runs a real job in a shell, checks its output and exit code, and
// forgets it. It runs in the authority's workspace, or else in the root folder.
func (e *Engine) Probe(ctx context.Context, authority policy.Authority, shells *shell.Set, name shell.Name) error {
	return e.probe(ctx, authority, shells, shell.Command{Shell: name, Text: shell.ProbeText(name)}, func(j Job, stdout string) error {
		if j.ExitCode == nil || *j.ExitCode != shell.ProbeExitCode || stdout != shell.ProbeOutput {
			return fault.New(fault.ExecutionFailed, "probe_failed", "A test command in %s did not give back its text and exit code.", name).
				WithHint("Call read_job with %s to see why.", j.ID)
		}
		return nil
	})
}

func (e *Engine) probe(ctx context.Context, authority policy.Authority, shells *shell.Set, command shell.Command, judge func(j Job, stdout string) error) error {
	step := Step{Dir: authority.Workspace, TimeoutSeconds: probeSeconds}
	if step.Dir == "" {
		step.Dir = filepath.VolumeName(os.TempDir()) + string(filepath.Separator)
	}
	var err error
	if step.Env, err = Environment(authority.Profile, step.Dir, nil); err != nil {
		return err
	}
	step.UseShell(shells, command)
	j, _, err := e.Start(ctx, Request{Authority: authority, Label: "(probe)", Steps: []Step{step}})
	if err != nil {
		return err
	}
	waiting, stop := context.WithTimeout(ctx, 2*probeSeconds*time.Second)
	defer stop()
	if j, err = e.Wait(waiting, j); err != nil {
		return err
	}
	if j, err = e.Cancel(ctx, j); err != nil {
		return err
	}
	output, err := e.Output(j, Selection{Budget: 1 << 10})
	if err != nil {
		return err
	}
	if err := judge(j, strings.TrimSpace(output.Stdout.Text)); err != nil {
		return err
	}
	e.awaitRecord(waiting, j.ID)
	if err := e.ledger.DropJobs(context.WithoutCancel(ctx), j.ID); err != nil {
		return err
	}
	_ = e.spool(j.ID).remove() // Another process may be looking into it. Retention sweeps up what this leaves.
	return nil
}

// ProbeSandbox runs a real job that tries to read and write a scratch file in the state directory.
func (e *Engine) ProbeSandbox(ctx context.Context, authority policy.Authority, shells *shell.Set) error {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return err
	}
	scratch, err := os.CreateTemp(filepath.Dir(e.dir), "probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(scratch.Name()) }() // It is empty.
	if err := scratch.Close(); err != nil {
		return err
	}
	quoted := "'" + strings.ReplaceAll(scratch.Name(), "'", `'\''`) + "'"
	text := fmt.Sprintf(`(: <%[1]s) && echo read; (: >>%[1]s) && echo wrote; : >"$TMPDIR/.gangway-probe" && echo done`, quoted)
	return e.probe(ctx, authority, shells, shell.Command{Shell: "sh", Text: text}, func(j Job, stdout string) error {
		if stdout == "done" {
			return nil
		}
		return fault.New(fault.ExecutionFailed, "probe_failed", "A test command reached Gangway's state, or could not use its temporary folder.").
			WithHint("Call read_job with %s to see why.", j.ID).WithCause(errors.New(stdout + j.Cause))
	})
}
