package cli

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/agent"
	"gangway/internal/app"
	remote "gangway/internal/approval"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/identity"
	"gangway/internal/tool"
)

// remoteItem is a remote call as an entry of --json.
type remoteItem struct {
	Source string `json:"source"`
	remote.Request
}

func namesRemoteCall(ids []string) bool { return len(ids) == 1 && ident.Valid(remote.IDPrefix, ids[0]) }

func (a *approval) answerRemote(cmd *cobra.Command, id string) error {
	switch {
	case a.deny || a.decision == string(agent.Deny):
		return a.decideRemote(cmd, id, remote.Denied)
	case a.answers == nil && (a.decision == "" || a.decision == string(agent.ApproveOnce)):
		return a.decideRemote(cmd, id, remote.Approved)
	}
	return fault.New(fault.InvalidRequest, "usage", "A remote call is allowed once, or denied.").WithHint("Give no flag, or --deny.")
}

func (a *approval) decideRemote(cmd *cobra.Command, id string, decision remote.Decision) error {
	return a.withApp(cmd, func(opened *app.App) error {
		request, err := opened.Approvals.Decide(cmd.Context(), id, decision)
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(cmd.OutOrStdout(), remoteItem{"remote", request})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\nIt is %s.\n", describeRemote(request), decision)
		return err
	})
}

func describeRemote(r remote.Request) string {
	lines := []string{fmt.Sprintf("%s, from elsewhere, asks to call %s:", identity.NameOf(r.Account), r.Tool)}
	for _, name := range slices.Sorted(maps.Keys(r.Arguments)) {
		lines = append(lines, fmt.Sprintf("  %s: %s", name, r.Arguments[name]))
	}
	return charset.VisibleLines(strings.Join(lines, "\n"))
}

// presentRemote asks the person about each call, or with no terminal says how to answer it.
func (a *approval) presentRemote(cmd *cobra.Command, calls []remote.Request) error {
	out := cmd.OutOrStdout()
	for _, call := range calls {
		var filled tool.Filled
		if !attended() {
			fmt.Fprintln(out, describeRemote(call))
		} else if cmd.Context().Err() == nil {
			filled = terminal{bufio.NewReader(os.Stdin), out}.fill(cmd.Context(), &tool.Form{
				Message: describeRemote(call), Fields: []tool.Field{{Name: "allow", Title: "Allow it once?", Toggle: true, Required: true}},
			})
		}
		decision := remote.Denied
		if filled.On("allow") {
			decision = remote.Approved
		}
		if filled == nil {
			fmt.Fprintf(out, "To answer: gangway approve %s [--deny]\n\n", call.ID)
		} else if err := a.decideRemote(cmd, call.ID, decision); err != nil {
			return err
		}
	}
	return nil
}
