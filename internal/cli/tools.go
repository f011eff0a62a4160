package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/tool"
)

func toolsCommand(flags *shared) *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:   "tools [TOOL]",
		Short: "List the tools that the profile and toolsets offer, or the arguments of one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if markdown && flags.Toolsets == nil {
				flags.Toolsets = config.Toolsets()
			}
			return flags.withApp(cmd, func(a *app.App) error {
				tools, err := chooseTools(cmd.Context(), a, args)
				if err != nil {
					return err
				}
				if markdown {
					return printReference(cmd.OutOrStdout(), tools)
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), struct {
						Tools []*mcp.Tool `json:"tools"`
					}{mcpserver.Listing(tools)})
				}
				if len(args) > 0 {
					return describeTool(cmd.OutOrStdout(), tools[0])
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

// chooseTools returns the named tool, or with no name all that are on offer.
func chooseTools(ctx context.Context, a *app.App, names []string) ([]*tool.Tool, error) {
	if len(names) == 0 {
		a.Dispatcher.Discover(ctx, a.LocalCaller())
		return a.Dispatcher.Tools(a.LocalCaller()), nil
	}
	if t := findTool(ctx, a, names[0]); t != nil {
		return []*tool.Tool{t}, nil
	}
	return nil, fault.New(fault.NotFound, "unknown_tool", "There is no tool called %.64q.", names[0]).WithHint("`gangway tools` lists them.")
}

func describeTool(out io.Writer, t *tool.Tool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\nToolset: %s. Effect: %s. Needs the %s profile.\n\n", visible(t.Description), t.Toolset, t.Effect, t.Needs())
	if len(t.InputSchema().Properties) == 0 {
		// A plugin's schema is its own, and may be of any shape.
		fmt.Fprintln(table, visible(string(t.EncodedInput())))
	}
	eachArgument("", t.InputSchema(), func(name string, required bool, p *tool.Schema) {
		about := slices.DeleteFunc([]string{when(required, "Required"), strings.Join(p.Enum, ", "), when(p.Default != nil, "Default "+string(p.Default)), notes(p)},
			func(part string) bool { return part == "" })
		fmt.Fprintf(table, "%s\t%s\t%s\n", name, typeOf(p), strings.Join(about, ". "))
	})
	return table.Flush()
}
