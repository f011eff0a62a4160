package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/proc"
	"gangway/internal/store"
)

const (
	// RestartVariable tells a new process which restart it completes.
	RestartVariable = "GANGWAY_RESTART"
	// RestartStateVariable is the state directory of that restart, for a process that cannot read its configuration.
	RestartStateVariable = "GANGWAY_RESTART_STATE"
	// CheckFlag has a command print a [Verdict] and serve nothing.
	CheckFlag = "check"
	// HeldFlag names an address that is taken now, but will be free.
	HeldFlag = "held"

	checkPatience = 30 * time.Second
)

// Verdict is what a binary answers to [CheckFlag]. Older and newer ones read it.
type Verdict struct {
	Version       string       `json:"version"`
	LedgerVersion int          `json:"ledger_version"`
	StateDir      string       `json:"state_dir"`
	Error         *fault.Error `json:"error,omitempty"`
}

// Restart checks what would be started, and then stops the server after delay.
// With dryRun it only checks.
func (s *Server) Restart(ctx context.Context, delay time.Duration, dryRun bool) (Restart, error) {
	life, address, err := s.reserve()
	if err != nil {
		return Restart{}, err
	}
	version, err := s.check(ctx, life, address)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checking = false
	r := &Restart{Status: Checked, FromVersion: s.version, ToVersion: version}
	if dryRun || ctx.Err() != nil {
		return *r, err
	}
	r.ID, r.Status, r.RequestedAt, r.Address = ident.New(idPrefix), Scheduled, time.Now().UTC(), address
	if err != nil {
		s.advance(r, Refused, err)
		return Restart{}, err
	}
	if err := s.records().write(r); err != nil {
		return Restart{}, fault.FromOS(err, "the restart's record")
	}
	s.log.Info("restart", "id", r.ID, "status", r.Status, "version", version)
	s.leaving = r
	time.AfterFunc(delay, life.Stop)
	return *r, nil
}

func (s *Server) reserve() (life *Life, address string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.life == nil:
		return nil, "", fault.New(fault.Unavailable, "not_restartable", "Only gangway serve and gangway connect can restart themselves. This process lives as long as the host or command that started it.").
			WithHint("Have the host reconnect to Gangway. Jobs go on meanwhile.").WithRetry(false)
	case s.checking || s.leaving != nil:
		return nil, "", fault.New(fault.Conflict, "restart_under_way", "A restart is under way.").WithHint("Follow it with get_restart_status.")
	}
	s.checking = true
	return s.life, s.address, nil
}

// check asks the binary that is on disk now about the configuration that is on disk now.
func (s *Server) check(ctx context.Context, life *Life, address string) (version string, err error) {
	limited, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	end := slices.Index(append(slices.Clip(life.Args), "--"), "--")
	args := slices.Concat(life.Args[:end], []string{"--json", "--" + CheckFlag, "--" + HeldFlag + "=" + address}, life.Args[end:])
	var printed, said bytes.Buffer
	code, err := proc.Run(limited, proc.Command{Path: life.Binary, Args: args, Env: life.Env, Stdout: &printed, Stderr: &said})
	var verdict Verdict
	switch unreadable := json.Unmarshal(printed.Bytes(), &verdict); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case verdict.Error != nil:
		return "", refusal("new_config", strings.ReplaceAll(verdict.Error.Message, s.settings.ConfigFile, "<config>"), verdict.Error.Hint)
	case err != nil || code != 0 || unreadable != nil || verdict.Version == "":
		s.log.Warn("the binary failed its check", "binary", life.Binary, "status", code, "error", err, "said", said.String()[:min(said.Len(), 2000)])
		return "", refusal("new_binary", "The program that is on disk now does not start as Gangway.", "Install a working one. The server's log has the details.")
	case verdict.LedgerVersion < store.Version():
		return "", refusal("new_binary", "The program that is on disk now is too old for this ledger.", "Install a newer one.")
	case verdict.StateDir != s.settings.StateDir:
		return "", refusal("new_config", "The state directory would change, and leave jobs and tokens behind.", "Put state_dir back, or stop and start the server by hand.")
	}
	return verdict.Version, nil
}

func refusal(reason, problem, hint string) error {
	return fault.New(fault.InvalidRequest, reason, "The server was not restarted, and runs as before. %s", problem).WithHint("%s", hint)
}

// End is for when the command has returned. ctx is the process's
// own. If a restart is due it calls become, which returns only if it fails.
// The server must then run again as it is, to complete the restart named in again.
func (s *Server) End(ctx context.Context, become func(id string) error) (again string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.leaving; r != nil && ctx.Err() != nil {
		s.advance(r, Failed, fault.New(fault.Cancelled, "stopped", "The server was stopped before it could restart.").WithHint("Start it."))
	} else if r != nil {
		s.advance(r, Starting, nil)
		err := become(r.ID)
		s.advance(r, Failed, fault.New(fault.ExecutionFailed, "new_binary", "The new program could not be started, so the old one serves again.").
			WithHint("Install a working one, and restart again.").WithCause(err))
		return r.ID
	}
	return ""
}

// advance records a step of a restart that goes ahead regardless.
func (s *Server) advance(r *Restart, status Status, problem error) {
	if r.Status = status; problem != nil {
		r.Problem = fault.From(problem)
		s.log.Warn("restart", "id", r.ID, "status", status, "problem", r.Problem.Message, "cause", r.Problem.Unwrap())
	} else {
		s.log.Info("restart", "id", r.ID, "status", status)
	}
	if err := s.records().write(r); err != nil {
		s.log.Warn("the restart's record was not saved", "error", err)
	}
}
