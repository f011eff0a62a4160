// Package service has the system start a program for its user: as a systemd
// unit, a launchd agent or a Windows logon task.
package service

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/proc"
)

// marker tells our files from those that a person wrote.
const marker = "Written by gangway service install"

// Service is one entry of the system's service manager.
type Service struct {
	// Manager is systemd, launchd or schtasks.
	Manager string
	Name    string
	// File is where the manager reads the entry.
	File string

	dialect dialect
}

// dialect is what differs between managers.
type dialect interface {
	render(argv []string) (string, error)
	register(context.Context) error
	start(context.Context) error
	stop(context.Context) error
	unregister(context.Context) error
}

// New names a service. dir is a private folder, for a manager that has none of
// its own. system asks for the machine's systemd in place of the user's.
func New(name, dir string, system bool) (*Service, error) {
	switch {
	case runtime.GOOS == "linux":
		return newSystemd(name, system)
	case system:
		return nil, fault.New(fault.InvalidRequest, "system_service", "--system is for systemd alone.").WithHint("Leave it out, to run Gangway whenever you are logged in.")
	case runtime.GOOS == "darwin":
		return newLaunchd(name)
	default:
		return newLogonTask(name, dir)
	}
}

// Render is the entry that would run argv.
func (s *Service) Render(argv []string) (string, error) {
	for _, word := range argv {
		if !utf8.ValidString(word) || strings.ContainsFunc(word, unicode.IsControl) {
			return "", unwritable(word, "a control character, or is not UTF-8")
		}
	}
	return s.dialect.render(argv)
}

func unwritable(word, what string) error {
	return fault.New(fault.InvalidRequest, "unsafe_value", "%q holds %s, so it cannot be given to the service manager.", word, what).
		WithHint("Rename it, or name a link to it.")
}

// Installed reports whether the entry exists, and fails if it is somebody else's.
func (s *Service) Installed() (bool, error) {
	content, err := os.ReadFile(s.File)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fault.FromOS(err, s.File)
	case !bytes.Contains(content, []byte(marker)):
		return false, fault.New(fault.Conflict, "foreign_service", "%s was not written by Gangway.", s.File).
			WithHint("Move it away, or choose another name with --env.")
	}
	return true, nil
}

// Install saves what Render returned, to be started at each login or boot.
func (s *Service) Install(ctx context.Context, entry string) error {
	existed, err := s.Installed()
	if err != nil {
		return err
	}
	if err = os.MkdirAll(filepath.Dir(s.File), 0o755); err == nil {
		err = atomicfile.WritePrivate(s.File, []byte(entry))
	}
	if err != nil {
		return fault.FromOS(err, s.File)
	}
	if err = s.dialect.register(ctx); err != nil && !existed {
		_ = os.Remove(s.File) // The manager's refusal is what matters.
	}
	return err
}

// Caveat says what the user has yet to do for the service to last, if anything.
func (s *Service) Caveat() string {
	if manager, isSystemd := s.dialect.(systemd); isSystemd {
		return manager.caveat("/var/lib/systemd/linger")
	}
	return ""
}

// Start does not wait for the program to be ready.
func (s *Service) Start(ctx context.Context) error { return s.dialect.start(ctx) }

// Stop ends the program but not what it has detached. It may be stopped already.
func (s *Service) Stop(ctx context.Context) error { return s.dialect.stop(ctx) }

// Uninstall removes a service that is stopped.
func (s *Service) Uninstall(ctx context.Context) error {
	if err := s.dialect.unregister(ctx); err != nil {
		return err
	}
	if err := os.Remove(s.File); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.FromOS(err, s.File)
	}
	return nil
}

// control runs a manager's own program.
func control(ctx context.Context, hint, program string, args ...string) error {
	path, err := proc.Find(program, "", os.Environ())
	if err != nil {
		return fault.New(fault.Unavailable, "no_service_manager", "%s was not found.", program).
			WithHint("Have this machine's own supervisor run the command, with --log-file.").WithRetry(false)
	}
	var said bytes.Buffer
	code, err := proc.Run(ctx, proc.Command{Path: path, Args: args, Env: os.Environ(), Stdout: &said, Stderr: &said})
	if err != nil || code != 0 {
		return fault.New(fault.Unavailable, "service_manager", "`%s %s` failed: %.500s", program, strings.Join(args, " "), bytes.TrimSpace(said.Bytes())).
			WithHint("%s", hint).WithRetry(false).WithCause(err)
	}
	return nil
}
