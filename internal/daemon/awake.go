package daemon

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"gangway/internal/clock"
	"gangway/internal/platform/awake"
)

// lookEvery is far below any system's idle time, and keeps the cost off the calls.
const lookEvery = 2 * time.Second

// KeepAwake holds off idle sleep whenever busy says so, until ctx ends.
func KeepAwake(ctx context.Context, busy func(context.Context) bool, log *slog.Logger) {
	until := func(wanted bool) bool {
		return clock.Until(ctx, lookEvery, func() bool { return busy(ctx) == wanted }) == nil && ctx.Err() == nil
	}
	var warn sync.Once
	for until(true) {
		working, release := context.WithCancel(ctx)
		var holding sync.WaitGroup
		holding.Go(func() {
			if err := awake.Hold(working); err != nil {
				warn.Do(func() { log.Warn("idle sleep cannot be held off", "error", err) })
			}
		})
		if clock.Sleep(ctx, lookEvery) == nil {
			until(false)
		}
		release()
		holding.Wait()
	}
}
