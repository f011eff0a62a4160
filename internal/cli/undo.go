package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/tool"
)

func undoCommand(flags *shared) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "undo [CHANGE_ID]",
		Short: "List recent changes to files, or revert one",
		Long: "With no id, list the recent changes of every workspace.\n" +
			"With one, or enough of its start, revert that change, in the workspace and under the profile that it was made with.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 1 {
				return errors.New("--limit must be at least 1")
			}
			if len(args) == 0 {
				return flags.withApp(cmd, func(a *app.App) error { return flags.listChanges(cmd, a, limit) })
			}
			var id string
			if err := flags.withApp(cmd, func(a *app.App) (err error) {
				if id, err = wholeChangeID(cmd.Context(), a, args[0]); err != nil {
					return err
				}
				return flags.adoptChange(cmd, a, id)
			}); err != nil {
				return err
			}
			return flags.withWorkspace(cmd, func(a *app.App) error {
				result := a.Call(cmd.Context(), "undo_change", fmt.Appendf(nil, `{"change_id":%q}`, id))
				if result.Err != nil {
					return result.Err
				}
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n", charset.VisibleJSON(result.Facts))
				return err
			})
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many changes to list")
	return cmd
}

// wholeChangeID returns start itself if no id begins with it, for the journal to refuse.
func wholeChangeID(ctx context.Context, a *app.App, start string) (string, error) {
	if _, err := a.Journal.Find(ctx, start); !fault.Is(err, fault.NotFound) {
		return start, err
	}
	changes, err := a.Ledger.RecentChanges(ctx, math.MaxInt32)
	switch changes = slices.DeleteFunc(changes, func(c store.Change) bool { return !startsID(c.ID, start) }); len(changes) {
	case 0:
		return start, err
	case 1:
		return changes[0].ID, nil
	}
	return "", ambiguousID("ambiguous_change", start, changes[0].ID, changes[1].ID)
}

// adoptChange fills in the flags that the person left out from the change's own record.
func (s *shared) adoptChange(cmd *cobra.Command, a *app.App, id string) error {
	entry, err := a.Journal.Find(cmd.Context(), id)
	if err != nil {
		return err
	}
	s.Profile, s.Toolsets = cmp.Or(s.Profile, string(entry.Profile)), []string{string(tool.Files)}
	if len(s.Workspaces) > 0 {
		return nil
	}
	roots, err := a.Journal.Roots(cmd.Context(), entry)
	for i, root := range roots {
		s.Workspaces = append(s.Workspaces, fmt.Sprintf("undo%d=%s", i+1, a.Workspaces.Origin(root)))
	}
	return err
}

func (s *shared) listChanges(cmd *cobra.Command, a *app.App, limit int) error {
	// Recovery logs what it finds. The notice itself waits for the host that it concerns.
	a.Journal.Settle(cmd.Context(), func(policy.Authority) bool { return false })
	changes, err := a.Ledger.RecentChanges(cmd.Context(), limit)
	switch {
	case err != nil:
		return err
	case s.json:
		return printJSON(cmd.OutOrStdout(), struct {
			Changes []store.Change `json:"changes"`
		}{append([]store.Change{}, changes...)})
	case len(changes) == 0:
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "No file tool has changed anything yet.")
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CHANGE\tWHEN\tSTATE\tWORKSPACE\tWHAT")
	for _, c := range changes {
		state := string(c.Status)
		if !c.Undoable {
			state = "permanent"
		}
		fmt.Fprintln(table, strings.Join([]string{c.ID, c.CreatedAt.Format(time.DateTime), state, charset.Visible(c.Workspace), charset.Visible(c.Tool + ": " + c.Summary)}, "\t"))
	}
	return table.Flush()
}
