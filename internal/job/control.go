package job

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"gangway/internal/platform/proc"
)

// The control channel is a Unix socket in the spool. A server sends one JSON
// request, and the supervisor keeps the connection open until it exits. So the
// end of the connection tells of the end of the job, with no polling.

type action string

const (
	watchAction  action = "watch"
	cancelAction action = "cancel"
	abortAction  action = "abort"
	// pingAction gets true as its answer, and then the connection ends.
	pingAction action = "ping"
)

type controlRequest struct {
	// Token is needed because a sandbox that hides a folder may still let a
	// command connect to a socket in it.
	Token  string `json:"token"`
	Action action `json:"action"`
}

const (
	maxControlBytes = 4 << 10
	controlPatience = 10 * time.Second
	longestRedial   = 100 * time.Millisecond
)

// serveControl answers servers until the listener is closed.
func (s *supervisor) serveControl(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(longestRedial)
		default:
			go s.answer(conn)
		}
	}
}

func (s *supervisor) answer(conn net.Conn) {
	defer conn.Close()
	var request controlRequest
	silent := time.AfterFunc(controlPatience, func() { _ = conn.Close() })
	err := json.NewDecoder(io.LimitReader(conn, maxControlBytes)).Decode(&request)
	silent.Stop()
	if err != nil || subtle.ConstantTimeCompare([]byte(request.Token), []byte(s.manifest.ControlToken)) != 1 {
		return
	}
	switch request.Action {
	case cancelAction:
		s.stop(errCancelled)
	case abortAction:
		s.abort(errCancelled)
		s.stop(errCancelled)
	case pingAction:
		reply(conn, true)
		return
	case writeAction:
		s.answerWrite(conn)
		return
	case askAction:
		s.shop.answer(conn)
		return
	case watchAction:
	default:
		return
	}
	_, _ = io.Copy(io.Discard, conn) // Until the server loses interest.
}

func reply(conn net.Conn, answer any) {
	_ = json.NewEncoder(conn).Encode(answer) // Whoever asked sees what is missing.
}

// attend sends a request to a job's supervisor, and waits until that is gone
// or ctx ends. It waits for a draft to get one. It fails if the request
// could not be sent to a live supervisor.
func (s spool) attend(ctx context.Context, wanted action) error {
	m, err := s.manifest()
	if err != nil {
		return err
	}
	sent := false
	// A supervisor that has only just been started does not listen yet.
	for pause := time.Millisecond; ; pause = min(2*pause, longestRedial) {
		failure := s.request(ctx, controlRequest{Token: m.ControlToken, Action: wanted}, io.Discard)
		sent = sent || failure == nil
		// In this order, because a draft gets its lifeline before it is spent.
		staged := s.awaitsOwner(m)
		if alive, err := s.supervised(); err != nil || !alive && !staged {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if sent {
				return nil
			}
			return errors.Join(errUnreachable, failure)
		}
	}
}

var errUnreachable = errors.New("the supervisor does not answer")

func (s spool) request(ctx context.Context, request controlRequest, answer io.Writer) error {
	conn, err := proc.Dial(s.path(controlName))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.Copy(answer, conn) // However it ends, the lifeline says what that means.
	return nil
}

// exchange sends a message once the supervisor has accepted the request, and reads an answer of up to limit bytes.
func (s spool) exchange(ctx context.Context, request controlRequest, message, answer any, limit int64) (sent bool, err error) {
	conn, err := proc.Dial(s.path(controlName))
	if err != nil {
		return false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	requests, replies := json.NewEncoder(conn), json.NewDecoder(io.LimitReader(conn, limit))
	if err := errors.Join(requests.Encode(request), replies.Decode(answer)); err != nil {
		return false, err
	}
	return true, errors.Join(requests.Encode(message), replies.Decode(answer))
}

// answers finds a supervisor whose lifeline was removed or replaced under it.
func (s spool) answers() bool {
	m, err := s.manifest()
	if err != nil {
		return false
	}
	ctx, stop := context.WithTimeout(context.Background(), time.Second)
	defer stop()
	var answer bytes.Buffer
	return s.request(ctx, controlRequest{Token: m.ControlToken, Action: pingAction}, &answer) == nil && answer.Len() > 0
}
