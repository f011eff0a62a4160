package search

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

const (
	memoryBudget = 64 << 20
	// A folder is forgotten once no call has entered it for a whole sweepPeriod.
	sweepPeriod = 5 * time.Minute
	// learnDelay lets the reply go first, and a process that makes one call end.
	learnDelay = 250 * time.Millisecond
	// learnTimeLimit ends a pass over a tree of any size. The next skips what this one learnt.
	learnTimeLimit = time.Minute
)

// Memory holds the listings of folders that were searched, and a summary of each
// file, so that later searches read less. Nothing in it is used before its stamp
// has been compared with the disk's, and it only ever rules a file out, so
// callers with different views can share it.
type Memory struct {
	budget        int64
	delay, period time.Duration

	// upkeep lets one pass or sweep run at a time.
	upkeep sync.Mutex

	mu      sync.Mutex
	folders map[identity]*listing
	bytes   int64
	// next is what to learn after the delay.
	next *Scope
	// full stops all learning until the next sweep.
	full, sweepDue bool
}

// NewMemory returns an empty Memory, which does nothing until a search has used it.
func NewMemory() *Memory {
	return &Memory{budget: memoryBudget, delay: learnDelay, period: sweepPeriod}
}

// listing is a folder's entries, by name.
type listing struct {
	entries []dirent
	// summaries is nil, or has a place for each entry.
	summaries []atomic.Pointer[summary]
	// stamp is the folder's, or zero if that had not settled.
	stamp stamp

	// These are guarded by Memory.mu. bytes is zero unless the listing is kept.
	bytes int64
	used  bool
}

// summary is what a file held when it had the stamp. With no filter, a text must be read.
type summary struct {
	stamp  stamp
	filter filter
	binary bool
}

// rulesOut reports whether the file as it was has no match.
func (s *summary) rulesOut(d demand) bool {
	return s != nil && (s.binary || s.filter != nil && !s.filter.meets(d))
}

func (s *summary) size() int64 {
	if s == nil {
		return 0
	}
	return int64(unsafe.Sizeof(*s)) + int64(len(s.filter))
}

func (l *listing) size() int64 {
	// A map takes up to twice the room of what it holds.
	size := int64(unsafe.Sizeof(*l) + 2*(unsafe.Sizeof(l.stamp.identity)+unsafe.Sizeof(l)))
	for i, entry := range l.entries {
		size += int64(unsafe.Sizeof(entry)+unsafe.Sizeof(l)) + int64(len(entry.name)) + l.summaries[i].Load().size()
	}
	return size
}

// inherit takes over the summaries of the names that an earlier listing had too.
func (l *listing) inherit(earlier *listing) {
	l.summaries = make([]atomic.Pointer[summary], len(l.entries))
	if earlier == nil {
		return
	}
	for i, entry := range l.entries {
		if at, found := earlier.find(entry.name); found {
			l.summaries[i].Store(earlier.summaries[at].Load())
		}
	}
}

func (m *Memory) recall(folder identity) *listing {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.folders[folder]
	if l != nil {
		l.used = true
	}
	return l
}

// grow reports whether the budget has room. The caller holds mu.
func (m *Memory) grow(by int64) bool {
	if by > 0 && m.bytes+by > m.budget {
		m.full = true
		return false
	}
	m.bytes += by
	return true
}

func (m *Memory) keepListing(folder identity, l *listing) {
	size := l.size()
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier := m.folders[folder]
	if earlier == nil {
		earlier = new(listing)
	}
	if !m.grow(size - earlier.bytes) {
		return
	}
	if m.folders == nil {
		m.folders = map[identity]*listing{}
	}
	m.folders[folder], l.bytes, l.used, earlier.bytes = l, size, true, 0
}

func (m *Memory) keepSummary(l *listing, at int, s *summary) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if by := s.size() - l.summaries[at].Load().size(); l.bytes > 0 && m.grow(by) {
		l.summaries[at].Store(s)
		l.bytes += by
	}
}

func (m *Memory) isEmpty() bool {
	if m == nil {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.folders) == 0
}

func (m *Memory) isFull() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.full
}

// learnSoon replaces a wish that is still waiting. The next search there renews that one.
func (m *Memory) learnSoon(scope Scope) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.full {
		return
	}
	if m.next == nil {
		time.AfterFunc(m.delay, m.learnNext)
	}
	m.next = &scope
}

func (m *Memory) learnNext() {
	m.upkeep.Lock()
	defer m.upkeep.Unlock()
	m.mu.Lock()
	scope := *m.next
	m.next = nil
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), learnTimeLimit)
	defer cancel()
	_ = m.learn(ctx, scope) // What was not learnt is read, and a search reports its own faults.
}

// Learn does at once what follows a search of the scope in the background.
func (m *Memory) Learn(ctx context.Context, scope Scope) error {
	m.upkeep.Lock()
	defer m.upkeep.Unlock()
	return m.learn(ctx, scope)
}

func (m *Memory) sweepLater() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.sweepDue && (m.folders != nil || m.full) {
		m.sweepDue = true
		time.AfterFunc(m.period, m.sweep)
	}
}

// sweep forgets the folders that no call has entered since the last one.
func (m *Memory) sweep() {
	m.upkeep.Lock()
	defer m.upkeep.Unlock()
	m.mu.Lock()
	before := m.bytes
	for folder, l := range m.folders {
		if !l.used {
			m.bytes -= l.bytes
			delete(m.folders, folder)
		}
		l.used = false
	}
	if len(m.folders) == 0 {
		m.folders = nil
	}
	m.full, m.sweepDue = false, false
	freed := m.bytes < before
	m.mu.Unlock()
	if freed {
		// An idle process might not collect for minutes, and would keep the pages then.
		debug.FreeOSMemory()
	}
	m.sweepLater()
}
