package app

import (
	"context"
	"slices"
	"sync/atomic"

	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// WatchWork returns a test of whether a call or a job is under way, or a call
// came since the last test. Runs are jobs. It must not be called once calls are being served.
func (a *App) WatchWork() (busy func(context.Context) bool) {
	var called atomic.Bool
	next := a.Dispatcher.Called
	a.Dispatcher.Called = func() {
		called.Store(true)
		next()
	}
	return func(ctx context.Context) bool {
		if called.Swap(false) || slices.ContainsFunc(a.Dispatcher.Capacity(), func(l tool.LaneLoad) bool { return l.Running > 0 }) {
			return true
		}
		jobs, _ := a.Jobs.Active(ctx, func(policy.Authority) bool { return true }) // What cannot be listed holds nothing up.
		return slices.ContainsFunc(jobs, func(j job.Job) bool { return j.Status != job.Staged })
	}
}
