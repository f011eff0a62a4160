//go:build hosts

package harness

import "testing"

// Slow does nothing with the tag hosts. Without it, it skips the test.
func Slow(testing.TB) {}
