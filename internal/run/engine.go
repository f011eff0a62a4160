package run

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/policy"
)

// Kind names [Work] among a supervisor's functions.
const Kind = "run"

// The sandboxes of a run, as indexes into its job's policies.
const (
	agentPolicy = iota
	checksPolicy
)

// exitPatience covers what a supervisor does between a run's outcome and its job's.
const exitPatience = 5 * time.Second

const waitPause = 10 * time.Millisecond

// ErrNotStarted says that no supervisor was ever given the run: [Engine.Start] is under way, or was cut short.
var ErrNotStarted = errors.New("the run was never started")

// Engine is one process's way to all the runs of a state directory.
type Engine struct {
	StateDir string
	Jobs     *job.Engine
}

func (e *Engine) folder(ref Ref) folder { return folder(ref.Dir(e.StateDir)) }

// Grant is what a run gets beside its manifest.
type Grant struct {
	// Agent and Checks are the sandboxes of the worker, and of set-up and checks. A nil one confines nothing.
	Agent, Checks *confine.Policy
	// AgentEnv is agent.Inheritance.Env. It never reaches the disk.
	AgentEnv []string
}

// order is the payload of a run's job. The hash binds the job to its manifest.
type order struct {
	Ref
	ManifestSHA256 string `json:"manifest_sha256"`
}

// secrets are bytes, which keep values that are not UTF-8.
type secrets struct{ Env, AgentEnv []byte }

func joinEnv(env []string) []byte { return []byte(strings.Join(env, "\x00")) }

func splitEnv(env []byte) []string {
	return strings.FieldsFunc(string(env), func(r rune) bool { return r == 0 })
}

// Environment is that of workers, set-up and checks: a clean one, under every profile.
func Environment(confiner *confine.Confiner) []string {
	env, _ := job.Environment(policy.Agent, "", nil) // Only extra variables can be refused.
	return confiner.Environment(env)
}

// Start freezes a manifest and hands it to a supervisor. If it fails, nothing ran and nothing is left.
func (e *Engine) Start(ctx context.Context, m Manifest, grant Grant) error {
	f := e.folder(m.Ref)
	if err := os.MkdirAll(f.path(requestsName), 0o700); err != nil {
		return unwritable(err)
	}
	sum, err := f.freeze(m)
	if err != nil {
		return unwritable(err)
	}
	if m.Brief == nil {
		grant.Agent = grant.Checks
	}
	work := &job.Work{Kind: Kind, Policies: []*confine.Policy{grant.Agent, grant.Checks}, Slots: m.Slots, Waits: len(m.DependsOn) > 0}
	// Both hold only strings and bytes.
	work.Payload, _ = json.Marshal(order{m.Ref, sum})
	work.Secrets, _ = json.Marshal(secrets{joinEnv(Environment(e.Jobs.Confiner)), joinEnv(grant.AgentEnv)})
	_, _, err = e.Jobs.Start(ctx, job.Request{ID: m.JobID, CallID: m.CallID, TaskID: m.TaskID, Authority: m.Authority, Label: "run of " + m.TaskID, Work: work})
	if err != nil {
		return errors.Join(err, atomicfile.RemovePath(string(f)))
	}
	return nil
}

func unwritable(err error) error {
	if coded := fault.From(err); coded.Code == fault.LimitExceeded {
		return coded
	}
	return fault.New(fault.Unavailable, "run_folder_unavailable", "The run's files cannot be written.").
		WithHint("Ask the owner to run `gangway doctor`.").WithRetry(false).WithCause(err)
}

// Manifest is what the run was started with. It holds host paths.
func (e *Engine) Manifest(ref Ref) (Manifest, error) {
	m, _, err := e.folder(ref).manifest()
	if errors.Is(err, fs.ErrNotExist) {
		return m, ErrNotStarted
	}
	return m, err
}

// State returns a run as it stands now. It concludes one whose supervisor has died, as interrupted.
// Once the status is final, the run's job has ended too.
func (e *Engine) State(ctx context.Context, ref Ref) (State, error) {
	f := e.folder(ref)
	ended, err := f.ending()
	if ended != nil && time.Since(ended.FinishedAt).Abs() < exitPatience {
		e.awaitJob(ctx, ref)
	}
	if ended != nil || err != nil {
		return ended.state(), err
	}
	j, err := e.Jobs.Get(ctx, ref.JobID)
	switch {
	case fault.Is(err, fault.NotFound):
		if _, err := os.Lstat(f.path(progressName)); errors.Is(err, fs.ErrNotExist) {
			return State{}, ErrNotStarted
		}
	case err != nil:
		return State{}, err
	case !j.Status.Final():
		return State{Progress: f.progress()}, nil
	}
	ended, err = e.conclude(ctx, ref, j)
	return ended.state(), err
}

func (e *Engine) awaitJob(ctx context.Context, ref Ref) {
	patience, stop := context.WithTimeout(context.WithoutCancel(ctx), exitPatience)
	defer stop()
	if j, err := e.Jobs.Get(patience, ref.JobID); err == nil {
		_, _ = e.Jobs.Wait(patience, j) // The outcome holds, whatever becomes of the job.
	}
}

// progress falls back on the manifest: damaged progress must not keep anyone from cancelling the run.
func (f folder) progress() Progress {
	progress, err := readRecord[Progress](f.path(progressName))
	if err != nil || progress.Status == "" || progress.Status.Final() {
		m, sum, _ := f.manifest()
		return m.queued(sum)
	}
	if progress.Pending != nil {
		progress.Pending.Payload.Kind = progress.Pending.Kind
	}
	return progress
}

// Wait returns a run once it has ended or has a pending request, or as it stands when ctx ends.
func (e *Engine) Wait(ctx context.Context, ref Ref) (State, error) {
	for again := false; ; again = true {
		state, err := e.State(context.WithoutCancel(ctx), ref)
		if err != nil || state.Status.Final() || state.Pending != nil || ctx.Err() != nil {
			return state, err
		}
		if e.Jobs.Ask(ctx, ref.JobID, control{Await: true}, nil) != nil && ctx.Err() == nil {
			e.awaitJob(ctx, ref)
		}
		if again {
			time.Sleep(waitPause) // The files do not show what the supervisor said.
		}
	}
}

// MarkRecovered makes the run's dependents hear that it is blocked, however it ends.
func (e *Engine) MarkRecovered(ref Ref) error {
	if err := os.WriteFile(e.folder(ref).path(recoveredName), nil, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unwritable(err)
	}
	return nil
}

// Cancel ends the run's whole tree, and returns the run once that has ended. It may be repeated.
func (e *Engine) Cancel(ctx context.Context, ref Ref) (State, error) {
	ctx = context.WithoutCancel(ctx)
	j, err := e.Jobs.Get(ctx, ref.JobID)
	if err == nil {
		_, err = e.Jobs.Cancel(ctx, j)
	}
	state, stateErr := e.State(ctx, ref)
	if stateErr != nil || state.Status.Final() || err == nil {
		return state, stateErr
	}
	if state.Phase == phaseInspecting {
		return state, fault.New(fault.Timeout, "still_stopping", "The worker has stopped, and Gangway is still recording what it changed.").
			WithHint("Wait for the task with get_task.").WithCause(err)
	}
	return state, err
}
