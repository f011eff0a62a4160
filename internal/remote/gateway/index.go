package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
)

const (
	// owners stands for every owner among the ids of accounts.
	owners        = ""
	namedInErrors = 10
)

// index is who reaches which machines, kept up from the bulletin. It decides
// what is listed, and never what is allowed.
type index struct {
	records *Records
	// changed hears of the machines that were read again, or nil for all of them.
	changed func(names []string)

	// reading is held, as a channel so that a caller can give up, by whoever brings the index up to date.
	reading chan struct{}
	known   atomic.Pointer[edition]

	mu      sync.Mutex
	reaches map[string]*reach
}

// edition is the bulletin that the index has caught up with.
type edition struct {
	bulletin
	revision uint64
}

// entry is as much of an enrolled machine as listings need.
type entry struct {
	grants     []string
	catalogue  string
	workspaces []mcpserver.Workspace
}

// reach is the machines of one account.
type reach struct {
	machines map[string]*entry
	// summary is made when first asked for, and dropped at each change.
	summary *summary
}

// summary is what a reach adds up to.
type summary struct {
	names []string
	// catalogues counts the machines that have each.
	catalogues map[string]int
	workspaces []mcpserver.Workspace
	// tools maps a policy.Profile to the joined []mcpserver.Tool.
	tools sync.Map
}

func newIndex(records *Records, changed func([]string)) *index {
	return &index{records: records, changed: changed, reading: make(chan struct{}, 1), reaches: map[string]*reach{}}
}

// refresh costs one read while nothing has changed. It returns the key to sign with.
func (x *index) refresh(ctx context.Context) (link.Keyring, error) {
	_, revision, err := x.records.directory.Store.Get(ctx, bulletinTable+"."+bulletinID)
	if err == nil && revision != x.known.Load().revision {
		err = x.catchUp(ctx, false)
	}
	return x.known.Load().Keyring, err
}

// catchUp reads the machines that the bulletin names, or all if it no longer goes back far enough.
func (x *index) catchUp(ctx context.Context, all bool) (err error) {
	select {
	case x.reading <- struct{}{}:
		defer func() { <-x.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var next edition
	if next.bulletin, next.revision, err = x.records.bulletins.Get(ctx, bulletinID); err != nil {
		return err
	}
	if all || next.Changes-x.known.Load().Changes > uint64(len(next.Recent)) {
		err = x.readAll(ctx)
	} else if missed := int(next.Changes - x.known.Load().Changes); missed > 0 {
		err = x.read(ctx, next.Recent[len(next.Recent)-missed:])
	}
	if err == nil {
		x.known.Store(&next)
	}
	return err
}

func (x *index) readAll(ctx context.Context) error {
	machines, err := x.records.List(ctx)
	if err != nil {
		return err
	}
	var fresh index
	fresh.reaches = map[string]*reach{}
	for _, m := range machines {
		fresh.set(m.Name, m)
	}
	x.mu.Lock()
	x.reaches = fresh.reaches
	x.mu.Unlock()
	x.changed(nil)
	return nil
}

func (x *index) read(ctx context.Context, names []string) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		m, err := x.records.named(ctx, name)
		if err != nil {
			return err
		}
		x.set(name, m)
	}
	x.changed(names)
	return nil
}

func (x *index) set(name string, m Machine) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if old := x.reach(owners).machines[name]; old != nil {
		for _, account := range slices.Concat(old.grants, []string{owners}) {
			r := x.reach(account)
			delete(r.machines, name)
			r.summary = nil
		}
	}
	if m.Enrolled() {
		added := &entry{m.Grants, m.Hello.Catalogue, m.Hello.Workspaces}
		for _, account := range slices.Concat(m.Grants, []string{owners}) {
			r := x.reach(account)
			r.machines[name], r.summary = added, nil
		}
	}
}

// reach needs mu.
func (x *index) reach(account string) *reach {
	if x.reaches[account] == nil {
		x.reaches[account] = &reach{machines: map[string]*entry{}}
	}
	return x.reaches[account]
}

func holderOf(caller policy.Caller) string {
	if caller.Profile == policy.Full {
		return owners
	}
	return caller.Account
}

// count says how many machines a caller reaches, and names a sole one.
func (x *index) count(caller policy.Caller) (n int, sole string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	r := x.reach(holderOf(caller))
	if len(r.machines) == 1 {
		sole = r.summarize().names[0]
	}
	return len(r.machines), sole
}

// some names a caller's machines, if they are few.
func (x *index) some(caller policy.Caller) []string {
	if n, _ := x.count(caller); n > namedInErrors {
		return nil
	}
	return x.summary(holderOf(caller)).names
}

func (x *index) summary(holder string) *summary {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.reach(holder).summarize()
}

func (r *reach) summarize() *summary {
	if r.summary != nil {
		return r.summary
	}
	s := &summary{names: slices.Sorted(maps.Keys(r.machines)), catalogues: map[string]int{}}
	for _, name := range s.names {
		m := r.machines[name]
		if m.catalogue != "" {
			s.catalogues[m.catalogue]++
		}
		if len(s.names) == 1 {
			s.workspaces = m.workspaces
			break
		}
		for _, w := range m.workspaces[:min(len(m.workspaces), listedWorkspaces-len(s.workspaces))] {
			s.workspaces = append(s.workspaces, mcpserver.Workspace{Alias: qualify(name, w.Alias), Description: w.Description})
		}
	}
	r.summary = s
	return s
}
