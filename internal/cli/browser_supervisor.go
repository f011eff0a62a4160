package cli

import (
	"github.com/spf13/cobra"

	"gangway/internal/browser"
	"gangway/internal/browser/supervisor"
)

// superviseBrowserCommand loads no configuration: each request brings its own.
func superviseBrowserCommand() *cobra.Command {
	return &cobra.Command{
		Use:    browser.SupervisorCommand + " STATE-DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return supervisor.Run(cmd.Context(), args[0], cmd.OutOrStdout())
		},
	}
}
