//go:build !linux

package sandbox

import "gangway/internal/platform/proc"

// Prebuilt is a sandbox that waits for its program. Only Linux has one.
type Prebuilt struct{}

// Prebuild returns nil.
func (Backend) Prebuild(Layout, string) *Prebuilt { return nil }

// Rehearse does nothing.
func (*Prebuilt) Rehearse() {}

// Check only calls wanted.
func (*Prebuilt) Check(_ Backend, wanted func() *Layout) { wanted() }

// Start is [Backend.Start].
func (*Prebuilt) Start(b Backend, l *Layout, program proc.Program, name string) (*proc.Tree, error) {
	return b.Start(*l, program, name)
}

// Close does nothing.
func (*Prebuilt) Close() {}
