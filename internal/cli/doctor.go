package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/health"
	"gangway/internal/worker"
)

func doctorCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, with a remedy for each failure",
		Long:  "Try out files, git, processes, the configuration and the ledger, and look at the hosts.\nExit 1 if a check fails. A warning is about something optional.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := examine(cmd, flags.Flags)
			if err != nil {
				return err
			}
			if flags.json {
				err = printJSON(cmd.OutOrStdout(), report)
			} else {
				printReport(cmd.OutOrStdout(), report)
			}
			if err == nil && !report.OK {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().String("public-url", "", "also check this `URL` as a connector would (default: that of the running server)")
	return cmd
}

// examine goes on with the defaults when the configuration is broken.
func examine(cmd *cobra.Command, flags config.Flags) (health.Report, error) {
	settings, broken := config.Load(flags)
	if broken != nil {
		flags.Config = os.DevNull
		if settings = withDefaults(flags); settings == nil {
			return health.NewReport(health.BrokenConfig(broken)), nil
		}
	}
	a, err := app.New(settings, cmd.ErrOrStderr())
	if err != nil && fault.From(err).Details.Reason == worker.ReasonInvalid {
		// The probe of the workers reads the file again, and reports it.
		profiles := settings.WorkerProfiles
		settings.WorkerProfiles = ""
		a, err = app.New(settings, cmd.ErrOrStderr())
		settings.WorkerProfiles = profiles
	}
	if err != nil {
		return health.Report{}, err
	}
	defer a.Close()
	machine := a.Health()
	machine.ConfigError = broken
	checks := machine.Doctor(cmd.Context()).Checks
	checks = append(checks, checkURL(cmd, a)...)
	checks = append(checks, linkChecks(settings.StateDir)...)
	return health.NewReport(checks...), cmd.Context().Err()
}

// withDefaults is nil if the flags are at fault too. Its workspaces are read-only,
// and its history is kept for ever, because the broken file may have said so.
func withDefaults(flags config.Flags) *config.Settings {
	settings, err := config.Load(flags)
	if err != nil {
		return nil
	}
	for i := range settings.Workspaces {
		settings.Workspaces[i].ReadOnly = true
	}
	settings.Telemetry.RetentionDays = 0
	return settings
}

func printReport(out io.Writer, report health.Report) {
	width, counts := 0, map[health.Status]int{}
	for _, check := range report.Checks {
		width = max(width, len(check.Name))
		counts[check.Status]++
	}
	for _, check := range report.Checks {
		fmt.Fprintf(out, "%-4s  %-*s  %s\n", check.Status, width, check.Name, check.Detail)
		if check.Local != "" {
			fmt.Fprintf(out, "%*s%s\n", width+8, "", check.Local)
		}
		if check.Remedy != "" {
			fmt.Fprintf(out, "%*sRemedy: %s\n", width+8, "", check.Remedy)
		}
	}
	fmt.Fprintf(out, "\n%d ok, %d warned, %d failed\n", counts[health.OK], counts[health.Warn], counts[health.Fail])
}
