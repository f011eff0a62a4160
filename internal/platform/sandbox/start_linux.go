package sandbox

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"gangway/internal/platform/proc"
)

// Candidates are this system's back ends, best first.
func Candidates() []Kind { return []Kind{Bubblewrap, Landlock} }

// Probe tries a back end out. searchPath is where its program may come from.
func Probe(kind Kind, searchPath string) (Backend, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		abi = 0
	}
	b := Backend{Kind: kind, ABI: abi}
	switch kind {
	case Landlock:
		if abi < abiRefer {
			// The first version refuses every move between folders, which builds need.
			return b, errors.New("the kernel has no Landlock, or one older than that of Linux 5.19")
		}
		return b, nil
	case Bubblewrap:
		return b.probeBubblewrap(searchPath)
	default:
		return b, errOtherSystem
	}
}

func (b Backend) probeBubblewrap(searchPath string) (_ Backend, err error) {
	if b.Program, err = proc.Find("bwrap", "", []string{"PATH=" + searchPath}); err != nil {
		return b, errors.New("bwrap is not installed")
	}
	trial := []string{"--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"}
	if b.NoUserNamespaces = b.ABI < abiRefer; b.NoUserNamespaces && try(append(b.isolation(Layout{Network: true}), trial...)) == nil {
		return b, nil
	}
	b.NoUserNamespaces = false
	if err := try(append(b.isolation(Layout{Network: true}), trial...)); err != nil {
		return b, fmt.Errorf("bwrap cannot make its namespaces here (%w)", err)
	}
	return b, nil
}

// Start is [proc.StartTree] inside a sandbox.
func (b Backend) Start(l Layout, p proc.Program, name string) (*proc.Tree, error) {
	wrapper, err := b.wrapper(l)
	if err != nil {
		return nil, err
	}
	defer b.watchMountPoints(l)()
	return proc.StartWrapped(p, wrapper, name)
}

// wrapper is all that a sandbox is built from.
func (b Backend) wrapper(l Layout) (proc.Wrapper, error) {
	wrapper := proc.Wrapper{Argv: []string{proc.Self, EnterCommand}}
	switch b.Kind {
	case Bubblewrap:
		// bwrap cannot tell a signal from an exit code, so this binary is the namespace's first process.
		wrapper.Argv, wrapper.Resident = slices.Concat(b.isolation(l), l.mounts(), []string{"--as-pid-1"}, wrapper.Argv), 2
		l = Layout{Write: l.Write, Nests: l.Nests}
	case Landlock:
	default:
		return wrapper, errOtherSystem
	}
	var settings bytes.Buffer
	err := gob.NewEncoder(&settings).Encode(restriction{b, l})
	wrapper.Settings = settings.Bytes()
	return wrapper, err
}
