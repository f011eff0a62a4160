package search

import (
	"runtime"
	"slices"
	"sync"
)

// maxAhead is how many folders may be open before their turn.
const maxAhead = 64

// subfolder is a folder that the walk will enter. It is guarded by readAhead.mu.
type subfolder struct {
	step *step
	// order has the place of each folder on the way here among its siblings.
	order []int
	// started is also set once it is withdrawn.
	started, withdrawn, done bool
	result                   opened
}

// readAhead opens folders on all cores, nearly in the order of the walk. The walk
// itself works too instead of waiting, as waking a thread can take longer than a folder.
type readAhead struct {
	open func(*step) opened

	mu      sync.Mutex
	changed sync.Cond
	// waiting ends with the folder that the walk will want first.
	waiting []*subfolder
	// ahead holds those that are started and not yet taken.
	ahead   map[*subfolder]bool
	helpers int
	running sync.WaitGroup
}

func newReadAhead(open func(*step) opened) *readAhead {
	r := &readAhead{open: open, ahead: map[*subfolder]bool{}}
	r.changed.L = &r.mu
	return r
}

// expect announces the steps of the first folder.
func (r *readAhead) expect(steps []step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.push(nil, steps)
}

func (r *readAhead) push(order []int, steps []step) {
	var subs []*subfolder
	for i := range slices.Backward(steps) {
		if s := &steps[i]; s.enter {
			s.sub = &subfolder{step: s, order: append(slices.Clip(order), i)}
			subs = append(subs, s.sub)
		}
	}
	at, _ := slices.BinarySearchFunc(r.waiting, order, func(sub *subfolder, order []int) int { return slices.Compare(order, sub.order) })
	r.waiting = slices.Insert(r.waiting, at, subs...)
	r.hire()
}

// hire starts a helper if there is enough for it to do.
func (r *readAhead) hire() {
	if len(r.waiting) > 1 && len(r.ahead) < maxAhead/2 && r.helpers < min(runtime.GOMAXPROCS(0), maxWorkers)-1 {
		r.helpers++
		r.running.Go(func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			for r.readNext() {
			}
			r.helpers--
		})
	}
}

// readNext reports whether there was a folder to read, and room for it.
func (r *readAhead) readNext() bool {
	for len(r.waiting) > 0 && len(r.ahead) < maxAhead {
		sub := r.waiting[len(r.waiting)-1]
		if r.waiting = r.waiting[:len(r.waiting)-1]; !sub.started {
			r.read(sub)
			return true
		}
	}
	return false
}

// read lets go of mu while it works.
func (r *readAhead) read(sub *subfolder) {
	sub.started, r.ahead[sub] = true, true
	r.mu.Unlock()
	result := r.open(sub.step)
	r.mu.Lock()
	sub.result, sub.done = result, true
	if !sub.withdrawn {
		r.push(sub.order, result.steps)
	}
	r.changed.Broadcast()
}

// take returns the folder, which the caller must then drop.
func (r *readAhead) take(sub *subfolder) opened {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !sub.started {
		r.read(sub)
	}
	for !sub.done {
		if !r.readNext() {
			r.changed.Wait()
		}
	}
	result := sub.result
	sub.step, sub.result = nil, opened{}
	delete(r.ahead, sub)
	r.hire()
	return result
}

// drop releases a folder, and all below it that was read and not taken.
func (r *readAhead) drop(o opened) {
	r.mu.Lock()
	unwanted := r.withdraw(o.steps, nil)
	for _, sub := range unwanted {
		for !sub.done {
			r.changed.Wait()
		}
		delete(r.ahead, sub)
	}
	r.mu.Unlock()
	// Only now is nothing being opened through any of them.
	for _, sub := range unwanted {
		sub.result.release()
	}
	o.release()
}

// withdraw stops all reading below the steps at once, or else it would stay
// ahead to the end of the tree. It adds the folders for which that is too late.
func (r *readAhead) withdraw(steps []step, late []*subfolder) []*subfolder {
	for i := range steps {
		if sub := steps[i].sub; sub != nil {
			if sub.started, sub.withdrawn = true, true; r.ahead[sub] {
				late = r.withdraw(sub.result.steps, append(late, sub))
			}
		}
	}
	return late
}
