package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gangway/internal/identity"
	"gangway/internal/policy"
)

func accountCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "account", Short: "Manage who may connect from elsewhere"}
	cmd.AddCommand(accountAddCommand(flags))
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
				shown := showAccount(account)
				if shown.Password = when(!source.stdin, password); flags.json {
					return printJSON(cmd.OutOrStdout(), shown)
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Added %s as %s.\n%s", shown.Name, shown.Role, when(!source.stdin, "Password, shown once: "+password+"\n"))
				return err
			})
		},
	}
	cmd.Flags().StringVar(&role, "role", policy.Review.Role(), "reviewer, editor, operator or owner")
	source.register(cmd)
	return cmd
}

// passwordSource keeps passwords off the command line, which other users can read.
type passwordSource struct{ stdin bool }

func (p *passwordSource) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.stdin, "password-stdin", false, "read the password from stdin; otherwise one is made and shown once")
}

func (p *passwordSource) read(cmd *cobra.Command) (string, error) {
	if !p.stdin {
		return identity.NewPassword(), nil
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)), 2*identity.MaxPasswordBytes))
	return strings.TrimRight(string(text), "\r\n"), err
}
