package cli

import (
	"github.com/spf13/cobra"

	"gangway/internal/job"
	"gangway/internal/platform/proc"
	"gangway/internal/run"
)

// superviseCommand is how a server starts a job's supervisor. It loads no
// configuration: all that it may do is in the job's manifest.
func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    job.SupervisorCommand + " SPOOL",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return job.Supervise(cmd.Context(), args[0], proc.DetachedInput(), cmd.OutOrStdout(), map[string]job.WorkFunc{run.Kind: run.Work, run.MergeKind: run.MergeWork})
		},
	}
}
