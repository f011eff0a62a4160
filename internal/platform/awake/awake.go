// Package awake holds off the sleep that a system enters when nobody uses it.
package awake

import "context"

// Hold blocks, and keeps the system awake, until ctx ends or this process dies.
// It returns early with the reason if the system refuses.
func Hold(ctx context.Context) error { return hold(ctx) }
