package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/tool"
)

func callCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use:   "call TOOL [JSON | NAME=VALUE...]",
		Short: "Call one tool; exit 1 if it fails",
		Long: "Call one tool. JSON holds its arguments, and - reads them from stdin.\n" +
			"Or give each as NAME=VALUE, and repeat the name for a list. `gangway tools TOOL` shows them.\n" +
			"It prints what a model would see. With --json it prints the whole MCP result.",
		Example: `  gangway call search_text '{"query":"func main"}'` + "\n  gangway call git_commit message='Fix Sum' paths=sum.go paths=sum_test.go",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			arguments, err := readArguments(args[1:], cmd.InOrStdin())
			if err != nil {
				return err
			}
			return flags.withWorkspace(cmd, func(a *app.App) error {
				if arePairs(args[1:]) {
					if arguments, err = encodePairs(findTool(cmd.Context(), a, args[0]), args[1:]); err != nil {
						return err
					}
				}
				// Interrupting the terminal withdraws the call, and so stops its command.
				ctx, withdraw := context.WithCancelCause(context.WithoutCancel(cmd.Context()))
				defer withdraw(nil)
				defer context.AfterFunc(cmd.Context(), func() { withdraw(tool.ErrWithdrawn) })()
				result := a.Call(ctx, args[0], arguments)
				if err := flags.printResult(cmd, result); err != nil || result.Err == nil {
					return err
				}
				return errReported
			})
		},
	}
}

func readArguments(args []string, stdin io.Reader) ([]byte, error) {
	if text := strings.Join(args, ""); text != "-" {
		return []byte(text), nil
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), tool.MaxRequestBytes+1))
	if len(text) > tool.MaxRequestBytes {
		return nil, fault.New(fault.LimitExceeded, "request_limit", "The arguments are over the limit of 16 MiB.").WithHint("Send less at once.")
	}
	return text, err
}

func (s *shared) printResult(cmd *cobra.Command, result tool.Result) error {
	out := cmd.OutOrStdout()
	switch payload := result.Payload; {
	case s.json:
		return printJSON(out, mcpserver.Render(result))
	case payload == nil:
	case payload.Data != nil && len(result.More) > 0:
		result.More = append([]tool.Payload{*payload}, result.More...)
	case payload.Data != nil:
		// Bytes go to stdout alone, so that they can be saved to a file.
		fmt.Fprintf(cmd.ErrOrStderr(), "%s\n", result.Facts)
		_, err := out.Write(payload.Data)
		return err
	case payload.Text != "":
		fmt.Fprintln(out, strings.TrimSuffix(payload.Text, "\n"))
	}
	for _, more := range result.More {
		if more.Data != nil {
			more.Text = fmt.Sprintf("[%d bytes of %s, which --json prints]", len(more.Data), more.MIMEType)
		}
		fmt.Fprintln(out, strings.TrimSuffix(more.Text, "\n"))
	}
	_, err := fmt.Fprintf(out, "%s\n", result.Facts)
	return err
}
