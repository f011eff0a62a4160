package gateway

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"gangway/internal/remote/link"
)

// Bounds on what a machine can have stored about itself.
const (
	maxWorkspaces       = 256
	maxDescriptionRunes = 200
)

// Why a gateway ends a link.
var (
	errReplaced = errors.New("the machine has another link; if this repeats, two hosts have copies of one state directory")
	errRemoved  = errors.New("the machine was removed")
	errStranded = errors.New("this gateway cannot read its records")
)

// heldLink is a link that ends at this gateway.
type heldLink struct {
	machine link.Member
	id      string
	peer    *link.Peer
	// recorded says that the machine's record has named this link. It is under the mutex of [links].
	recorded bool
}

// links are those that a gateway holds.
type links struct {
	// doubted wakes whoever checks them.
	doubted chan struct{}

	mu sync.Mutex
	// byName has two for a machine only while one replaces the other.
	byName map[string][]*heldLink
	doubts map[*heldLink]bool
}

func (l *links) add(held *heldLink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byName[held.machine.Name] = append(l.byName[held.machine.Name], held)
}

func (l *links) confirm(held *heldLink) {
	l.mu.Lock()
	held.recorded = true
	l.mu.Unlock()
	// This finds the link that it replaces, and whatever changed during its greeting.
	l.doubt([]string{held.machine.Name})
}

func (l *links) remove(held *heldLink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := held.machine.Name
	if l.byName[name] = slices.DeleteFunc(l.byName[name], func(other *heldLink) bool { return other == held }); len(l.byName[name]) == 0 {
		delete(l.byName, name)
	}
}

func (l *links) find(name, id string) *link.Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, held := range l.byName[name] {
		if held.id == id {
			return held.peer
		}
	}
	return nil
}

func (l *links) endAll(why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, ofMachine := range l.byName {
		for _, held := range ofMachine {
			held.peer.End(why)
		}
	}
}

// doubt has the links of these machines, or of all for nil, checked against the records.
func (l *links) doubt(names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if names == nil {
		names = slices.Collect(maps.Keys(l.byName))
	}
	for _, name := range names {
		for _, held := range l.byName[name] {
			if held.recorded {
				l.doubts[held] = true
			}
		}
	}
	select {
	case l.doubted <- struct{}{}:
	default:
	}
}

// settle checks each doubted link. Those that it could not check stay doubted.
func (l *links) settle(check func(*heldLink) error) (err error) {
	l.mu.Lock()
	doubts := l.doubts
	l.doubts = map[*heldLink]bool{}
	l.mu.Unlock()
	for held := range doubts {
		if err = check(held); err != nil {
			break
		}
		delete(doubts, held)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.Copy(l.doubts, doubts)
	return err
}
