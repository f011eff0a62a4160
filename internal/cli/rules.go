package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/shell"
)

func rulesCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "Manage the rules for known issues in shell commands",
		Long:  "A preventive rule rewrites shell text, and a classify-only rule names an issue on the result.\nA new rule does nothing until it is validated and promoted.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		listRulesCommand(flags), addRuleCommand(flags), validateRuleCommand(flags),
		flags.onRule("promote", "Put a validated rule in force", "Promoted",
			func(_ *cobra.Command, a *app.App, id string) (shell.Rule, error) { return a.Shells.Rules.Promote(id) }),
		flags.onRule("remove", "Delete a rule", "Removed",
			func(_ *cobra.Command, a *app.App, id string) (shell.Rule, error) { return a.Shells.Rules.Remove(id) }),
	)
	return cmd
}

// onRule is a command that does something to one rule, and prints it.
func (s *shared) onRule(verb, short, done string, act func(*cobra.Command, *app.App, string) (shell.Rule, error)) *cobra.Command {
	return &cobra.Command{
		Use: verb + " RULE_ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.withApp(cmd, func(a *app.App) error {
				rule, err := act(cmd, a, args[0])
				if err != nil {
					return err
				}
				if s.json {
					return printJSON(cmd.OutOrStdout(), rule)
				}
				next := ""
				switch {
				case verb == "remove" || rule.Status == shell.Active:
				case rule.ValidatorPassed && rule.RecoveryValidated:
					next = " Next: gangway rules promote " + rule.ID
				default:
					next = " Next: gangway rules validate " + rule.ID + " --run"
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s.%s\n", done, rule.ID, next)
				return err
			})
		},
	}
}

func listRulesCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the built-in rules and your own", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withApp(cmd, func(a *app.App) error {
				rules, err := a.Shells.Rules.List()
				if err != nil {
					return err
				}
				if flags.json {
					return printJSON(cmd.OutOrStdout(), map[string][]shell.Rule{"rules": rules})
				}
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "RULE\tSTATUS\tMODE\tVALIDATOR\tRECOVERY\tSOURCE\tDESCRIPTION")
				passed := map[bool]string{true: "passed", false: "-"}
				for _, r := range rules {
					fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.ID, r.Status, r.Mode, passed[r.ValidatorPassed], passed[r.RecoveryValidated], oneLine(r.Source), oneLine(r.Description))
				}
				return table.Flush()
			})
		},
	}
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

func addRuleCommand(flags *shared) *cobra.Command {
	var rule shell.Rule
	var shells []string
	cmd := flags.onRule("add", "Add a candidate rule, which does nothing yet", "Added the candidate",
		func(_ *cobra.Command, a *app.App, id string) (shell.Rule, error) {
			if rule.ID = id; rule.IssueCode == "" {
				rule.IssueCode = id
			}
			for _, name := range shells {
				rule.Shells = append(rule.Shells, shell.Name(name))
			}
			return a.Shells.Rules.Add(rule)
		})
	set := cmd.Flags()
	set.StringVar((*string)(&rule.Mode), "mode", string(shell.ClassifyOnly), "preventive or classify_only")
	set.StringVar(&rule.Description, "description", "", "what the issue is (required)")
	set.StringVar(&rule.Example, "example", "", "a `COMMAND` that has the issue, and that validate may run (required)")
	set.StringVar(&rule.IssueCode, "issue-code", "", "the code that hits carry (default the rule's id)")
	set.StringVar(&rule.Hint, "hint", "", "advice that hits carry")
	set.StringVar(&rule.Source, "source", "owner", "where the rule comes from")
	set.StringSliceVar(&shells, "shells", nil, "the shells that it applies to (default all)")
	set.StringVar(&rule.CommandPattern, "command-pattern", "", "a `REGEXP` that the text must match")
	set.StringVar(&rule.Replacement, "replacement", "", "preventive: what each match becomes; ${1} is its first group")
	set.StringVar(&rule.OutputPattern, "output-pattern", "", "classify_only: a `REGEXP` that the end of the output must match")
	set.StringSliceVar(&rule.When, "when", nil, "classify_only: classes or warnings, of which one must apply")
	return cmd
}

func validateRuleCommand(flags *shared) *cobra.Command {
	var run bool
	var seconds int
	cmd := flags.onRule("validate", "Check a rule against its example, and record the result", "Validated",
		func(cmd *cobra.Command, a *app.App, id string) (shell.Rule, error) {
			if !run {
				return a.Shells.Validate(id, nil)
			}
			return a.Shells.Validate(id, func(name shell.Name, text string) (shell.Ending, []shell.Warning, error) {
				return runExample(cmd, a, map[string]any{"command": text, "shell": name, "timeout_seconds": seconds, "wait_ms": 0})
			})
		})
	cmd.Flags().BoolVar(&run, "run", false, "also run the example in the workspace, which is the second validation")
	cmd.Flags().IntVar(&seconds, "timeout", 60, "the `SECONDS` that the example may take")
	return cmd
}

// runExample goes through run_command, so an example has the profile and the sandbox of any command.
func runExample(cmd *cobra.Command, a *app.App, arguments map[string]any) (ending shell.Ending, warnings []shell.Warning, err error) {
	if a.Settings.NoWorkspace != nil {
		return ending, nil, a.Settings.NoWorkspace
	}
	encoded, err := plainjson.Marshal(arguments)
	if err != nil {
		return ending, nil, err
	}
	result := a.Call(cmd.Context(), "run_command", encoded)
	if result.Err != nil {
		return ending, nil, result.Err
	}
	var started struct {
		JobID string `json:"job_id"`
	}
	if err := json.Unmarshal([]byte(result.Facts), &started); err != nil {
		return ending, nil, err
	}
	j, err := a.Jobs.Get(cmd.Context(), started.JobID)
	if err == nil {
		j, err = a.Jobs.Wait(cmd.Context(), j)
	}
	if err == nil {
		// It is still running only if the owner interrupted the wait.
		j, err = a.Jobs.Cancel(cmd.Context(), j)
	}
	if err != nil {
		return ending, nil, err
	}
	if cmd.Context().Err() != nil {
		return ending, nil, fault.From(cmd.Context().Err())
	}
	a.Jobs.MarkDelivered(cmd.Context(), j)
	return a.Jobs.Ending(j), j.Shell.Warnings, nil
}
