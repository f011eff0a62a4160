package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/mcpserver"
)

func toolsCommand(flags *shared) *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:   "tools",
		Short: "List the tools that the profile and toolsets offer",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if markdown && flags.Toolsets == nil {
				flags.Toolsets = config.Toolsets()
			}
			return flags.withApp(cmd, func(a *app.App) error {
				a.Dispatcher.Discover(cmd.Context(), a.LocalCaller())
				tools := a.Dispatcher.Tools(a.LocalCaller())
				if markdown {
					return printReference(cmd.OutOrStdout(), tools)
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), struct {
						Tools []*mcp.Tool `json:"tools"`
					}{mcpserver.Listing(tools)})
				}
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				for _, t := range tools {
					summary, _, _ := strings.Cut(strings.Join(strings.Fields(t.Description), " "), ". ")
					fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.Name, t.Toolset, t.Effect, visible(strings.TrimSuffix(summary, ".")))
				}
				return table.Flush()
			})
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the full reference")
	return cmd
}
