package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/charset"
	"gangway/internal/config"
	"gangway/internal/daemon"
	"gangway/internal/fault"
	"gangway/internal/platform/service"
)

// servicePatience bounds the wait for a service to start or stop.
const servicePatience = 30 * time.Second

func serviceCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "service", Short: "Have the system run serve, gateway or connect"}
	action := func(name, short string, act func(*installedService, context.Context) error) *cobra.Command {
		return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := findService(flags.Env)
			if err == nil {
				err = act(s, cmd.Context())
			}
			if err != nil {
				return err
			}
			return s.status().print(cmd, flags.json)
		}}
	}
	cmd.AddCommand(
		serviceInstallCommand(flags),
		action("start", "Start the service, and wait until it is ready", (*installedService).start),
		action("stop", "Stop the service until the next login or boot; jobs go on", (*installedService).stop),
		action("status", "Show whether the service runs, or why not", func(*installedService, context.Context) error { return nil }),
		action("uninstall", "Stop and remove the service; state and logs stay", (*installedService).uninstall),
		serviceRunCommand(),
	)
	return cmd
}

// installedService is an environment's service, which may not exist yet.
type installedService struct {
	entry  *service.Service
	folder daemon.Installed
	name   string
	// definition is nil if there is none, and damage says why if there should be.
	definition *daemon.Definition
	damage     error
	registered bool
}

func findService(env string) (*installedService, error) {
	name, dir, err := config.ServiceOf(env)
	if err != nil {
		return nil, err
	}
	s := &installedService{name: name, folder: daemon.Installed(dir)}
	s.definition, s.damage = s.folder.Definition()
	return s, s.locate(s.definition != nil && s.definition.System)
}

func (s *installedService) locate(system bool) (err error) {
	if s.entry, err = service.New(s.name, string(s.folder), system); err == nil {
		s.registered, err = s.entry.Installed()
	}
	return err
}

func notInstalled() error {
	return fault.New(fault.NotFound, "no_service", "No service is installed for this environment.").
		WithHint("Check --env, or run gangway service install serve, gateway or connect.")
}

func (s *installedService) start(ctx context.Context) error {
	if !s.registered {
		return notInstalled()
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

func (s *installedService) stop(ctx context.Context) error {
	if !s.registered {
		return notInstalled()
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

func (s *installedService) uninstall(ctx context.Context) error {
	if s.registered {
		if err := s.stop(ctx); err != nil {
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
	for !done() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(25 * time.Millisecond):
		}
	}
	return true
}

type serviceStatus struct {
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
	// Account and Password are those of a first owner that install made.
	Account  string `json:"account,omitempty"`
	Password string `json:"password,omitempty"`
}

func (s *installedService) status() serviceStatus {
	status := serviceStatus{Name: s.entry.Name, Manager: s.entry.Manager, State: "not_installed"}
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

func (s serviceStatus) print(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), s)
	}
	text := fmt.Sprintf("%s (%s): %s", s.Name, s.Manager, s.State)
	if !s.Since.IsZero() {
		text += " since " + s.Since.Local().Format(time.DateTime)
	}
	rows := [][2]string{{"Command", s.Command}, {"URL", s.URL}, {"Log", s.LogFile}, {"Entry", s.File}, {"Note", s.Note}}
	if s.Problem != nil {
		rows = append(rows, [2]string{"Problem", s.Problem.Message + " " + s.Problem.Hint})
	}
	if s.Password != "" {
		rows = append(rows, [2]string{"Account", s.Account + ", whose password is shown only this once"}, [2]string{"Password", s.Password})
	} else if s.Account != "" {
		rows = append(rows, [2]string{"Account", s.Account + ". " + passwordAdvice(cmd, s.Account)})
	}
	for _, row := range rows {
		if row[1] != "" {
			text += "\n" + row[0] + ": " + charset.Visible(row[1])
		}
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}
