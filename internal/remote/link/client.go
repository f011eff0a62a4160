package link

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"gangway/internal/clock"
	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
)

const (
	shortestBackoff = 250 * time.Millisecond
	longestBackoff  = 30 * time.Second
	// A link that lasted steadyAfter starts the backoff afresh.
	steadyAfter = 5 * time.Second
)

// Client keeps a machine linked to its gateway.
type Client struct {
	Machine
	// Gateways are tried in turn. They share one fleet's records.
	Gateways []*url.URL
	// JoinToken may be spent already, or empty on an enrolled machine.
	JoinToken string
	StateDir  string
	// Roots, if set, replaces the system's certificate authorities.
	Roots *x509.CertPool
	// Revoke stops an account's work.
	Revoke func(context.Context, policy.Revocation) error
	// Linked, if set, hears of each link that is made.
	Linked func(gateway string)
	Log    *slog.Logger

	folder *folder
	http   *http.Client
	// verifier is nil until the machine is enrolled.
	verifier *verifier
	// enrolled is the enrolment as it was read or made.
	enrolled enrolment
	status   Status
	// sessions counts the links whose calls still run.
	sessions sync.WaitGroup
}

// joining is on disk before a join token is spent, so that neither a lost reply
// nor a crash can leave the gateway with a credential that the machine lacks.
type joining struct {
	// Credentials are by the hash of their token.
	Credentials map[string]string `json:"credentials"`
}

// NotEnrolled is the error of a machine that has neither a credential nor a join token.
func NotEnrolled() error {
	return fault.New(fault.InvalidRequest, "not_enrolled", "This machine has not joined a gateway yet.").
		WithHint("Save the output of `gangway machine add NAME` at the gateway to a file, and pass it with --token-file.")
}

// Run returns nil when ctx ends, and an error that no retry can mend.
func (c *Client) Run(ctx context.Context) (err error) {
	if c.folder, err = openFolder(ctx, c.StateDir); err != nil {
		return err
	}
	defer c.folder.close()
	if err := read(c.folder.dir, enrolmentFile, &c.enrolled); err != nil {
		return err
	}
	if c.JoinToken == "" && c.enrolled.Credential == "" {
		return NotEnrolled()
	}
	c.http = newHTTPClient(c.Roots)
	c.report(Connecting, c.Gateways[0], nil)
	defer c.waitForCalls(ctx)
	for attempt, failures := 0, 0; ; attempt, failures = attempt+1, failures+1 {
		gateway := c.Gateways[attempt%len(c.Gateways)]
		err := c.attempt(ctx, gateway)
		if ctx.Err() != nil {
			c.report(Stopped, gateway, nil)
			return nil
		}
		if isFinal(err) {
			c.report(Refused, gateway, err)
			return err
		}
		if c.status.State == Connected && time.Since(c.status.Since) > steadyAfter {
			failures = 0
		}
		c.report(Connecting, gateway, err)
		_ = clock.Sleep(ctx, backoff(failures/len(c.Gateways)))
	}
}

// waitForCalls lets a mutation finish, even on a machine that was removed.
func (c *Client) waitForCalls(ctx context.Context) {
	finished := make(chan struct{})
	go func() {
		c.sessions.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-ctx.Done():
		select {
		case <-finished:
		case <-time.After(shutdownGrace):
		}
	}
}

// backoff is spread out, so that a fleet does not come back all at once.
func backoff(failures int) time.Duration {
	longest := min(shortestBackoff<<min(failures, 16), longestBackoff)
	return longest/4 + mathrand.N(longest-longest/4)
}

// isFinal leaves out a wrong key or version: the next gateway, or the next hour, may differ.
func isFinal(err *fault.Error) bool {
	return err.Details.Reason == reasonRemoved || err.Details.Reason == reasonJoinRefused || err.Details.Reason == "link_state"
}

