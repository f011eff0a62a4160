//go:build !hosts

package harness

import "testing"

// Slow leaves a test that takes seconds to runs with the tag hosts, such as CI's.
func Slow(t testing.TB) {
	t.Helper()
	t.Skip("slow; run it with -tags hosts")
}
