package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/remote/gateway"
)

// accountChange is a command that ends an account's tokens and work.
type accountChange func(d directory, args []string) (identity.Account, error)

func accountChangeCommands(flags *shared) []*cobra.Command {
	var source passwordSource
	var made string
	command := func(use, short string, count int, done string, change accountChange) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Long: short + ".\nA change ends the account's tokens and stops its work.", Args: cobra.ExactArgs(count),
			RunE: func(cmd *cobra.Command, args []string) error {
				return flags.withDirectory(cmd, func(d directory) error {
					before, err := d.Named(d.ctx, args[0])
					if err != nil {
						return err
					}
					account, err := change(d, args)
					if err != nil {
						return err
					}
					// A new password is shown even if some work will not stop.
					stopping := d.stopRevokedWork()
					err = flags.printAccount(cmd, done, account, made)
					if !flags.json {
						fmt.Fprintln(cmd.OutOrStdout(), cmp.Or(when(account.Epoch == before.Epoch, "That was so already, and nothing changed."), "Its sign-ins and static tokens have ended."))
					}
					return cmp.Or(err, stopping)
				})
			},
		}
	}
	var rotate *cobra.Command
	rotate = command("rotate-password NAME", "Replace an account's password", 1, "Replaced the password of", func(d directory, args []string) (identity.Account, error) {
		password, err := source.read(rotate)
		if err != nil {
			return identity.Account{}, err
		}
		made = when(!source.stdin, password)
		return d.SetPassword(d.ctx, args[0], password)
	})
	source.register(rotate)
	return []*cobra.Command{
		command("role NAME ROLE", "Make an account a reviewer, editor, operator or owner", 2, "Set the role of", func(d directory, args []string) (identity.Account, error) {
			profile, err := policy.ParseRole(args[1])
			if err != nil {
				return identity.Account{}, err
			}
			return d.SetRole(d.ctx, args[0], profile)
		}),
		command("enable NAME", "Let a disabled account log in again", 1, "Enabled", func(d directory, args []string) (identity.Account, error) {
			return d.SetDisabled(d.ctx, args[0], false)
		}),
		command("disable NAME", "Lock an account out", 1, "Disabled", func(d directory, args []string) (identity.Account, error) {
			return d.SetDisabled(d.ctx, args[0], true)
		}),
		rotate,
		command("remove NAME", "Remove an account; its records stay, for owners", 1, "Removed", func(d directory, args []string) (identity.Account, error) {
			return d.Remove(d.ctx, args[0])
		}),
	}
}

// stopRevokedWork stops that on this machine. Gateways tell the connected ones.
func (d directory) stopRevokedWork() error {
	if d.bus != nil {
		return nil
	}
	if err := d.app.SettleRevocations(d.ctx); err != nil {
		return fault.New(fault.Unavailable, "work_not_stopped", "The tokens are revoked, but some work has not stopped.").
			WithHint("`gangway account list` tries again, and `gangway status` shows what runs.").WithCause(err)
	}
	return nil
}

func rotateSecretsCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "rotate-secrets", Short: "End every token and sign-in, stop all remote work, and replace the servers' keys", Args: cobra.NoArgs,
		Long: "End every token and sign-in, stop all remote work, and replace the servers' keys.\nPasswords and enrolled machines stay.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				rotated, err := d.RotateSecrets(d.ctx)
				if err := cmp.Or(err, gateway.NewRecords(d.Directory).RotateKey(d.ctx), d.stopRevokedWork()); err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), map[string]int{"accounts": len(rotated)})
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Ended the tokens and work of %d account(s). Clients must log in again.\n", len(rotated))
				return err
			})
		},
	}
}
