// Package clock waits, for no longer than a context lasts.
package clock

import (
	"context"
	"time"
)

// Sleep returns after length, or with the error of a context that ends first.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// Until asks done at once, and again after each gap. It fails only if the context ends first.
func Until(ctx context.Context, gap time.Duration, done func() bool) error {
	for !done() {
		if err := Sleep(ctx, gap); err != nil {
			return err
		}
	}
	return nil
}
