package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/remote/gateway"
)

func machineCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "machine", Short: "Manage the machines of a gateway, and who reaches them"}
	cmd.AddCommand(machineAddCommand(flags), machineListCommand(flags), machineRemoveCommand(flags),
		machineGrantCommand(flags, "grant", "Let an account reach a machine; owners reach all", true),
		machineGrantCommand(flags, "revoke", "Take a grant away, and stop that account's work on the machine", false))
	return cmd
}

// shownMachine is a machine as --json prints it.
type shownMachine struct {
	ID      string         `json:"id"`
	Name    string         `json:"name"`
	State   string         `json:"state"`
	SeenAt  time.Time      `json:"seen_at,omitzero"`
	OS      string         `json:"os,omitempty"`
	Version string         `json:"version,omitempty"`
	Profile policy.Profile `json:"profile,omitempty"`
	Grants  []string       `json:"grants"`
	JoinBy  time.Time      `json:"join_by,omitzero"`
}

func machineAddCommand(flags *shared) *cobra.Command {
	var life time.Duration
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Print a token with which one machine can join, once", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if life <= 0 {
				return errors.New("--expires-in must be positive, such as 15m")
			}
			return flags.withDirectory(cmd, func(d directory) error {
				m, token, err := gateway.NewRecords(d.Directory).Add(d.ctx, args[0], life)
				if err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), map[string]any{"id": m.ID, "name": m.Name, "token": token, "join_by": m.JoinBy})
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Save this token in a file on %s, and before %s run there: gangway connect URL --token-file FILE\n",
					m.Name, time.Now().Add(life).Format(time.DateTime+" MST"))
				_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
				return err
			})
		},
	}
	cmd.Flags().DurationVar(&life, "expires-in", time.Hour, "how long the token works")
	return cmd
}

func machineListCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the machines", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				shown, err := showMachines(d)
				if err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), map[string][]shownMachine{"machines": shown})
				}
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "NAME\tSTATE\tSEEN\tOS\tVERSION\tPROFILE\tGRANTS")
				for _, m := range shown {
					seen := when(!m.SeenAt.IsZero(), m.SeenAt.Local().Format(time.DateTime))
					fmt.Fprintln(table, strings.Join([]string{m.Name, m.State, seen, m.OS, m.Version, string(m.Profile), strings.Join(m.Grants, ",")}, "\t"))
				}
				return table.Flush()
			})
		},
	}
}

func showMachines(d directory) ([]shownMachine, error) {
	records := gateway.NewRecords(d.Directory)
	machines, err := records.List(d.ctx)
	if err != nil {
		return nil, err
	}
	states, err := records.States(d.ctx, machines)
	if err != nil {
		return nil, err
	}
	accounts, err := d.Accounts(d.ctx)
	names := map[string]string{}
	for _, account := range accounts {
		names[account.ID] = account.Name
	}
	shown := make([]shownMachine, len(machines))
	for i, m := range machines {
		shown[i] = shownMachine{m.ID, m.Name, states[i], m.SeenAt, m.Hello.OS, m.Hello.Version, m.Hello.Profile, []string{}, m.JoinBy}
		for _, id := range m.Grants {
			if names[id] != "" {
				shown[i].Grants = append(shown[i].Grants, names[id])
			}
		}
		slices.Sort(shown[i].Grants)
	}
	return shown, err
}

func machineRemoveCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Forget a machine, and cut its link", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				m, err := gateway.NewRecords(d.Directory).Remove(d.ctx, args[0])
				if err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), map[string]string{"id": m.ID, "name": m.Name})
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Removed %s.\n", m.Name)
				return err
			})
		},
	}
}

func machineGrantCommand(flags *shared, verb, short string, granted bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " MACHINE ACCOUNT", Short: short, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.withDirectory(cmd, func(d directory) error {
				account, err := d.Named(d.ctx, args[1])
				if err != nil {
					return err
				}
				m, changed, err := gateway.NewRecords(d.Directory).SetGrant(d.ctx, args[0], account, granted)
				if err != nil {
					return err
				}
				if flags.json {
					reaches := granted || account.Profile == policy.Full
					return printJSON(cmd.OutOrStdout(), map[string]any{"machine": m.Name, "account": account.Name, "granted": granted, "changed": changed, "reaches": reaches})
				}
				_, err = fmt.Fprintln(cmd.OutOrStdout(), grantOutcome(m.Name, account, granted, changed))
				return err
			})
		},
	}
}

func grantOutcome(machine string, account identity.Account, granted, changed bool) string {
	switch {
	case account.Profile == policy.Full:
		return fmt.Sprintf("%s is an owner, and reaches %s with or without a grant.", account.Name, machine)
	case granted:
		return fmt.Sprintf("%s reaches %s, as %s.", account.Name, machine, account.Profile.Role())
	case changed:
		return fmt.Sprintf("%s no longer reaches %s. Its work there stops as soon as the machine hears of it.", account.Name, machine)
	}
	return fmt.Sprintf("%s had no grant for %s.", account.Name, machine)
}
