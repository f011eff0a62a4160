package daemon

import (
	"context"
	"time"

	"gangway/internal/clock"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/platform/service"
)

// servicePatience bounds the wait for a service to start or stop.
const servicePatience = 30 * time.Second

// Service is an environment's service, which may not exist yet.
type Service struct {
	entry  *service.Service
	folder Installed
	name   string
	// definition is nil if there is none, and damage says why if there should be.
	definition *Definition
	damage     error
	registered bool
}

// FindService asks the manager, and changes nothing.
func FindService(env string) (*Service, error) {
	name, dir, err := config.ServiceOf(env)
	if err != nil {
		return nil, err
	}
	s := &Service{name: name, folder: Installed(dir)}
	s.definition, s.damage = s.folder.Definition()
	return s, s.locate(s.definition != nil && s.definition.System)
}

func (s *Service) locate(system bool) (err error) {
	if s.entry, err = service.New(s.name, string(s.folder), system); err == nil {
		s.registered, err = s.entry.Installed()
	}
	return err
}

// NotInstalled is the refusal where there is no service.
func NotInstalled() error {
	return fault.New(fault.NotFound, "no_service", "No service is installed for this environment.").
		WithHint("Check --env, or run gangway service install serve, gateway or connect.")
}

// Exists also holds for what is left of a service whose entry has gone.
func (s *Service) Exists() bool { return s.registered || s.definition != nil }

// File is where the manager reads the entry.
func (s *Service) File() string { return s.entry.File }

// Address is where the service listens, if it runs.
func (s *Service) Address() string {
	if !s.folder.Running() {
		return ""
	}
	return s.folder.Report().Address
}

// Choose picks the machine's manager or the user's, for Render and Install.
func (s *Service) Choose(system bool) error {
	if s.registered && s.definition != nil && s.definition.System != system {
		return fault.New(fault.Conflict, "other_scope", "The service is installed as %s.", s.entry.File).WithHint("Uninstall it first.")
	}
	return s.locate(system)
}

// Render is the manager's entry, which has the binary run the service's folder.
func (s *Service) Render(binary string) (string, error) {
	return s.entry.Render([]string{binary, "service", "run", string(s.folder)})
}

// Install replaces and stops an earlier service, and does not start the new one.
func (s *Service) Install(ctx context.Context, definition Definition, entry string) error {
	// The folder comes first, as the manager's file may lie in it.
	if err := s.folder.Define(definition); err != nil {
		return err
	}
	if err := s.entry.Install(ctx, entry); err != nil {
		// Or the earlier service would come back from its next restart as this one.
		if s.registered && s.definition != nil {
			_ = s.folder.Define(*s.definition) // The manager's refusal is what matters.
		} else if !s.registered {
			_ = s.folder.Undefine() // So it is here.
		}
		return err
	}
	if s.registered {
		if err := s.Stop(ctx); err != nil {
			return err
		}
	}
	s.registered, s.definition, s.damage = true, &definition, nil
	return nil
}

// Start waits until the service is ready, or says why it is not.
func (s *Service) Start(ctx context.Context) error {
	if !s.registered {
		return NotInstalled()
	}
	if !s.folder.Running() {
		s.folder.ForgetReport()
	}
	if err := s.entry.Start(ctx); err != nil {
		// systemd fails the start of a program that ends at once, without its reason.
		if problem := s.folder.Report().Problem; problem != nil {
			return problem
		}
		return err
	}
	settled := awaitService(ctx, func() bool {
		report := s.folder.Report()
		return report.Ready || report.Problem != nil
	})
	if problem := s.folder.Report().Problem; problem != nil {
		return problem
	}
	// A machine may be waiting for its gateway.
	if !settled && !s.folder.Running() {
		return fault.New(fault.Timeout, "service_not_started", "The service did not start.").WithHint("Ask %s about %q.", s.entry.Manager, s.entry.Name)
	}
	return nil
}

// Stop waits until the service has gone.
func (s *Service) Stop(ctx context.Context) error {
	if !s.registered {
		return NotInstalled()
	}
	if err := s.entry.Stop(ctx); err != nil {
		return err
	}
	if !awaitService(ctx, func() bool { return !s.folder.Running() }) {
		return fault.New(fault.Timeout, "service_not_stopped", "The service is still running.").WithHint("Ask %s about %q.", s.entry.Manager, s.entry.Name)
	}
	s.folder.ForgetReport()
	return nil
}

// Uninstall leaves the logs.
func (s *Service) Uninstall(ctx context.Context) error {
	if s.registered {
		if err := s.Stop(ctx); err != nil {
			return err
		}
		if err := s.entry.Uninstall(ctx); err != nil {
			return err
		}
	}
	s.registered, s.definition, s.damage = false, nil, nil
	return s.folder.Undefine()
}

func awaitService(ctx context.Context, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, servicePatience)
	defer cancel()
	return clock.Until(ctx, 25*time.Millisecond, done) == nil
}

// ServiceStatus is what the manager and the service's own report say together.
type ServiceStatus struct {
	Name    string `json:"name"`
	Manager string `json:"manager"`
	// State is not_installed, stopped, starting, running or failed.
	State   string       `json:"state"`
	Command string       `json:"command,omitempty"`
	File    string       `json:"file,omitempty"`
	PID     int          `json:"pid,omitempty"`
	Since   time.Time    `json:"since,omitzero"`
	URL     string       `json:"url,omitempty"`
	LogFile string       `json:"log_file,omitempty"`
	Problem *fault.Error `json:"problem,omitempty"`
	Note    string       `json:"note,omitempty"`
}

// Status does not ask the manager again.
func (s *Service) Status() ServiceStatus {
	status := ServiceStatus{Name: s.entry.Name, Manager: s.entry.Manager, State: "not_installed"}
	if !s.registered {
		return status
	}
	running := s.folder.Running()
	report := s.folder.Report()
	status.State, status.File, status.LogFile = "stopped", s.entry.File, report.LogFile
	status.Note = s.entry.Caveat()
	if s.definition != nil {
		status.Command = s.definition.Args[0]
	} else if s.damage != nil {
		report.Problem = fault.From(s.damage)
	}
	switch {
	case report.Problem != nil:
		status.State, status.Since, status.Problem = "failed", report.Since, report.Problem
	case running && report.Ready:
		status.State, status.Since, status.PID, status.URL = "running", report.Since, report.PID, report.URL
	case running:
		status.State, status.Since, status.PID = "starting", report.Since, report.PID
	}
	return status
}
