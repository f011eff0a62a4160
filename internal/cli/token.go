package cli

import (
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/identity"
	"gangway/internal/workspace"
)

func tokenCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Manage static bearer tokens, for scripts and clients without OAuth"}
	cmd.AddCommand(tokenCreateCommand(flags), tokenListCommand(flags), tokenRevokeCommand(flags))
	return cmd
}

// shownToken is a token as --json prints it.
type shownToken struct {
	ID        string    `json:"id"`
	Account   string    `json:"account"`
	Label     string    `json:"label,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Secret is known only as it is made.
	Secret string `json:"token,omitempty"`
}

func showToken(t identity.Token, secret string) shownToken {
	return shownToken{t.ID, identity.NameOf(t.Account), t.Label, t.CreatedAt, t.ExpiresAt, secret}
}

func tokenCreateCommand(flags *shared) *cobra.Command {
	var account, label string
	var life time.Duration
	cmd := &cobra.Command{
		Use: "create --account NAME", Short: "Print a new token, which cannot be shown again", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if life < 0 || len(label) > 200 {
				return errors.New("--expires-in cannot be negative, and --label takes at most 200 bytes")
			}
			return flags.withDirectory(cmd, func(d directory) error {
				secret, token, err := d.CreateToken(d.ctx, account, label, life)
				if err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), showToken(token, secret))
				}
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
				return err
			})
		},
	}
	cmd.Flags().StringVar(&account, "account", "", "the `NAME` of the account that it stands for")
	cmd.Flags().StringVar(&label, "label", "", "what it is for")
	cmd.Flags().DurationVar(&life, "expires-in", 0, "how long it works, such as 720h (default until revoked)")
	_ = cmd.MarkFlagRequired("account") // The flag exists.
	return cmd
}

func tokenListCommand(flags *shared) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "list", Short: "List the tokens that work", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				tokens, err := d.Tokens(d.ctx)
				if err == nil && name != "" {
					var account identity.Account
					account, err = d.Named(d.ctx, name)
					tokens = slices.DeleteFunc(tokens, func(t identity.Token) bool { return t.Account != account.ID })
				}
				if err != nil {
					return err
				}
				return flags.printTokens(cmd, tokens)
			})
		},
	}
	cmd.Flags().StringVar(&name, "account", "", "only those of the account with this `NAME`")
	return cmd
}

func (s *shared) printTokens(cmd *cobra.Command, tokens []identity.Token) error {
	shown := make([]shownToken, len(tokens))
	for i, token := range tokens {
		shown[i] = showToken(token, "")
	}
	if s.json {
		return printJSON(cmd.OutOrStdout(), map[string][]shownToken{"tokens": shown})
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tACCOUNT\tCREATED\tEXPIRES\tLABEL")
	for _, t := range shown {
		expires := "never"
		if !t.ExpiresAt.IsZero() {
			expires = t.ExpiresAt.Local().Format(time.DateTime)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", t.ID, t.Account, t.CreatedAt.Local().Format(time.DateTime), expires, workspace.QuoteName(t.Label))
	}
	return table.Flush()
}

func tokenRevokeCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End one token, by its id or by the token itself; the account's work goes on", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				token, err := d.RevokeToken(d.ctx, args[0])
				if err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), showToken(token, ""))
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s of %s.\n", token.ID, identity.NameOf(token.Account))
				return err
			})
		},
	}
}
