package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/secret"
	"gangway/internal/workspace"
)

func resourceCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resource",
		Short: "Keep secrets that jobs take by name",
		// Not cobra.NoArgs, whose error repeats the argument, which may be a value.
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return fault.New(fault.InvalidRequest, "usage", "gangway resource has no such command.").WithHint("See gangway resource --help.")
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(flags.addResource(), flags.generateKey(), flags.listResources(), flags.checkResources(),
		flags.pinResource(), flags.grantResource(), flags.removeResource())
	return cmd
}

// grantFlags say who may use a resource.
type grantFlags struct {
	profile string
	folders []string
}

func (g *grantFlags) declare(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&g.profile, "grant", string(policy.Full), "the weakest `PROFILE` that may use it: agent or full")
	return g.declareFolders(cmd)
}

func (g *grantFlags) declareFolders(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringArrayVar(&g.folders, "in", nil, "only for workspaces at or below this `DIR`; repeatable")
	return cmd
}

func (g *grantFlags) grant(flags *shared) (secret.Grant, error) {
	// Elsewhere these two narrow a command, so here they would pass for a limit that is not set.
	if flags.Profile != "" || len(flags.Workspaces) > 0 {
		return secret.Grant{}, fault.New(fault.InvalidRequest, "usage", "--profile and --workspace do not say who may use a resource.").
			WithHint("Use --grant and --in.")
	}
	grant := secret.Grant{Profile: policy.Profile(g.profile)}
	for _, folder := range g.folders {
		abs, err := filepath.Abs(folder)
		if info, statErr := os.Stat(folder); err != nil || statErr != nil || !info.IsDir() {
			return grant, fault.New(fault.InvalidRequest, "invalid_grant", "--in %q is not a folder.", folder).WithHint("Name a workspace, or a folder above some.")
		}
		grant.Folders = append(grant.Folders, workspace.RealPath(abs))
	}
	return grant, nil
}

// changeResource makes a change, and shows the resource as it then stands.
func (s *shared) changeResource(cmd *cobra.Command, name string, change func(secret.Store) error) error {
	return s.withApp(cmd, func(a *app.App) error {
		if err := change(a.Resources); err != nil {
			return err
		}
		resources, err := a.Resources.List(name)
		if err != nil {
			return err
		}
		if s.json {
			return printJSON(cmd.OutOrStdout(), resources[0])
		}
		return printResources(cmd.OutOrStdout(), resources)
	})
}

func (s *shared) addResource() *cobra.Command {
	var who grantFlags
	var addition secret.Addition
	cmd := &cobra.Command{
		Use:   "add NAME [FILE]",
		Short: "Register a private file, or keep a value from standard input",
		Long: "With FILE, pin that file where it is, and hide it from tools and sandboxed commands.\n" +
			"With none, or -, keep a copy of standard input; a terminal is asked for one line.",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			addition.Name = args[0]
			if addition.Grant, err = who.grant(s); err != nil {
				return err
			}
			if len(args) == 2 && args[1] != "-" {
				addition.File, err = filepath.Abs(args[1])
			} else {
				addition.Input, err = valueInput(cmd)
			}
			if err != nil {
				return err
			}
			return s.changeResource(cmd, args[0], func(store secret.Store) error { return store.Add(cmd.Context(), addition) })
		},
	}
	cmd.Flags().BoolVar(&addition.Binary, "binary", false, "keep the exact bytes, instead of UTF-8 text with LF")
	cmd.Flags().BoolVar(&addition.Replace, "replace", false, "replace the resource of that name, and its grant")
	return who.declare(cmd)
}

// valueInput keeps a typed value off the screen.
func valueInput(cmd *cobra.Command) (io.Reader, error) {
	if !isTerminal(os.Stdin) {
		return os.Stdin, nil
	}
	typed, err := askHidden(cmd.ErrOrStderr(), "Value (one line, not shown): ")
	if errors.Is(err, errNotTyped) {
		return nil, fault.New(fault.Cancelled, "no_value", "No value was entered.").WithHint("Type it and press Enter, or pipe it in.")
	} else if err != nil {
		return nil, err
	}
	// The line editor drops what is typed beyond this.
	const longestLine = 4096
	if utf8.RuneCountInString(typed[0]) >= longestLine {
		return nil, fault.New(fault.LimitExceeded, "resource_too_large", "A typed value must be under %d characters.", longestLine).WithHint("Pipe it in.")
	}
	return strings.NewReader(typed[0]), nil
}

