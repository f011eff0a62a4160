package desk

import (
	"context"
	"runtime"
	"time"
)

// tidyingGrace lets cancelled work finish its keystroke or click, and put things back as they were.
const tidyingGrace = time.Second

// onThread runs work on one system thread, and then what comes afterwards. It
// waits for both, so that the next call overtakes neither: a button's release
// must follow its press. But a call into a hung application cannot be
// interrupted, so after a grace it is left to finish unheard.
func onThread[T any](ctx context.Context, work func() (T, error), afterwards ...func()) (none T, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var result T
	var err error
	worked, finished := make(chan struct{}), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		result, err = work()
		close(worked)
		for _, finish := range afterwards {
			finish()
		}
		close(finished)
	}()
	select {
	case <-worked:
	case <-ctx.Done():
	}
	select {
	case <-finished:
	case <-time.After(tidyingGrace):
	}
	select {
	case <-worked:
		return result, err
	default:
		return none, ctx.Err()
	}
}
