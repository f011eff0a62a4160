package cli

import (
	"fmt"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/identity"
	"gangway/internal/remote/oauth"
	"gangway/internal/workspace"
)

func accountClientsCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "clients [NAME]", Short: "List the apps that are signed in", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				clients, err := oauth.Connections(d.ctx, d.Directory)
				if err == nil && len(args) > 0 {
					var account identity.Account
					account, err = d.Named(d.ctx, args[0])
					clients = slices.DeleteFunc(clients, func(c oauth.Connection) bool { return c.AccountID != account.ID })
				}
				if err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), map[string][]oauth.Connection{"clients": clients})
				}
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "ACCOUNT\tCLIENT\tNAME\tLAST USED\tREDIRECT")
				for _, c := range clients {
					fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", identity.NameOf(c.AccountID), workspace.QuoteName(c.ClientID),
						workspace.QuoteName(c.ClientName), c.LastUsed.Local().Format(time.DateTime), workspace.QuoteName(c.Redirect))
				}
				return table.Flush()
			})
		},
	}
}

func revokeClientCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "revoke-client CLIENT", Short: "Sign an app out of every account; their work goes on", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				if err := oauth.RevokeClient(d.ctx, d.Directory, args[0]); err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), map[string]string{"revoked": args[0]})
				}
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s.\n", workspace.QuoteName(args[0]))
				return err
			})
		},
	}
}
