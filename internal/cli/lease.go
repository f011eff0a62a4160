package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/lease"
	"gangway/internal/workspace"
)

func leaseCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "lease", Short: "See what keeps a workspace busy, or lift the guard that a crash left"}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Short: "List the leases that stop writes", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withApp(cmd, func(a *app.App) error { return flags.listLeases(cmd, a) })
		},
	}, &cobra.Command{
		Use: "clear TASK_ID", Short: "Lift a guard, once you have made sure that the task's agent has stopped", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.withApp(cmd, func(a *app.App) error {
				if err := a.Leases.Clear(cmd.Context(), args[0]); err != nil {
					return err
				}
				return flags.listLeases(cmd, a)
			})
		},
	})
	return cmd
}

func (s *shared) listLeases(cmd *cobra.Command, a *app.App) error {
	leases, err := a.Leases.List(cmd.Context())
	switch {
	case err != nil:
		return err
	case s.json:
		return printJSON(cmd.OutOrStdout(), struct {
			Leases []lease.Standing `json:"leases"`
		}{leases})
	case len(leases) == 0:
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "No lease stops any write.")
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOLDER\tSINCE\tFOLDER\tSTATE")
	for _, l := range leases {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", l.Holder, l.Since.Format(time.DateTime), workspace.QuoteName(l.Path), cmp.Or(l.Doubt, "running"))
	}
	return table.Flush()
}
