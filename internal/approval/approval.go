// Package approval holds remote calls until a person at the machine allows
// them. Requests lie in the state directory, where `gangway approve` finds them.
package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/telemetry"
)

const (
	// IDPrefix starts the id of every request.
	IDPrefix = "ask"

	maxPerAccount = 16
	maxShownBytes = 16 << 10
	lookEvery     = 200 * time.Millisecond
	// keptExpired gives some process the time to record that a request was never answered.
	keptExpired = 7 * 24 * time.Hour
)

// Decision is a person's answer, or empty while a request waits.
type Decision string

// The decisions.
const (
	Approved Decision = "approved"
	Denied   Decision = "denied"
)

// Request is one exact call.
type Request struct {
	ID      string `json:"request_id"`
	Account string `json:"account"`
	Tool    string `json:"tool"`
	// Arguments are each cut on their own, so that a long one hides no other.
	Arguments map[string]string `json:"arguments"`
	Decision  Decision          `json:"decision,omitempty"`
	ExpiresAt time.Time         `json:"expires_at"`
	CreatedAt time.Time         `json:"created_at"`
	Profile   policy.Profile    `json:"profile"`
	Span      telemetry.Span    `json:"span,omitzero"`
}

// Desk is the requests of one machine.
type Desk struct {
	Recorder *telemetry.Recorder

	requests identity.Table[Request]
	// wait is how long one call waits, and life how long a request or its answer lasts.
	wait, life time.Duration
}

// New returns the desk in a machine's own store.
func New(store identity.Store, wait, life time.Duration) *Desk {
	return &Desk{requests: identity.NewTable[Request](store, "approval"), wait: wait, life: life}
}

// Await returns nil once the call is approved, and uses the approval up.
// Otherwise the request stays, for the same call to be sent again.
func (d *Desk) Await(ctx context.Context, caller policy.Caller, tool string, arguments json.RawMessage) error {
	key := ident.Digest(fmt.Sprintf("%q %d %s %q %s", caller.Account, caller.Epoch, caller.Profile, tool, arguments))
	for until := time.Now().Add(d.wait); ; {
		request, revision, err := d.requests.Get(ctx, key)
		switch {
		case errors.Is(err, identity.ErrNotFound):
			request = Request{
				ID: ident.New(IDPrefix), Account: caller.Account, Profile: caller.Profile, Tool: tool, Arguments: shown(arguments),
				CreatedAt: time.Now().UTC(), ExpiresAt: time.Now().Add(d.life).UTC(), Span: telemetry.SpanFrom(ctx).Child(),
			}
			err = d.file(ctx, key, request)
		case err == nil && request.expired():
			if err = d.expire(ctx, key, request, revision); err == nil {
				continue
			}
		case err == nil && request.Decision != "":
			err = d.requests.Delete(ctx, key, revision)
		}
		switch {
		case errors.Is(err, identity.ErrConflict):
			continue
		case err != nil || request.Decision == Approved:
			return err
		case request.Decision == Denied:
			return fault.New(fault.AuthorizationDenied, "approval_denied", "The machine's owner denied this call.").
				WithHint("Do not try another way; ask the user what to do instead.")
		case !time.Now().Before(until):
			return fault.New(fault.PolicyDenied, "approval_pending", "This call waits for a person at the machine. Nothing was done.").
				WithHint("Ask the owner to run `gangway approve %s` there, then send exactly this call again.", request.ID).WithRetry(true)
		}
		if err := clock.Sleep(ctx, lookEvery); err != nil {
			return err
		}
	}
}

func (d *Desk) file(ctx context.Context, key string, request Request) error {
	waiting, err := d.Waiting(ctx)
	if err != nil {
		return err
	}
	if len(slices.DeleteFunc(waiting, func(r Request) bool { return r.Account != request.Account })) >= maxPerAccount {
		return fault.New(fault.LimitExceeded, "too_many_approvals", "%d calls of this account wait for approval already.", maxPerAccount).
			WithHint("Ask the owner to answer them with `gangway approve`.")
	}
	if _, err = d.requests.Put(ctx, key, request, identity.Absent, request.ExpiresAt.Add(keptExpired)); err == nil {
		d.emit(request, request.event("approval.requested", "waiting"))
	}
	return err
}

func shown(arguments json.RawMessage) map[string]string {
	var values map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &values) // They were checked, or are absent.
	texts := map[string]string{}
	for name, value := range values {
		texts[name] = strings.ToValidUTF8(string(value[:min(len(value), maxShownBytes)]), "")
		if len(value) > maxShownBytes {
			texts[name] += fmt.Sprintf(" [%d MORE BYTES ARE NOT SHOWN]", len(value)-maxShownBytes)
		}
	}
	return texts
}

// Waiting lists the requests without an answer, oldest first.
func (d *Desk) Waiting(ctx context.Context) (waiting []Request, err error) {
	rows, err := d.requests.List(ctx)
	for _, row := range rows {
		if row.Value.expired() {
			_ = d.expire(ctx, row.ID, row.Value, row.Revision) // Another process did, or will.
		} else if row.Value.Decision == "" {
			waiting = append(waiting, row.Value)
		}
	}
	slices.SortFunc(waiting, func(a, b Request) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
	return waiting, err
}

// Decide answers a request. It takes only one answer.
func (d *Desk) Decide(ctx context.Context, id string, decision Decision) (request Request, err error) {
	err = identity.Retry(ctx, func() error {
		rows, err := d.requests.List(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(rows, func(row identity.Row[Request]) bool { return row.Value.ID == id && row.Value.waits() })
		if i < 0 {
			return fault.New(fault.NotFound, "request_not_found", "Nothing waits under %.64q.", id).
				WithHint("It may have been answered, or have expired. `gangway approve` lists what waits.")
		}
		request = rows[i].Value
		request.Decision, request.ExpiresAt = decision, time.Now().Add(d.life).UTC()
		_, err = d.requests.Put(ctx, rows[i].ID, request, rows[i].Revision, request.ExpiresAt)
		return err
	})
	if err == nil {
		d.emitResolved(request, string(decision), time.Now())
	}
	return request, err
}

// Withdraw forgets an account's requests.
func (d *Desk) Withdraw(ctx context.Context, account string) error {
	rows, err := d.requests.List(ctx)
	for _, row := range rows {
		if row.Value.Account == account {
			err = errors.Join(err, d.requests.Delete(ctx, row.ID, identity.Any))
			if row.Value.Decision == "" {
				d.emitResolved(row.Value, "revoked", time.Now())
			}
		}
	}
	return err
}
