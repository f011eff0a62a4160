package act

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gangway/internal/browser/devtools"
	"gangway/internal/browser/page"
	"gangway/internal/charset"
	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/secret"
)

const (
	elementPatience = 5 * time.Second
	pagePatience    = 30 * time.Second
	// callPatience bounds all the waits of one call together.
	callPatience = 50 * time.Second
	// eventPoll is how often state that events keep is looked at. It costs the page nothing.
	eventPoll = 3 * time.Millisecond
)

// Surroundings is what the supervisor knows of a tab, and lends it.
type Surroundings struct {
	Secrets   secret.Store
	Downloads *Downloads
	// Opened lists the ids of the open tabs that this one opened.
	Opened func() []string
	// Gone is closed with the tab.
	Gone <-chan struct{}
}

// Tab acts on a page, one action at a time.
type Tab struct {
	page *page.Tab
	Surroundings
	activity *activity
	// listen begins to follow requests, and engage readies the tab for input too.
	listen, engage func()
	// awaited says that the page has been given time to take in what listen sent.
	awaited atomic.Bool

	// turn admits one action to the fields below it.
	turn chan struct{}
	// heldUp is the start of the action that a dialog holds up, which its answer completes.
	heldUp   *baseline
	download *download
}

// New follows a page's navigations. It sends the browser nothing until the first action or wait.
func New(tab *page.Tab, around Surroundings) *Tab {
	t := &Tab{page: tab, Surroundings: around, activity: newActivity(tab.Main().ID), turn: make(chan struct{}, 1)}
	tab.EachSession(t.activity.followPage)
	t.listen = sync.OnceFunc(func() {
		tab.EachSession(t.activity.followNetwork)
		t.Downloads.listen()
	})
	t.engage = sync.OnceFunc(func() {
		t.listen()
		// A tab in the background would otherwise draw no frames, and take no focus.
		tab.EmulateFocus()
	})
	return t
}

// Follow begins to note the tab's requests, for a later wait until there are none.
func (t *Tab) Follow() { t.listen() }

// baseline is how things stood when an action began.
type baseline struct {
	began  time.Time
	before *page.Snapshot
	counts tally
	tabs   []string
	// earlierDownloads is how many the browser had begun.
	earlierDownloads int
}

func (t *Tab) now(before *page.Snapshot) baseline {
	return baseline{time.Now(), before, t.activity.tally(), t.Opened(), t.Downloads.count()}
}

// run is one action under way.
type run struct {
	*Tab
	Request
	Outcome

	baseline
	end time.Time
	// acted is set once a press, a key or a value may have reached the page.
	acted bool
	// touched is the frame that was last acted on.
	touched *page.Frame
	cleanup []func()
}

// Act carries out a request, waits for the page to react, and reports what changed.
func (t *Tab) Act(ctx context.Context, request Request) (Outcome, error) {
	if err := request.Check(); err != nil {
		return Outcome{}, err
	}
	r := &run{Tab: t, Request: request, end: time.Now().Add(callPatience), touched: t.page.Main()}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
	defer func() {
		for _, undo := range r.cleanup {
			undo()
		}
	}()
	t.engage()
	err := r.perform(ctx)
	if err != nil && r.acted {
		err = r.afterActing(ctx, err)
	}
	return r.Outcome, err
}

func (r *run) perform(ctx context.Context) error {
	action := actions()[r.Action]
	if err := r.prepare(ctx, action); err != nil {
		return err
	}
	if r.baseline = r.now(r.before); action.scope == onDialog && r.heldUp != nil {
		r.baseline = *r.heldUp
	}
	r.heldUp = nil
	if err := action.do(r, ctx); err != nil {
		return err
	}
	return r.report(ctx)
}

// prepare checks that the page can take the action, and notes how it looks.
func (r *run) prepare(ctx context.Context, action action) (err error) {
	switch {
	case action.scope == onDialog:
		return nil
	case r.page.Dialog() != nil:
		return r.dialogError(ctx)
	case action.scope == onTab:
		return r.ready(ctx)
	}
	for limit := r.within(elementPatience); ; {
		err = r.unlessLeaving(ctx, r.page.Main(), func(ctx context.Context) (err error) {
			r.before, err = r.page.Mark(ctx)
			return err
		})
		if !page.IsStale(err) && !errors.Is(err, errLeaving) {
			return cmp.Or(err, checkUsable(r.page.URL()))
		}
		if time.Now().After(limit) {
			return stillLoading()
		}
		if err := clock.Sleep(ctx, eventPoll); err != nil {
			return err
		}
	}
}

// ready lets a new session start to hear events. A page that never answers can still be left.
func (r *run) ready(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, elementPatience)
	defer cancel()
	err := r.page.Ready(limited)
	if err == nil && !r.awaited.Swap(true) && r.activity.stageOf(r.activity.main) != fetching {
		// What a page has not answered when it is left reaches the next one late, after its first requests.
		_ = r.page.Session.Call(limited, "Runtime.getIsolateId", nil, nil) // The navigation reports a tab that has gone.
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return ctx.Err()
}

func stillLoading() error {
	return fault.New(fault.Timeout, "page_loading", "The tab is still waiting for its next page.").WithHint("Use browser_wait with load_state, or navigate elsewhere.")
}

// checkUsable keeps input out of the browser's own pages, where it could run scripts or reach files.
func checkUsable(url string) error {
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "http", "https", "blob", "about", "":
		return nil
	}
	return fault.New(fault.PolicyDenied, "browser_page", "That is a local file or one of the browser's own pages, on which Gangway does not act.").
		WithHint("Navigate to a web page.")
}

// afterActing decides what a failure means once the page has had input. A dialog or a closed tab is a result.
func (r *run) afterActing(ctx context.Context, err error) error {
	if dialog := r.page.Dialog(); dialog != nil && isDialog(err) {
		r.Dialog = &Dialog{Type: dialog.Type, Message: r.excerpt(dialog.Message), Default: r.excerpt(dialog.Default)}
		r.heldUp, r.NewTabs = &r.baseline, r.newTabs()
		return nil
	}
	if errors.Is(r.page.Session.Err(), devtools.ErrDetached) {
		select {
		case <-r.Gone:
			r.Closed = true
			return nil
		case <-ctx.Done():
		case <-time.After(afterglow):
		}
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded.AfterSideEffects()
	}
	return fault.New(fault.ExecutionFailed, "action_interrupted", "The action began, but its end was not seen.").
		WithHint("Read the tab before you repeat it.").WithCause(err).AfterSideEffects()
}

// excerpt masks and shortens text from the page.
func (t *Tab) excerpt(text string) string {
	const longest = 500
	return charset.Clip(t.page.Mask(text), longest)
}

func isDialog(err error) bool {
	coded, ok := errors.AsType[*fault.Error](err)
	return ok && coded.Details.Reason == page.ReasonDialog
}

// dialogError is what any command gives while a dialog is open.
func (t *Tab) dialogError(ctx context.Context) error {
	return t.page.Call(ctx, t.page.Session, "Runtime.getIsolateId", nil, nil)
}
