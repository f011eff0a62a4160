// Package socket lets a server in a container use the coding agents of its
// host. A connection is one line of greeting, and then a link.
package socket

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/platform/proc"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/task"
	"gangway/internal/tool"
)

const (
	// accountPrefix keeps the peer from naming the host's own accounts, or its local person.
	accountPrefix    = "socket/"
	maxGreetingBytes = 1 << 10
	patience         = 10 * time.Second
)

// greeting has one of its members. A revocation is answered with one byte.
type greeting struct {
	Caller     *policy.Caller     `json:"caller,omitempty"`
	Revocation *policy.Revocation `json:"revocation,omitempty"`
}

// Host is the end that has the agents.
type Host struct {
	Machine link.Machine
	// PeerUID is the one user who may connect.
	PeerUID int
	Revoke  func(context.Context, policy.Revocation) error
	Log     *slog.Logger
}

// Listen makes the socket, in place of one that a dead host left.
func Listen(path string) (net.Listener, error) {
	if !proc.KnowsPeers {
		return nil, fault.New(fault.Unavailable, "no_peer_check", "This system does not say who connects to a socket.").
			WithHint("Run `gangway serve` outside a container instead.").WithRetry(false)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := proc.Dial(path); err == nil {
			_ = conn.Close()
		} else {
			_ = os.Remove(path) // If it stays, listening fails.
		}
	}
	listener, err := proc.Listen(path)
	if err == nil {
		// The peer is another user, and is checked by its id.
		if err = os.Chmod(path, 0o666); err == nil {
			return listener, nil
		}
		_ = listener.Close()
	}
	return nil, fault.New(fault.Unavailable, "listen", "Gangway cannot listen on %s.", path).
		WithHint("Make its folder, and stop whatever uses that name.").WithCause(err)
}

// Serve answers until ctx ends.
func (h Host) Serve(ctx context.Context, listener net.Listener) error {
	h.Machine.Backend = taskTools{h.Machine.Backend}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			h.Log.Warn("a connection was not accepted", "error", err)
			time.Sleep(time.Second)
		default:
			serving.Go(func() { h.answer(ctx, conn) })
		}
	}
}

func (h Host) answer(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	if uid, err := proc.PeerUID(conn); err != nil || uid != h.PeerUID {
		h.Log.Warn("a peer was refused", "uid", uid, "error", err)
		return
	}
	switch said := readGreeting(conn); {
	case said.Revocation != nil:
		said.Revocation.Account = accountPrefix + said.Revocation.Account
		if err := h.Revoke(ctx, *said.Revocation); err != nil {
			h.Log.Warn("an account's work was not stopped", "error", err)
			return
		}
		_, _ = conn.Write([]byte{'\n'}) // Unanswered, the peer says it again.
	case said.Caller != nil && said.Caller.Profile.Includes(policy.Review):
		// Full would reach every account's tasks, and give leave to go outside the sandbox.
		caller := policy.Caller{Account: accountPrefix + said.Caller.Account, Profile: said.Caller.Profile.Narrow(policy.Agent), Remote: true, Epoch: said.Caller.Epoch}
		h.Log.Debug("a link ended", "error", h.Machine.Serve(ctx, conn, caller))
	}
}

// readGreeting takes no byte of what follows. A bad one is empty.
func readGreeting(conn net.Conn) (said greeting) {
	silent := time.AfterFunc(patience, func() { _ = conn.Close() })
	defer silent.Stop()
	line := make([]byte, maxGreetingBytes)
	for i := range line {
		if _, err := conn.Read(line[i : i+1]); err != nil {
			break
		}
		if line[i] == '\n' && json.Unmarshal(line[:i], &said) == nil {
			return said
		}
	}
	return greeting{}
}

// taskTools is a machine with its agents toolset alone.
type taskTools struct{ machine mcpserver.Backend }

func (t taskTools) Catalogue(ctx context.Context, caller policy.Caller) (mcpserver.Catalogue, error) {
	all, err := t.machine.Catalogue(ctx, caller)
	return mcpserver.Catalogue{Tools: slices.DeleteFunc(all.Tools, func(t mcpserver.Tool) bool { return t.Toolset != tool.Agents })}, err
}

func (t taskTools) Call(ctx context.Context, request dispatch.Request) tool.Result {
	if offered, _ := t.Catalogue(ctx, policy.Caller{Profile: policy.Agent}); !offered.Offers(request.Tool) {
		return tool.Failure(fault.New(fault.NotFound, "unknown_tool", "There is no tool called %.64q.", request.Tool).WithHint("Have the host refresh its tools."))
	}
	// A map matches names as dispatch does, and a struct would ignore their case.
	var arguments map[string]json.RawMessage
	var isolation task.Isolation
	if json.Unmarshal(request.Arguments, &arguments) == nil && json.Unmarshal(arguments["isolation"], &isolation) == nil && isolation == task.InPlace {
		return tool.Failure(fault.New(fault.PolicyDenied, "in_place_unavailable", "The host's lease would not hold this server's file tools, so no task runs in place.").
			WithHint("Leave isolation out, and merge the task when it is done."))
	}
	return t.machine.Call(ctx, request)
}
