// Package dispatch is the one pipeline that every call passes, from every
// transport: validate, authorize, limit, run, bound, record.
package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/telemetry"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

// Options are the parts that a Dispatcher is made of.
type Options struct {
	// Ceiling is the machine's profile, which no caller exceeds.
	Ceiling    policy.Profile
	Toolsets   []tool.Toolset
	Workspaces *workspace.Set
	Recorder   *telemetry.Recorder
	Log        *slog.Logger
	// HostPaths maps host paths to the labels that stand for them in errors.
	HostPaths map[string]string
	// Settle, if set, runs before each handler to finish what a crash left
	// half done. It returns a notice for the caller, or "".
	Settle func(ctx context.Context, covers func(policy.Authority) bool) string
	// Called, if set, hears of every call, and must not block.
	Called func()
	// Accounts, if set, is asked about remote callers during their calls.
	Accounts Accounts
	Approval Approval
	// Mounted is nil where there is no plugin.
	Mounted Mounted
}

// Dispatcher runs calls.
type Dispatcher struct {
	Options
	tools   []*tool.Tool
	lanes   lanes
	forms   *forms
	flights flights
	// allPrivate is worked out for the first call that needs it.
	allPrivate func() telemetry.Private
}

// New returns a Dispatcher with no tools.
func New(options Options) *Dispatcher {
	d := &Dispatcher{
		Options: options, lanes: newLanes(), forms: newForms(), flights: flights{all: map[*flight]bool{}},
	}
	d.allPrivate = sync.OnceValue(d.gatherPrivate)
	return d
}

// Register adds tools. It must not be called once calls are being served.
func (d *Dispatcher) Register(tools ...*tool.Tool) { d.tools = append(d.tools, tools...) }

// Tools lists what a caller may call.
func (d *Dispatcher) Tools(caller policy.Caller) []*tool.Tool {
	profile := caller.Profile.Narrow(d.Ceiling)
	return slices.DeleteFunc(d.all(), func(t *tool.Tool) bool {
		return !d.enabled(t) || !profile.Includes(t.Needs())
	})
}

func (d *Dispatcher) enabled(t *tool.Tool) bool {
	return t.Toolset == tool.Always || t.Toolset == tool.Plugins || slices.Contains(d.Toolsets, t.Toolset)
}

// Request is one call as a transport received it.
type Request struct {
	Caller    policy.Caller
	Transport string
	Tool      string
	Arguments json.RawMessage
	// Traceparent is the caller's W3C header, if it sent one.
	Traceparent string
	// MayDefer says that the caller can follow a [tool.Task] to its result.
	MayDefer bool
	// MayAsk says that the caller can show a [tool.Form] to a person, and Local
	// that this person is at this machine.
	MayAsk, Local bool
	// Answer is set when a call is sent again after a form.
	Answer *Answer
	// WaitUntil is [tool.Person.WaitUntil].
	WaitUntil time.Time
	// Throttle, if set, is called just before the handler, and blocks while
	// the transport cannot take another reply.
	Throttle func(context.Context) error
	// Disconnected, if set, ends when the caller's connection does.
	Disconnected context.Context
}

// Call runs a request. Every failure is a Result too.
func (d *Dispatcher) Call(ctx context.Context, request Request) tool.Result {
	if d.Called != nil {
		d.Called()
	}
	request.Caller.Profile = request.Caller.Profile.Narrow(d.Ceiling)
	call := &tool.Call{ID: ident.NewOrdered("call"), Caller: request.Caller, Workspaces: d.Workspaces, MayDefer: request.MayDefer}
	private, strays := d.private(request.Tool)
	record := d.Recorder.Begin(telemetry.Request{
		ID: call.ID, Tool: request.Tool, Transport: request.Transport, Caller: call.Caller,
		Arguments: request.Arguments, Private: private, Strays: strays, Traceparent: request.Traceparent,
	})
	ctx = telemetry.WithSpan(ctx, record.Span)

	var result tool.Result
	var notice string
	err := d.asCaller(ctx, request, call, func(ctx context.Context, request Request) (err error) {
		result, notice, err = d.run(ctx, request, call, record)
		return err
	})
	if err != nil {
		result = tool.Failure(d.present(err, record))
	}
	if notice != "" {
		result = result.WithNotice(notice)
	}
	record.End(telemetry.Outcome{Workspace: call.Workspace(), ReplyBytes: result.Size(), Err: result.Err})
	return result
}

