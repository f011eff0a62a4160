package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"

	"gangway/internal/agent"
	"gangway/internal/job"
	"gangway/internal/worktree"
)

// What a reply has room for.
const (
	maxClaimsBytes  = 12 << 10
	maxSummaryBytes = 4 << 10
)

// runner is a run in its supervisor.
type runner struct {
	Manifest
	shop          *job.Shop
	folder        folder
	board         *board
	log           *eventLog
	scrub         *Scrubber
	env, agentEnv []string
	// end stops the run, for the first cause that it is given.
	end     context.CancelCauseFunc
	flooded atomic.Bool
	// refs are those before the agent started, and nil if it cannot move them.
	refs worktree.Refs
	// ended fills up as the run goes. It belongs to the goroutine of [Work].
	ended ending
}

// Work is a run's job.WorkFunc.
func Work(ctx context.Context, shop *job.Shop) (job.Status, job.Reason) {
	r, err := load(shop)
	if err != nil {
		return job.Failed, manifestDamaged
	}
	ctx, expire := context.WithDeadlineCause(ctx, r.DeadlineAt,
		stop(TimedOut, "deadline_exceeded", ReasonToolFailure, "The run was stopped at its deadline.").needs(resumeNeed))
	defer expire()
	ctx, r.end = context.WithCancelCause(ctx)
	defer r.end(nil)

	h := r.attempt(ctx)
	if h != nil {
		h.Blocker, _ = scrubbed(r.scrub, h.Blocker, maxSummaryBytes)
	}
	r.ended.Progress, r.ended.Survivors = r.board.now(), shop.Clear().Survivors
	r.ended.Evidence.ServerAuthoritative = r.authoritative(r.ended.Progress, r.sandbox())
	if r.finish(shop.StateDir(), &r.ended, h) != nil {
		return job.Failed, outcomeLost
	}
	return r.ended.ofJob()
}

func load(shop *job.Shop) (*runner, error) {
	var o order
	var given secrets
	if err := errors.Join(json.Unmarshal(shop.Work().Payload, &o), json.Unmarshal(shop.Work().Secrets, &given)); err != nil {
		return nil, err
	}
	f := folder(o.Dir(shop.StateDir()))
	m, sum, err := f.manifest()
	if err != nil || sum != o.ManifestSHA256 {
		return nil, errors.Join(err, errors.New("the manifest is not the one that was frozen"))
	}
	r := &runner{Manifest: m, shop: shop, folder: f, board: &board{folder: f}, log: m.eventLog(f), env: splitEnv(given.Env), agentEnv: splitEnv(given.AgentEnv)}
	others := []string{m.Site.Top(), m.Site.Repo.Top, m.Authority.Workspace, shop.StateDir()}
	if m.Brief != nil {
		others = append(others, m.Brief.Home, m.Brief.RunDir, m.Brief.UserHome)
	}
	r.scrub = NewScrubber(m.Site.WorkDir(), others, slices.Concat(SecretsIn(r.env), secretsOf(r.agentEnv, m.Logins))...)
	r.board.update(func(p *Progress) { *p = m.queued(sum) })
	return r, nil
}

func (r *runner) sandbox() string { return r.shop.Work().Policies[agentPolicy].Name() }

// attempt returns nil if the run completes.
func (r *runner) attempt(ctx context.Context) *halt {
	h, err := r.newHost(ctx)
	defer h.stopWorking()
	r.shop.Serve(h.serve)
	if err == nil {
		err = r.prepare(ctx)
	}
	if err == nil {
		err = r.noteRefs(ctx)
	}
	if err != nil || r.PrepareOnly {
		return haltOf(ctx, err)
	}
	before, claims := r.shop.Clear(), r.Reported
	if r.Brief != nil {
		claims, err = r.delegate(h)
	}
	// Before the tree is inspected, which a later cancellation must not be blamed for.
	failure := haltOf(ctx, err)
	if claims != nil {
		reported, _ := scrubbed(r.scrub, *claims, maxClaimsBytes)
		if r.ended.Evidence.WorkerReported = &reported; failure == nil {
			failure = claimedBlocker(reported)
		}
	}
	return r.verify(ctx, before, failure)
}

func (r *runner) delegate(h *host) (*agent.Claims, error) {
	brief := *r.Brief
	brief.TaskID, brief.RunID, brief.Dir, brief.BaseCommit = r.TaskID, r.RunID, r.Site.WorkDir(), r.Site.Base
	brief.Sandbox, brief.Env = r.sandbox(), r.agentEnv
	r.enter(Running, phaseWorking)
	result, err := h.work(brief)
	r.scrub.add(secretsOf(nil, r.Logins)) // The agent may have refreshed one.
	if err != nil {
		return nil, err
	}
	if r.ended.Result, r.ended.Text, err = r.folder.storeResult(r.scrub.Mask(result.Text)); err == nil && r.ended.Result.Storage == Spooled {
		r.record("task.result_spooled", *r.ended.Result)
	}
	return &result.Claims, err
}

func claimedBlocker(claims agent.Claims) *halt {
	if claims.Outcome != agent.OutcomeBlocked {
		return nil
	}
	reason := claims.BlockerClassification
	if !slices.Contains(Reasons(), reason) {
		reason = ReasonOther
	}
	return stop(Blocked, "worker_blocked", reason, "The worker says: %s", cmp.Or(claims.BlockedReason, claims.Summary, "it is blocked.")).
		needs("Settle that, and resume the task with feedback.")
}

func (r *runner) enter(status Status, phase string) {
	r.board.update(func(p *Progress) { p.Status, p.Phase = status, phase })
}

// record adds an event. One that the disk does not take is lost, and the run goes on.
func (r *runner) record(kind string, payload any) {
	if full, _ := r.log.append(kind, payload); full && !r.flooded.Swap(true) {
		r.end(stop(Failed, "event_limit_reached", ReasonToolFailure, "The worker was stopped at the limit of %d events or %d MiB of them.", MaxEvents, MaxEventLogBytes>>20).
			needs(resumeNeed))
	}
}
