package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/transfer"
)

// consent is the flags of a command that shows a plan before it acts.
type consent struct{ yes, dryRun bool }

func (c *consent) declare(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show what would change, and change nothing")
	return cmd
}

func (c *consent) given(cmd *cobra.Command, asJSON bool) bool {
	return !c.dryRun && (c.yes || !asJSON && agrees(cmd))
}

const notAgreed = "Nothing has been changed. To go ahead, run this in a terminal, or with --yes."

func importCommand(flags *shared) *cobra.Command {
	var asked consent
	return asked.declare(&cobra.Command{
		Use: "import FILE", Short: "Take over the settings that gangway export saved", Args: cobra.ExactArgs(1),
		Long: "Replace this machine's settings with an export's; - is standard input. It checks them, shows what\n" +
			"would change, and writes nothing until you agree. Each file that it replaces is backed up.",
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := planImport(flags.Flags, args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if named := flags.NamedWorkerProfiles(); named != "" {
				fmt.Fprintf(cmd.ErrOrStderr(), "gangway: while a flag or a variable names %q, it overrides any imported worker profiles.\n", named)
			}
			if !flags.json {
				showImport(out, plan)
			}
			if len(plan.Files) > 0 && asked.given(cmd, flags.json) {
				if err := plan.Apply(); err != nil {
					return err
				}
			}
			if flags.json {
				return printJSON(out, plan)
			}
			showImported(out, plan)
			return nil
		},
	})
}

func planImport(flags config.Flags, name string, in io.Reader) (*transfer.Plan, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, fault.FromOS(err, name).WithHint("Name the file that gangway export wrote.")
		}
		defer file.Close()
		in = file
	}
	bundle, err := transfer.Read(name, in)
	if err != nil {
		return nil, err
	}
	// A configuration that is named need not exist yet.
	named := config.Absolute(cmp.Or(flags.Config, os.Getenv("GANGWAY_CONFIG")))
	_, err = os.Lstat(named)
	absent := named != "" && errors.Is(err, fs.ErrNotExist)
	if absent {
		flags.Config = os.DevNull
	}
	settings, err := config.Load(flags)
	if err != nil {
		return nil, err
	}
	if absent {
		settings.ConfigFile, settings.ConfigFound = named, false
	}
	return transfer.NewPlan(bundle, settings)
}

func showImport(out io.Writer, plan *transfer.Plan) {
	changes := map[transfer.Effect][]string{}
	for _, c := range plan.Changes {
		changes[c.Effect] = append(changes[c.Effect], cmp.Or(when(c.Removed, "- "), "+ ")+c.Key+" = "+c.Value)
	}
	showList(out, "Programs that it lets run, and how:", changes[transfer.Runs])
	showList(out, "May widen what callers can do or reach, or where data goes:", changes[transfer.Widens])
	showList(out, "Other changes:", changes[transfer.Other])
	showOmissions(out, plan.LeftOut)
	showList(out, "Possible secrets in this machine's settings, which will no longer apply:", plan.Displaced)
	showList(out, "Named by the settings, and not on this machine:", plan.Missing)
	var files []string
	for _, w := range plan.Files {
		files = append(files, cmp.Or(when(w.Replaces, "replace "), "create ")+w.Path)
	}
	showList(out, "Files:", files)
}

func showImported(out io.Writer, plan *transfer.Plan) {
	var backups []string
	for _, w := range plan.Files {
		if w.Backup != "" {
			backups = append(backups, w.Backup)
		}
	}
	showList(out, "Backups:", backups)
	switch {
	case plan.Applied:
		fmt.Fprintln(out, "Imported. gangway setup registers Gangway with this machine's hosts, and gangway doctor checks the result.")
	case len(plan.Files) == 0:
		fmt.Fprintln(out, "These settings are already in place.")
	default:
		fmt.Fprintln(out, notAgreed)
	}
}