func (d *Dispatcher) run(ctx context.Context, request Request, call *tool.Call, record *telemetry.Call) (result tool.Result, notice string, err error) {
	mayHaveChanged := false
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
		if coded, ok := errors.AsType[*fault.Error](err); ok && coded == nil {
			err = errors.New("the handler returned a nil *fault.Error as its error")
		}
		if err != nil && mayHaveChanged && fault.From(err).Code == fault.Internal {
			err = fault.From(err).AfterSideEffects()
		}
	}()
	t, err := d.authorize(ctx, request)
	if err != nil {
		return result, "", err
	}
	handle, err := t.Bind(request.Arguments)
	if err != nil {
		return result, "", err
	}
	if d.Approval.holds(request.Caller, t) {
		release, err := d.approve(ctx, &request, record.StartedAt)
		defer release()
		if err == nil {
			handle, err = t.Bind(request.Arguments)
		}
		if err != nil {
			return result, "", err
		}
	}
	release, err := d.lanes.enter(ctx, t.Lane)
	if err != nil {
		return result, "", err
	}
	defer release()
	if t.Announce != nil {
		t.Announce()
	}
	if notice, err = d.prepare(ctx, request, t, call, record); err != nil {
		return result, notice, err
	}
	// A free slot can win the race against a cancellation that came first.
	if err := ctx.Err(); err != nil {
		return result, notice, err
	}
	if t.Lane == tool.Wait && request.Disconnected != nil {
		var endWait context.CancelFunc
		ctx, endWait = context.WithCancel(ctx)
		defer endWait()
		defer context.AfterFunc(request.Disconnected, endWait)()
	}
	mayHaveChanged = t.Effect != policy.Read
	// A form in place of the result would lose the notice.
	request.MayAsk = request.MayAsk && notice == ""
	asked := &round{forms: d.forms, request: request}
	call.Person = asked.person()
	result, err = handle(ctx, call)
	if asking, ok := errors.AsType[*tool.Asking](err); ok {
		return tool.Result{Form: asked.seal(asking.Form)}, "", nil
	}
	if err == nil {
		err = checkSize(result)
	}
	if asked.void {
		notice = strings.TrimSpace(notice + " " + voidAnswer)
	}
	return result, notice, err
}

func (d *Dispatcher) prepare(ctx context.Context, request Request, t *tool.Tool, call *tool.Call, record *telemetry.Call) (notice string, err error) {
	if t.Lane == tool.Control {
		return "", nil
	}
	if request.Throttle != nil {
		if err := request.Throttle(ctx); err != nil {
			return "", err
		}
	}
	// Nothing is changed that could not be recorded first.
	if t.Effect != policy.Read {
		if err := record.Commit(ctx); err != nil {
			return "", err
		}
	}
	if d.Settle == nil {
		return "", nil
	}
	return d.Settle(ctx, call.Covers), nil
}

func (d *Dispatcher) authorize(ctx context.Context, request Request) (*tool.Tool, error) {
	t, err := d.find(ctx, request)
	if err != nil {
		return nil, err
	}
	if t == nil {
		var names []string
		for _, t := range d.Tools(request.Caller) {
			names = append(names, t.Name)
		}
		return nil, fault.New(fault.NotFound, "unknown_tool", "There is no tool called %.64q.", request.Tool).
			WithHint("%sIf the host lists it, have the host refresh its tools.", fault.Suggestion(request.Tool, names))
	}
	switch {
	case !d.Ceiling.Includes(t.Needs()):
		return nil, fault.New(fault.PolicyDenied, "profile", "%s needs the %s profile, and this machine allows %s.", t.Name, t.Needs(), d.Ceiling).
			WithHint("Do without it, or ask the owner to start Gangway with --profile %s.", t.Needs())
	case !request.Caller.Profile.Includes(t.Needs()):
		return nil, fault.New(fault.AuthorizationDenied, "role", "%s needs the %s role.", t.Name, t.Needs().Role()).
			WithHint("Do without it, or ask the owner for that role.")
	case !d.enabled(t):
		return nil, fault.New(fault.PolicyDenied, "toolset_disabled", "%s is in the %s toolset, which is off.", t.Name, t.Toolset).
			WithHint("Do without it, or ask the owner to add %s to --toolsets.", t.Toolset)
	default:
		return t, nil
	}
}
