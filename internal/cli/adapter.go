package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"gangway/internal/worker"
)

// manifestReport is what `adapter validate` and `adapter probe` found.
type manifestReport struct {
	OK     bool     `json:"ok"`
	Errors []string `json:"errors"`
	worker.Probe
}

func adapterCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "adapter", Short: "Check the manifest of a generic-cli worker", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(&cobra.Command{
		Use: "validate FILE", Short: "Check a manifest and run nothing; exit 1 if it is defective", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return checkManifest(cmd, flags, args[0], false) },
	}, &cobra.Command{
		Use: "probe FILE", Short: "Also find its command, and run that with --version alone", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return checkManifest(cmd, flags, args[0], true) },
	})
	return cmd
}

func checkManifest(cmd *cobra.Command, flags *shared, file string, probe bool) error {
	path, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	manifest, defects := worker.ReadManifest(path)
	report := manifestReport{Errors: append([]string{}, defects...)}
	if probe && defects == nil {
		if report.Probe, err = worker.ProbeManifest(cmd.Context(), manifest, path); err != nil {
			report.Errors = append(report.Errors, err.Error())
		}
	}
	report.OK = len(report.Errors) == 0
	switch out := cmd.OutOrStdout(); {
	case flags.json:
		if err := printJSON(out, report); err != nil {
			return err
		}
	case !report.OK:
		for _, defect := range report.Errors {
			fmt.Fprintln(out, defect)
		}
	case probe:
		fmt.Fprintf(out, "ok: %s runs %s (%s)\n", manifest.ID, report.Program, cmp.Or(report.Version, report.Note, "no version"))
	default:
		fmt.Fprintf(out, "ok: %s is a valid manifest\n", manifest.ID)
	}
	if !report.OK {
		return errReported
	}
	return nil
}
