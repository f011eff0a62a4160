package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/charset"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/transfer"
)

func exportCommand(flags *shared) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "export [FILE]", Short: "Save your settings for another machine, without secrets", Args: cobra.MaximumNArgs(1),
		Long: "Save the configuration, worker profiles, known-issue rules and plugin definitions in one JSON file,\n" +
			"gangway-export.json unless you name another; - is standard output. Secrets stay behind, and are listed.",
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := config.Load(flags.Flags)
			if err != nil {
				return err
			}
			bundle, err := transfer.Export(settings)
			if err != nil {
				return err
			}
			content, err := bundle.Encode()
			if err != nil {
				return err
			}
			name, out := cmp.Or(strings.Join(args, ""), "gangway-export.json"), cmd.OutOrStdout()
			switch {
			case dryRun:
			case name == "-":
				showOmissions(cmd.ErrOrStderr(), bundle.LeftOut)
				_, err = out.Write(content)
				return err
			default:
				if err := atomicfile.WriteNew(config.Absolute(name), content, 0o600); err != nil {
					return fault.FromOS(err, name).WithHint("Name a new file, in a folder that you can write.")
				}
			}
			if flags.json {
				return printJSON(out, map[string]any{"file": name, "written": !dryRun, "left_out": bundle.LeftOut})
			}
			showOmissions(out, bundle.LeftOut)
			fmt.Fprintln(out, "Never carried: comments, scripts, secret resources, accounts, browser logins, history and logs.")
			if !dryRun {
				fmt.Fprintf(out, "Wrote %s. Read it before you share it, as a secret can look like any other word.\nOn the other machine: gangway import FILE\n", charset.Visible(name))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would be left out, and write nothing")
	return cmd
}

func showOmissions(out io.Writer, omissions []transfer.Omission) {
	var lines []string
	for _, omission := range omissions {
		lines = append(lines, omission.Key+": "+omission.Supply)
	}
	showList(out, "Left out of the export as possible secrets, to supply after the import:", lines)
}

// showList prints nothing for an empty list.
func showList(out io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintln(out, heading)
	}
	for _, line := range lines {
		fmt.Fprintln(out, "  "+charset.Visible(line))
	}
}
