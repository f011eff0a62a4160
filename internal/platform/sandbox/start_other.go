//go:build !linux

package sandbox

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"gangway/internal/platform/proc"
)

// Candidates are this system's back ends, best first.
func Candidates() []Kind {
	if runtime.GOOS == "darwin" {
		return []Kind{Seatbelt}
	}
	return nil
}

// Probe tries a back end out.
func Probe(kind Kind, _ string) (Backend, error) {
	b := Backend{Kind: kind, Program: "/usr/bin/sandbox-exec"}
	if !slices.Contains(Candidates(), kind) {
		return b, errOtherSystem
	}
	profile := Layout{Read: []string{"/System", "/bin", "/usr"}, Temp: "/private/var/empty"}.SeatbeltProfile()
	if err := try([]string{b.Program, "-p", profile, "/usr/bin/true"}); err != nil {
		return b, fmt.Errorf("sandbox-exec does not work here (%w)", err)
	}
	return b, nil
}

// Start is [proc.StartTree] inside a sandbox. macOS keeps DYLD variables from
// sandbox-exec, so the program's environment cannot act before the profile does.
func (b Backend) Start(l Layout, p proc.Program, name string) (*proc.Tree, error) {
	if !slices.Contains(Candidates(), b.Kind) {
		return nil, errOtherSystem
	}
	p.Path, p.Argv = b.Program, append([]string{b.Program, "-p", l.SeatbeltProfile(), p.Path}, p.Argv[1:]...)
	return proc.StartTree(p, name)
}

// Outdated is false where nothing is mounted.
func Outdated(Layout, time.Time, error) bool { return false }

// Enter is needed on Linux alone.
func Enter() error { return errOtherSystem }
