//go:build !linux

package workspace

// linkless has no quick way to tell here.
func linkless(string) bool { return false }