func (s *shared) generateKey() *cobra.Command {
	var who grantFlags
	var request secret.KeyRequest
	var exposePaths bool
	cmd := &cobra.Command{
		Use:   "generate-ssh-key NAME [FILE]",
		Short: "Make an Ed25519 key and print its public half",
		Long:  "Gangway keeps the private key, unless FILE names a new file for it. Nothing is overwritten.",
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			request.Name = args[0]
			if request.Grant, err = who.grant(s); err == nil && len(args) == 2 {
				request.File, err = filepath.Abs(args[1])
			}
			if err != nil {
				return err
			}
			return s.withApp(cmd, func(a *app.App) error {
				key, err := a.Resources.GenerateKey(cmd.Context(), request)
				if err != nil {
					return err
				}
				if !exposePaths {
					key.Path = ""
				}
				if s.json {
					return printJSON(cmd.OutOrStdout(), key)
				}
				// The public half stands alone on stdout, ready for authorized_keys.
				fmt.Fprintln(cmd.ErrOrStderr(), strings.TrimSpace(fmt.Sprintf("%s for %s: %s %s", key.Name, describeGrant(key.Grant), key.Fingerprint, key.Path)))
				_, err = fmt.Fprintln(cmd.OutOrStdout(), key.PublicKey)
				return err
			})
		},
	}
	cmd.Flags().StringVar(&request.Comment, "comment", "", "the key's comment (default gangway:NAME)")
	cmd.Flags().BoolVar(&exposePaths, "expose-paths", false, "also print where the private key is")
	return who.declare(cmd)
}

func (s *shared) listResources() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the resources, and who may use each", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := s.showResources(cmd, nil)
			return err
		},
	}
}

func (s *shared) checkResources() *cobra.Command {
	return &cobra.Command{
		Use: "check [NAME...]", Short: "Exit 1 unless each resource is private and as it was pinned",
		RunE: func(cmd *cobra.Command, names []string) error {
			resources, err := s.showResources(cmd, names)
			if err == nil && slices.ContainsFunc(resources, func(r secret.Resource) bool { return r.Problem != nil }) {
				return errReported
			}
			return err
		},
	}
}

func (s *shared) showResources(cmd *cobra.Command, names []string) (resources []secret.Resource, err error) {
	err = s.withApp(cmd, func(a *app.App) (err error) {
		switch resources, err = a.Resources.List(names...); {
		case err != nil:
			return err
		case s.json:
			return printJSON(cmd.OutOrStdout(), struct {
				Resources []secret.Resource `json:"resources"`
			}{resources})
		}
		return printResources(cmd.OutOrStdout(), resources)
	})
	return resources, err
}

func (s *shared) pinResource() *cobra.Command {
	return &cobra.Command{
		Use: "pin NAME", Short: "Accept what a resource's file holds now", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.changeResource(cmd, args[0], func(store secret.Store) error { return store.Pin(cmd.Context(), args[0]) })
		},
	}
}

func (s *shared) grantResource() *cobra.Command {
	var who grantFlags
	return who.declareFolders(&cobra.Command{
		Use: "grant NAME agent|full", Short: "Say anew who may use a resource", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			who.profile = args[1]
			grant, err := who.grant(s)
			if err != nil {
				return err
			}
			return s.changeResource(cmd, args[0], func(store secret.Store) error { return store.SetGrant(cmd.Context(), args[0], grant) })
		},
	})
}

func (s *shared) removeResource() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Forget a resource, and delete its value if Gangway keeps it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.withApp(cmd, func(a *app.App) error {
				switch file, err := a.Resources.Remove(cmd.Context(), args[0]); {
				case err != nil:
					return err
				case s.json:
					return printJSON(cmd.OutOrStdout(), struct {
						Removed  string `json:"removed"`
						FileLeft string `json:"file_left,omitempty"`
					}{args[0], file})
				case file != "":
					fmt.Fprintf(cmd.OutOrStdout(), "Removed %s. Its file stays, and this no longer hides it: %s\n", args[0], file)
				default:
					fmt.Fprintf(cmd.OutOrStdout(), "Removed %s and deleted its value.\n", args[0])
				}
				return nil
			})
		},
	}
}

func printResources(out io.Writer, resources []secret.Resource) error {
	if len(resources) == 0 {
		_, err := fmt.Fprintln(out, "There are no resources. Add one with `gangway resource add`.")
		return err
	}
	var problems strings.Builder
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATUS\tGRANTED TO\tFILE")
	for _, r := range resources {
		if r.Kept {
			r.Path = "(kept by Gangway)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Name, r.Status, describeGrant(r.Grant), workspace.QuoteName(r.Path))
		if r.Problem != nil {
			fmt.Fprintf(&problems, "\n%s %s\n", r.Problem.Message, r.Problem.Hint)
		}
	}
	fmt.Fprint(table, problems.String())
	return table.Flush()
}

func describeGrant(grant secret.Grant) string {
	who := map[policy.Profile]string{policy.Agent: "agent and full", policy.Full: "full only"}[grant.Profile]
	if len(grant.Folders) > 0 {
		who += ", in " + strings.Join(grant.Folders, " or ")
	}
	return who
}
