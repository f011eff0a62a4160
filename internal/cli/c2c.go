package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"gangway/internal/remote/c2c"
	"gangway/internal/tool"
)

func c2cCommand(flags *shared) *cobra.Command {
	var contract, repo string
	cmd := &cobra.Command{
		Use: "c2c-client", Short: "Serve the one tool of " + c2c.Contract + " over stdin and stdout", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if contract != c2c.Contract {
				return fmt.Errorf("--contract-version must be %s", c2c.Contract)
			}
			if flags.Toolsets = []string{string(tool.Agents)}; repo != "" {
				flags.Workspaces = append(flags.Workspaces, repo)
			}
			return flags.serveStdio(cmd, c2c.Backend)
		},
	}
	cmd.Flags().StringVar(&contract, "contract-version", c2c.Contract, "the contract to serve")
	cmd.Flags().StringVar(&repo, "repo", "", "the repository's `DIR`; the same as --workspace")
	return cmd
}
