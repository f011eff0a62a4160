package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/store"
)

func verifyEventsCommand(flags *shared) *cobra.Command {
	var noted []string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that no event was changed or removed; exit 1 if one was",
		Long: "Check the hash chain of the events. Whoever can write the ledger can also compute a new chain,\n" +
			"so keep the head that this prints somewhere else, and pass it as --anchor next time.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			anchors := make([]store.Link, len(noted))
			for i, text := range noted {
				if _, err := fmt.Sscanf(text, "%d:%s", &anchors[i].Sequence, &anchors[i].Hash); err != nil || len(anchors[i].Hash) != 64 {
					return fmt.Errorf("--anchor takes SEQUENCE:HASH as this command prints it, not %q", text)
				}
			}
			return flags.withApp(cmd, func(a *app.App) (err error) {
				var verdict store.Verdict
				if hasLedger(a) {
					if verdict, err = a.Ledger.VerifyEvents(cmd.Context(), anchors...); err != nil {
						return err
					}
				} else if len(anchors) > 0 {
					verdict.Problem = "There is no ledger."
				}
				if flags.json {
					err = printJSON(cmd.OutOrStdout(), verdict)
				} else {
					printVerdict(cmd.OutOrStdout(), verdict)
				}
				if err == nil && verdict.Problem != "" {
					return errReported
				}
				return err
			})
		},
	}
	cmd.Flags().StringArrayVar(&noted, "anchor", nil, "an earlier head, as `SEQUENCE:HASH`, that the chain must pass through; repeatable")
	return cmd
}

func printVerdict(out io.Writer, v store.Verdict) {
	if v.Problem != "" {
		fmt.Fprintln(out, "The chain is broken.", charset.Visible(v.Problem))
		return
	}
	fmt.Fprintf(out, "The chain is whole. Events checked: %d.\n", v.Events)
	if v.Unchained > 0 {
		fmt.Fprintf(out, "Not checked, since they are older than the chain: %d.\n", v.Unchained)
	}
	if v.PrunedThrough > 0 {
		fmt.Fprintf(out, "Retention has reached event %d.\n", v.PrunedThrough)
	}
	if v.Head.Hash != "" {
		fmt.Fprintf(out, "Head: %d:%s\n", v.Head.Sequence, v.Head.Hash)
	}
}
