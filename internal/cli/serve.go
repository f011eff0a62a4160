package cli

import (
	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/identity"
	"gangway/internal/mcpserver"
)

func serveCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Serve MCP over HTTP, behind OAuth", Args: cobra.NoArgs}
	front := addFrontFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.withWorkspace(cmd, func(a *app.App) error {
			if err := a.SettleRevocations(cmd.Context()); err != nil {
				a.Log.Warn("the work of a revoked account was not stopped", "error", err)
			}
			a.Jobs.KeepSpare()
			return front.serve(cmd, a, identity.NewDirectory(a.Ledger.Identity()), mcpserver.Local(a.Dispatcher), nil)
		})
	}
	return cmd
}
