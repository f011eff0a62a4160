package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/job"
	"gangway/internal/plainjson"
)

func (s *shared) inspectJob() *cobra.Command {
	return s.onJob("inspect", "Show what a job runs, and how far it got", func(cmd *cobra.Command, a *app.App, j job.Job) error {
		definition, err := a.Jobs.Define(j)
		if err != nil {
			return err
		}
		if s.json {
			return printJSON(cmd.OutOrStdout(), struct {
				job.Job
				Definition job.Definition `json:"definition"`
			}{j, definition})
		}
		return printDefinition(cmd.OutOrStdout(), j, definition)
	})
}

func printDefinition(out io.Writer, j job.Job, definition job.Definition) error {
	var text strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-16s %s\n", name, visible(value))
		}
	}
	block := func(content string) {
		for line := range strings.Lines(content) {
			fmt.Fprintf(&text, "    | %s\n", visible(strings.TrimSuffix(line, "\n")))
		}
	}
	steps := func(title string, steps []job.StepDefinition, results []job.StepResult) {
		for i, step := range steps {
			fmt.Fprintf(&text, "\n%s %d", title, i+1)
			if i < len(results) {
				result := results[i]
				fmt.Fprintf(&text, ": %s%s", standing(result.Status, result.Reason, result.ExitCode), when(result.Cause != "", ", "+visible(result.Cause)))
			}
			text.WriteString("\n")
			members := membersOf(step)
			for _, name := range slices.Sorted(maps.Keys(members)) {
				field(name, string(members[name]))
			}
			block(step.StdinText)
		}
	}

	fmt.Fprintln(&text, headline(j))
	field("name", j.Label)
	field("accepted", j.CreatedAt.Format(time.DateTime))
	field("authority", fmt.Sprintf("%s as %s, in %s", j.Authority.Account, j.Authority.Profile, j.Authority.Workspace))
	field("sandbox", j.Sandbox)
	field("depends_on", strings.Join(definition.DependsOn, " "))
	field("expires", when(j.Status == job.Staged, definition.ExpiresAt.Local().Format(time.DateTime)))
	steps("Step", definition.Steps, j.Steps)
	steps("Finally step", definition.Finally, j.Finally)
	for _, file := range definition.Files {
		fmt.Fprintf(&text, "\nTemporary file %s%s\n", file.Name, when(file.Executable, " (executable)"))
		block(file.Text)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// membersOf goes by the step's JSON, so that nothing which a step can carry is hidden from whoever starts it.
func membersOf(step job.StepDefinition) (members map[string]json.RawMessage) {
	step.StdinText = ""
	encoded, _ := plainjson.Marshal(step) // It was decoded from JSON.
	_ = json.Unmarshal(encoded, &members)
	return members
}

// headline is a job's state on one line.
func headline(j job.Job) string {
	line := j.ID + " " + standing(j.Status, j.Reason, j.ExitCode)
	switch {
	case j.Status == job.Running && len(j.Steps) > 0:
		line += strings.TrimRight(fmt.Sprintf(" step %d %s", len(j.Steps), j.Steps[len(j.Steps)-1].Name), " ")
	case j.Status == job.Queued && len(j.WaitingFor) > 0:
		line += ": " + strings.Join(j.WaitingFor, " ")
	case j.Cause != "":
		line += ": " + j.Cause
	}
	return visible(line) + when(j.CleanupFailed && j.Reason != job.CleanupFailed, ", and its clean-up failed") + when(j.OutputLost, ", and some output was lost")
}

func standing(status job.Status, reason job.Reason, exitCode *int) string {
	switch {
	case reason != "":
		return fmt.Sprintf("%s (%s)", status, reason)
	case exitCode != nil && *exitCode != 0:
		return fmt.Sprintf("%s (exit %d)", status, *exitCode)
	}
	return string(status)
}

// visible escapes what could steer a terminal or hide from a reader, since callers chose the text.
func visible(text string) string { return charset.Visible(text) }
