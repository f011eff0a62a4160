package search

import (
	"context"
	"errors"
	"io/fs"
)

// maxSummarisedBytes leaves out files that hold most trigrams anyway.
const maxSummarisedBytes = 64 << 20

// purpose is what a walk does about a folder that its Memory lacks.
type purpose int

const (
	toList purpose = iota
	// toSearch notes that there is something to learn.
	toSearch
	toLearn
)

// list gives a folder's entries, from memory if its stamp is the same.
// memorable is set if its files have summaries, or could have.
func (w *walker) list(handle dirHandle) (l *listing, memorable bool, err error) {
	var now stamp
	var earlier *listing
	if w.Memory != nil {
		if now, memorable = handle.stamp(); memorable {
			earlier = w.Memory.recall(now.identity)
		}
	}
	if earlier != nil && earlier.stamp == now {
		return earlier, true, nil
	}
	memorable = memorable && w.purpose != toList && handle.stampsTell()
	// The clock is read first: a change after that is either listed or moves the stamp.
	settled := w.purpose == toLearn && now.settledAt(fileClock())
	if l, err = w.readListing(handle, memorable); err != nil || !memorable {
		return l, false, err
	}
	w.unlearnt.Store(true)
	if earlier != nil || w.purpose == toLearn {
		l.inherit(earlier)
	}
	if settled {
		l.stamp = now
	}
	if w.purpose == toLearn {
		w.Memory.keepListing(now.identity, l)
	}
	return l, true, nil
}

// summary is nil if there is none. It may be out of date.
func (e Entry) summary() *summary {
	if e.in.summaries == nil {
		return nil
	}
	return e.in.summaries[e.at].Load()
}

// learn walks as the search did, so it reads no file that the caller may not. It
// reads on one core, and leaves the others to calls.
func (m *Memory) learn(ctx context.Context, scope Scope) (err error) {
	defer m.sweepLater()
	defer keepPanic(&err)
	scope.Memory, scope.After = m, ""
	maker := new(filterMaker)
	w := &walker{Scope: scope, purpose: toLearn}
	w.visit = func(entry Entry) error {
		if m.isFull() {
			return fs.SkipAll
		}
		if !entry.Type.IsRegular() || !entry.in.memorable {
			return nil
		}
		if known := entry.summary(); known == nil || !entry.in.handle.stillHas(entry.base, known.stamp) {
			m.keepSummary(entry.in.listing, int(entry.at), summarise(ctx, entry, maker))
		}
		return nil
	}
	return w.run(ctx)
}

// summarise returns nil for a file that is worth another try after the next search.
func summarise(ctx context.Context, entry Entry, maker *filterMaker) *summary {
	file, err := entry.in.handle.openFile(entry.base)
	if err != nil {
		return nil
	}
	defer file.Close()
	s := &summary{stamp: stampOf(file)}
	// The order matters. Once the stamp has settled and no writer is left, the
	// text that is read is that of the stamp, or else the stamp is gone for good.
	if !s.stamp.settledAt(fileClock()) {
		return nil
	}
	// A file on another device is mounted there by itself, from who knows what.
	folder, _ := entry.in.handle.stamp()
	if s.stamp.size > maxSummarisedBytes || s.stamp.device != folder.device || !hasNoWriter(file) {
		return s
	}
	s.filter, err = maker.filterOf(ctx, file, s.stamp.size)
	if s.binary = errors.Is(err, errBinary); err != nil && !s.binary {
		return nil
	}
	return s
}
