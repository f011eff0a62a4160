package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"golang.org/x/time/rate"

	"gangway/internal/charset"
	"gangway/internal/fault"
)

const (
	// shortestStart lets a package runner download its program, whatever the timeout of calls is.
	shortestStart = time.Minute
	// shortestCheck is the least that a plugin gets to show that it is alive.
	shortestCheck = 5 * time.Second
	// An instance that lasted steadyAfter starts the backoff afresh.
	steadyAfter    = 30 * time.Second
	longestBackoff = time.Minute
	maxDetailBytes = 1 << 10
)

// errRetired ends an instance through no fault of its own.
var errRetired = errors.New("the plugin is to start afresh")

// instance is one life of a plugin.
type instance struct {
	began       time.Time
	credentials *credentials
	// alive ends with the instance, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc
	// settled is closed when it runs or has failed to, and gone when another may start.
	settled, gone chan struct{}
	// source is set before settled is closed, if it runs.
	source Source
	// doubted asks for its tools to be listed again, which also shows that it is alive.
	doubted chan struct{}
}

func (in *instance) doubt() {
	select {
	case in.doubted <- struct{}{}:
	default:
	}
}

// backoff is nothing after one failure, and then doubles from a second.
func backoff(failures int) time.Duration {
	if failures < 2 {
		return 0
	}
	return min(time.Second<<min(failures-2, 16), longestBackoff)
}

// begin returns the current instance, which it starts if there is none and the backoff allows.
func (p *Plugin) begin() (*instance, error) {
	p.lock()
	defer p.mu.Unlock()
	if p.current != nil {
		return p.current, nil
	}
	if time.Now().Before(p.retryAt) {
		return nil, p.unavailable()
	}
	in := &instance{began: time.Now(), settled: make(chan struct{}), gone: make(chan struct{}), doubted: make(chan struct{}, 1)}
	in.alive, in.end = context.WithCancelCause(p.host.open)
	if !p.host.spawn(func() { p.live(in) }) {
		return nil, context.Canceled
	}
	p.current = in
	return in, nil
}

// ready returns an instance that runs with the credentials as they are now.
func (p *Plugin) ready(ctx context.Context) (*instance, error) {
	asked := time.Now()
	for {
		in, err := p.begin()
		if err != nil {
			return nil, err
		}
		if err := p.await(ctx, in.settled); err != nil {
			return nil, err
		}
		fresh := !in.began.Before(asked)
		if in.source != nil && !fresh && !in.credentials.hold(p) {
			in.end(errRetired)
		}
		if in.source != nil && in.alive.Err() == nil && !isClosed(in.source.Done()) {
			return in, nil
		}
		if err := p.await(ctx, in.gone); err != nil {
			return nil, err
		}
		if (fresh || in.source == nil) && !errors.Is(context.Cause(in.alive), errRetired) {
			p.lock()
			defer p.mu.Unlock()
			return nil, p.unavailable()
		}
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (p *Plugin) await(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.Timeout, "plugin_starting", "The %s plugin has not started within %v, so the call did not run.", p.Name, p.setup().timeout()).
			WithHint("Send it again later. list_plugins gives its status.")
	}
	return ctx.Err()
}

// unavailable is the error of a call that finds the plugin failed. The mutex is held.
func (p *Plugin) unavailable() error {
	if p.failure == nil {
		return context.Canceled
	}
	if p.failure.Details.Reason == "rate_limited" {
		return new(*p.failure)
	}
	refusal := fault.New(fault.Unavailable, "plugin_unavailable", "The %s plugin is not running, so the call did not run. %s", p.Name, p.failure.Message)
	next := "The next call starts it again."
	if wait := time.Until(p.retryAt); wait > 0 {
		next = fmt.Sprintf("A call starts it again in %v or later.", wait.Truncate(time.Second)+time.Second)
	}
	return refusal.WithHint("%s %s", next, cmp.Or(p.failure.Hint, "list_plugins says more."))
}

