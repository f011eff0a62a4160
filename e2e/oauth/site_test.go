//go:build hosts

// Package oauth_test signs in to the built binary as apps and browsers do.
package oauth_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const account, password = "ada", "correct horse é&="

// site is a running `gangway serve`.
type site struct {
	*harness.Machine
	front *harness.Front
	// address is where it listens, which differs from public behind a tunnel.
	address, public string
}

// newMachine has one account, and the given lines under [oauth].
func newMachine(t *testing.T, settings string) *harness.Machine {
	m := harness.NewMachine(t)
	m.Configure("[oauth]\n" + settings)
	(&site{Machine: m}).withPassword("account", "add", account, "--role", "editor", "--password-stdin")
	return m
}

func newSite(t *testing.T, settings string, flags ...string) *site {
	return start(newMachine(t, settings), flags...)
}

func start(m *harness.Machine, flags ...string) *site {
	front := m.Serve(flags...)
	return &site{Machine: m, front: front, address: "http://" + front.Listen, public: front.Origin}
}

func (s *site) kill() { harness.Check(s.T, s.front.Process.Process.Kill()) }

// twin is another process with the same state and public URL.
func (s *site) twin() *site { return start(s.Machine, "--public-url", s.public) }

func (s *site) run(args ...string) string { return s.feed("", args) }

func (s *site) withPassword(args ...string) { s.feed(password+"\n", args) }

func (s *site) feed(input string, args []string) string {
	s.T.Helper()
	cmd := s.Command(harness.Binary(s.T), args...)
	cmd.Stdin = strings.NewReader(input)
	output := s.Finish(cmd)
	if output.Exit != 0 {
		s.T.Fatalf("gangway %q: %s", args, output.Stderr)
	}
	return output.Stdout
}
