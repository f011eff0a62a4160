package desk

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheNextCallOvertakesOnlyWorkThatHangs(t *testing.T) {
	const brief, hung = tidyingGrace / 4, time.Minute
	for name, c := range map[string]struct {
		work, cleanUp, patience, want time.Duration
		err                           error
	}{
		"in time":         {work: brief, cleanUp: brief, patience: hung, want: 2 * brief},
		"cancelled":       {work: 2 * brief, cleanUp: brief, patience: brief, want: 3 * brief},
		"hung":            {work: hung, patience: brief, want: brief + tidyingGrace, err: context.DeadlineExceeded},
		"hung afterwards": {cleanUp: hung, patience: hung, want: tidyingGrace},
	} {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(2 * hung)
			ctx, cancel := context.WithTimeout(t.Context(), c.patience)
			defer cancel()
			start := time.Now()
			done, err := onThread(ctx, func() (bool, error) { time.Sleep(c.work); return true, nil }, func() { time.Sleep(c.cleanUp) })
			if took := time.Since(start); took != c.want || !errors.Is(err, c.err) || done != (c.err == nil) {
				t.Errorf("%s: %t, %v after %v", name, done, err, took)
			}
		})
	}
}