// attempt returns why the link ended, or never began.
func (c *Client) attempt(ctx context.Context, gateway *url.URL) *fault.Error {
	if c.verifier == nil {
		if err := c.enrol(ctx, gateway); err != nil {
			return fault.From(err)
		}
		c.verifier = newVerifier(c.folder, c.enrolled, c.Revoke, c.Log)
	}
	conn, err := dial(ctx, c.http, gateway, c.enrolled.Machine.ID, c.enrolled.Credential)
	if err == nil {
		err = c.serve(ctx, conn, func() { c.report(Connected, gateway, nil) })
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	return fault.New(fault.NetworkError, "link_lost", "The link to the gateway was lost.").
		WithHint("It comes back by itself. If it keeps dropping, see the gateway's log.").WithCause(err)
}

func (c *Client) serve(ctx context.Context, conn io.ReadWriteCloser, linked func()) error {
	s, err := c.open(ctx, conn, policy.Caller{Profile: policy.Full, Remote: true})
	if err != nil {
		return err
	}
	s.asker = newAsker(s.wire)
	s.admit = func(ctx context.Context, call []byte, head callHead, request *dispatch.Request, arrived time.Time) error {
		return c.verifier.admit(ctx, s.asker, call, head, request, arrived)
	}
	var asking sync.WaitGroup
	asking.Go(func() { s.asker.run(ctx, c.verifier, linked) })
	err = s.serve(ctx)
	asking.Wait()
	c.sessions.Go(s.running.Wait)
	return err
}

// enrol spends a join token that is new to this machine. An earlier enrolment stays until that has worked.
func (c *Client) enrol(ctx context.Context, gateway *url.URL) error {
	tokenHash := ident.Digest(c.JoinToken)
	if c.JoinToken == "" || tokenHash == c.enrolled.TokenHash {
		return nil
	}
	pending := joining{Credentials: map[string]string{}}
	if err := read(c.folder.dir, joiningFile, &pending); err != nil {
		return err
	}
	credential := pending.Credentials[tokenHash]
	if credential == "" {
		credential = rand.Text() + rand.Text()
		if err := c.folder.write(joiningFile, joining{map[string]string{tokenHash: credential}}); err != nil {
			return err
		}
	}
	reply, err := postEnrolment(ctx, c.http, gateway, c.JoinToken, credential)
	if err != nil {
		return err
	}
	// Work from before still answers to the gateway, which revokes the accounts that it does not know.
	next := enrolment{Machine: reply.Machine, Credential: credential, Key: reply.Key, TokenHash: tokenHash, Logins: c.enrolled.Logins, Revoked: c.enrolled.Revoked}
	if err := c.folder.write(enrolmentFile, next); err != nil {
		return err
	}
	c.enrolled = next
	c.Log.Info("enrolled", "machine", next.Machine.Name)
	return c.folder.write(joiningFile, joining{})
}

// report logs and stores a status, unless it is the last one again.
func (c *Client) report(state State, gateway *url.URL, problem *fault.Error) {
	status := Status{State: state, Since: c.status.Since, Gateway: gateway.String(), Machine: c.enrolled.Machine.Name, Plain: isPlain(gateway), Problem: problem}
	if state != c.status.State {
		status.Since = time.Now()
	} else if problem != nil && c.status.Problem != nil && problem.Message == c.status.Problem.Message {
		c.Log.Debug("still not connected", "gateway", status.Gateway, "cause", problem.Unwrap())
		return
	}
	if problem != nil && problem.Unwrap() != nil {
		status.Cause = problem.Unwrap().Error()
	}
	if state == Connected && c.Linked != nil {
		c.Linked(status.Gateway)
	}
	if state == Connected {
		c.Log.Info("connected", "gateway", status.Gateway, "machine", status.Machine)
	} else if state == Connecting && problem != nil {
		c.Log.Warn("not connected; trying again", "gateway", status.Gateway, "problem", problem.Message, "hint", problem.Hint, "cause", status.Cause)
	}
	c.status = status
	if err := c.folder.write(statusFile, status); err != nil {
		c.Log.Warn("the link's status was not saved", "error", err)
	}
}
