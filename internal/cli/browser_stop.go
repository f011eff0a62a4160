package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"gangway/internal/app"
)

func browserStopCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Close managed browsers, saving their logins, and let go of any other", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withApp(cmd, func(a *app.App) error {
				stopped, err := a.Browser.Stop(cmd.Context())
				switch {
				case err != nil:
					return err
				case flags.json:
					return printJSON(cmd.OutOrStdout(), map[string]bool{"stopped": stopped})
				}
				_, err = fmt.Fprintln(cmd.OutOrStdout(), cmp.Or(when(stopped, "Stopped."), "No browser was in use."))
				return err
			})
		},
	}
}
