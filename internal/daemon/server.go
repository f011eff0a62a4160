// Package daemon is the life of a server that nobody watches: its restarts, its
// log, the record of its service, and the sleep that it holds off.
package daemon

import (
	"log/slog"
	"net"
	"sync"

	"gangway/internal/config"
)

// Server is this process as serve, gateway or connect. Under any other command it only reads records.
type Server struct {
	settings *config.Settings
	version  string
	log      *slog.Logger

	mu   sync.Mutex
	life *Life
	// address is what the server has bound, if anything.
	address string
	ready   bool
	// arriving is the restart that began this process, and leaving the one that will end it.
	arriving, leaving *Restart
	checking          bool
}

// Life is what a server needs to be started again.
type Life struct {
	// Binary, Args and Env would start it.
	Binary    string
	Args, Env []string
	// RestartID is set if a restart did.
	RestartID string
	// Stop lets the calls under way end, and the command return.
	Stop func()
	// Ready hears that calls are being taken.
	Ready func(url, address string)
}

// New does no work.
func New(settings *config.Settings, version string, log *slog.Logger) *Server {
	return &Server{settings: settings, version: version, log: log}
}

// Begin makes the process one that can be restarted.
func (s *Server) Begin(life Life) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.life = &life
	if life.RestartID != "" {
		s.arriving, _ = s.records().read(life.RestartID) // Without it, this is a start like any other.
	}
}

// Restarted reports whether an earlier process handed over to this one.
func (s *Server) Restarted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.arriving != nil
}

// Address keeps the port that "any port" came to before a restart, as tokens are bound to it.
func (s *Server) Address(wanted string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	host, port, _ := net.SplitHostPort(wanted) // The listener says what is wrong with it.
	if port == "0" && s.arriving != nil {
		if _, before, err := net.SplitHostPort(s.arriving.Address); err == nil {
			return net.JoinHostPort(host, before)
		}
	}
	return wanted
}

// Ready says that calls reach the server. address is empty if it listens on nothing.
func (s *Server) Ready(url, address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life == nil || s.ready {
		return
	}
	s.ready, s.address = true, address
	if r := s.arriving; r != nil && r.Status == Starting {
		r.ToVersion = s.version
		s.advance(r, Ready, nil)
	}
	s.life.Ready(url, address)
}
