package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/worker"
)

func profilesCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use:   "profiles",
		Short: "List the worker profiles, and whether each can run",
		Long:  "Check the worker profiles and list them, the default marked with *. No model is started.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withApp(cmd, func(a *app.App) error {
				listing := a.Workers.List(cmd.Context())
				if flags.json {
					return printJSON(cmd.OutOrStdout(), listing)
				}
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "PROFILE\tADAPTER\tVERSION\tMODEL\tABILITIES\tPROGRAM")
				for _, p := range listing.Profiles {
					fmt.Fprintln(table, profileRow(p))
				}
				return table.Flush()
			})
		},
	}
}

func profileRow(p worker.Summary) string {
	if p.Default {
		p.ID += " *"
	}
	if p.ReadOnly {
		p.Abilities = append([]string{"read-only"}, p.Abilities...)
	}
	return strings.Join([]string{
		p.ID, p.Adapter, cmp.Or(p.Version, "-"), cmp.Or(p.Model, "-"), cmp.Or(strings.Join(p.Abilities, ","), "-"), cmp.Or(p.Problem, p.Program),
	}, "\t")
}
