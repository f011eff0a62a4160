package cli

import (
	"github.com/spf13/cobra"

	"gangway/internal/desktop"
)

// ringCommand is how a server starts the ring around the pointer. It loads no configuration.
func ringCommand() *cobra.Command {
	return &cobra.Command{
		Use:    desktop.RingCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return desktop.ServeRing(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