// live is the whole life of an instance.
func (p *Plugin) live(in *instance) {
	source, err := p.start(in)
	if err == nil {
		release := p.holdLock()
		defer release()
		in.source = source
		close(in.settled)
		err = p.tend(in)
	} else {
		defer close(in.settled)
	}
	in.end(err)
	// How a program ended is known only once it has.
	cause := context.Cause(in.alive)
	if source != nil {
		source.Close()
		if ending, ok := source.(interface{ explain(error) error }); ok && !errors.Is(cause, errRetired) {
			cause = ending.explain(cause)
		}
	}
	p.bury(in, cause)
}

// start may return a source beside its error, which is then to be closed.
func (p *Plugin) start(in *instance) (source Source, err error) {
	s := p.setup()
	if s.broken != nil {
		return nil, s.broken
	}
	if in.credentials, err = p.readCredentials(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(in.alive, max(s.timeout(), shortestStart))
	defer cancel()
	endpoint := Endpoint{URL: in.credentials.address, Header: in.credentials.header}
	switch {
	case s.open != nil:
		source, err = s.open(endpoint)
	case s.Command != nil:
		source, err = p.startProgram(ctx, in)
	default:
		source, err = p.dial(ctx, in, endpoint)
	}
	if err == nil {
		err = p.list(ctx, in, source)
	}
	return source, err
}

// tend returns when the instance is to end.
func (p *Plugin) tend(in *instance) error {
	pace := rate.NewLimiter(rate.Every(time.Second), 2)
	for {
		select {
		case <-in.alive.Done():
			return context.Cause(in.alive)
		case <-in.source.Done():
			return fault.New(fault.Unavailable, "plugin_ended", "It ended the connection.")
		case <-in.doubted:
		}
		if err := pace.Wait(in.alive); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(in.alive, max(p.setup().timeout(), shortestCheck))
		err := p.list(ctx, in, in.source)
		cancel()
		if err != nil {
			return err
		}
	}
}

// list takes in the tools that a source has now.
func (p *Plugin) list(ctx context.Context, in *instance, source Source) error {
	offered, err := within(ctx, func() ([]Tool, error) { return source.Tools(ctx) })
	if err != nil {
		return err
	}
	tools, problems := p.vet(offered, in.credentials.mask)
	p.lock()
	defer p.mu.Unlock()
	changed := !reflect.DeepEqual(tools, p.record.Tools)
	p.record, p.failure = record{Listed: true, Tools: tools, Problems: problems}, nil
	p.save()
	if changed {
		p.mounted, p.clashes = p.mount(tools)
		p.host.announce()
		if left := len(problems) + len(p.clashes); left > 0 {
			p.host.Log.Warn("some of a plugin's tools were left out; list_plugins says why", "plugin", p.Name)
		}
	}
	return nil
}

// bury records why an instance ended, and makes way for the next.
func (p *Plugin) bury(in *instance, cause error) {
	p.lock()
	defer p.mu.Unlock()
	defer close(in.gone)
	p.current = nil
	if p.host.open.Err() != nil || errors.Is(cause, errRetired) {
		return
	}
	if in.source != nil && time.Since(in.began) > steadyAfter {
		p.failures = 0
	}
	p.failures++
	p.failure, p.retryAt = in.credentials.conceal(describe(cause)), time.Now().Add(backoff(p.failures))
	p.record.Error, p.record.Detail, p.record.Failures, p.record.RetryAt = p.failure.Message, "", p.failures, p.retryAt
	p.record.Slow = time.Since(in.began) > listingPatience && in.source == nil
	if detail := p.failure.Unwrap(); detail != nil {
		p.record.Detail = charset.Head(detail.Error(), maxDetailBytes)
	}
	p.save()
	p.host.Log.Warn("a plugin failed", "plugin", p.Name, "problem", p.record.Error, "detail", p.record.Detail)
}

// describe words any failure of a plugin. What only the owner should read is its cause.
func describe(err error) *fault.Error {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Timeout, "plugin_timeout", "It stopped answering.")
	}
	return fault.New(fault.ProtocolError, "plugin_protocol", "Its answer could not be used.").WithCause(err)
}

// within returns when ctx ends even if work does not, as a write to a program
// that reads nothing. A panic over what a plugin sent costs one error.
func within[T any](ctx context.Context, work func() (T, error)) (value T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if problem := recover(); problem != nil {
				o.err = fmt.Errorf("panic: %v", problem)
			}
			done <- o
		}()
		o.value, o.err = work()
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
