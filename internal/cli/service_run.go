package cli

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/daemon"
	"gangway/internal/fault"
	"gangway/internal/hostconfig"
	"gangway/internal/platform/service"
)

const serviceLogName = "gangway.log"

// runningService is set in a process that a service manager started.
type runningService struct {
	*daemon.Definition
	folder  daemon.Installed
	binary  string
	LogFile string
	release func()
}

// serviceRunCommand is what the manager's entry starts.
func serviceRunCommand() *cobra.Command {
	return &cobra.Command{
		Use: "run FOLDER", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service.LeaveConsole()
			s := &runningService{folder: daemon.Installed(args[0])}
			s.LogFile = s.folder.Path(serviceLogName)
			if err := s.occupy(cmd.Context()); err != nil {
				return err
			}
			defer func() { s.release() }()
			var last daemon.Report
			err := s.run(cmd.Context())
			if err != nil {
				last.Problem = coded(cmd, err)
			}
			s.tell(last)
			return err
		},
	}
}

func (s *runningService) occupy(ctx context.Context) error {
	release, err := s.folder.Occupy(ctx)
	if err == nil {
		s.release = release
		s.tell(daemon.Report{Live: true})
	}
	return err
}

func (s *runningService) run(ctx context.Context) (err error) {
	// Only systemd keeps stderr.
	if crashes, err := os.OpenFile(s.folder.Path(daemon.CrashLogName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer crashes.Close()
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{}) // The server runs without.
	}
	if s.Definition, err = s.folder.Definition(); err != nil {
		return err
	} else if s.Definition == nil {
		return daemon.NotInstalled()
	}
	if s.binary, err = hostconfig.OwnPath(); err != nil {
		return err
	}
	// The manager's variables must not choose another configuration than the one that was checked.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); isSetting(name) {
			_ = os.Unsetenv(name) // It came from the environment.
		}
	}
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // So did this.
	}
	if err := os.Chdir(s.Dir); err != nil {
		return fault.FromOS(err, s.Dir).WithHint("The service was installed from that folder. Put it back, or install again.")
	}
	root := newRoot(&shared{service: s})
	root.SetArgs(s.Args)
	return root.ExecuteContext(ctx)
}

// tell does nothing outside a service.
func (s *runningService) tell(report daemon.Report) {
	if s == nil {
		return
	}
	report.LogFile = s.LogFile
	if err := s.folder.Tell(report); err != nil {
		fmt.Fprintln(os.Stderr, "gangway: the service's status was not saved:", err)
	}
}
