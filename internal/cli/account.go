package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/identity"
	"gangway/internal/policy"
)

func accountCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "account", Short: "Manage who may connect from elsewhere"}
	cmd.AddCommand(accountAddCommand(flags), accountListCommand(flags), accountClientsCommand(flags), revokeClientCommand(flags))
	cmd.AddCommand(accountChangeCommands(flags)...)
	return cmd
}

// shownAccount is an account as --json prints it.
type shownAccount struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	Enabled   bool      `json:"enabled"`
	CreatedAt time.Time `json:"created_at"`
	// Password is one that was just made up.
	Password string `json:"password,omitempty"`
}

func showAccount(a identity.Account) shownAccount {
	return shownAccount{ID: a.ID, Name: a.Name, Role: a.Profile.Role(), Enabled: !a.Disabled, CreatedAt: a.CreatedAt}
}

func (s *shared) printAccount(cmd *cobra.Command, done string, account identity.Account, madePassword string) error {
	shown := showAccount(account)
	if shown.Password = madePassword; s.json {
		return printJSON(cmd.OutOrStdout(), shown)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s %s (%s).\n%s", done, shown.Name, shown.Role, when(madePassword != "", "Password, shown once: "+madePassword+"\n"))
	return err
}

func accountListCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the accounts", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				accounts, err := d.Accounts(d.ctx)
				if err != nil {
					return err
				}
				return cmp.Or(flags.printAccounts(cmd, accounts), d.stopRevokedWork())
			})
		},
	}
}

func (s *shared) printAccounts(cmd *cobra.Command, accounts []identity.Account) error {
	shown := make([]shownAccount, len(accounts))
	for i, account := range accounts {
		shown[i] = showAccount(account)
	}
	if s.json {
		return printJSON(cmd.OutOrStdout(), map[string][]shownAccount{"accounts": shown})
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tSTATE\tID")
	for _, a := range shown {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", a.Name, a.Role, cmp.Or(when(a.Enabled, "enabled"), "disabled"), a.ID)
	}
	return table.Flush()
}

func accountAddCommand(flags *shared) *cobra.Command {
	var role string
	var source passwordSource
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Add an account", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			profile, err := policy.ParseRole(role)
			if err != nil {
				return err
			}
			password, err := source.read(cmd)
			if err != nil {
				return err
			}
			return flags.withDirectory(cmd, func(d directory) error {
				account, err := d.Add(d.ctx, args[0], profile, password)
				if err != nil {
					return err
				}
				return flags.printAccount(cmd, "Added", account, when(!source.stdin, password))
			})
		},
	}
	cmd.Flags().StringVar(&role, "role", policy.Review.Role(), "reviewer, editor, operator or owner")
	source.register(cmd)
	return cmd
}
