package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/task"
	"gangway/internal/tool"
)

func (s *shared) listTasks() *cobra.Command {
	var limit int
	var active bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the tasks of every workspace, newest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if limit < 1 {
				return fault.New(fault.InvalidRequest, "usage", "--limit must be at least 1.").WithHint("Leave it out for the latest 20.")
			}
			query := task.Query{Limit: limit}
			if active {
				query.Statuses = []task.Status{task.Ready, task.Running, task.Blocked, task.Failed, task.Completed}
				query.Visible = func(t task.Task) bool { return t.MergedCommit == "" }
			}
			return s.withApp(cmd, func(a *app.App) error {
				tasks, next, err := a.Tasks.List(cmd.Context(), query)
				if err != nil {
					return err
				}
				return s.printTasks(cmd.OutOrStdout(), tasks, next != 0)
			})
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many tasks to list")
	cmd.Flags().BoolVar(&active, "active", false, "only tasks that are not merged, cancelled or closed")
	return cmd
}

type taskRow struct {
	ID       string      `json:"task_id"`
	Status   task.Status `json:"status"`
	Revision int         `json:"revision"`
	// Standing is the status with its cause.
	Standing string `json:"standing"`
	Goal     string `json:"goal"`
	policy.Authority
	CreatedAt time.Time `json:"created_at"`
}

func (s *shared) printTasks(out io.Writer, tasks []task.Task, more bool) error {
	rows := []taskRow{}
	for _, t := range tasks {
		rows = append(rows, taskRow{t.ID, t.Status, t.Revision, taskStanding(t), t.Title(), t.Authority, t.CreatedAt})
	}
	switch {
	case s.json:
		return printJSON(out, struct {
			Tasks []taskRow `json:"tasks"`
			More  bool      `json:"more"`
		}{rows, more})
	case len(rows) == 0:
		_, err := fmt.Fprintln(out, "There are no such tasks.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TASK\tWHEN\tSTATUS\tWORKSPACE\tGOAL")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.80s\n", row.ID, row.CreatedAt.Local().Format(time.DateTime), row.Standing, visible(row.Workspace), visible(row.Goal))
	}
	fmt.Fprint(table, when(more, "There are more: raise --limit.\n"))
	return table.Flush()
}

func taskStanding(t task.Task) string {
	var cause string
	switch {
	case t.MergedCommit != "":
		cause = fmt.Sprintf("merged as %.12s", t.MergedCommit)
	case t.Merge.UnderWay():
		cause = "merging"
	case t.Blocker != nil:
		cause = t.Blocker.Reason
	case t.Claimed():
		cause = "claimed"
	case t.Status == task.Running && t.Run != nil && t.Run.Status != run.Running:
		cause = string(t.Run.Status)
	}
	return visible(string(t.Status) + when(cause != "", " ("+cause+")"))
}

func taskHeadline(t task.Task) string { return t.ID + " is " + taskStanding(t) }

// nextCommands says what the person can do now.
func nextCommands(t task.Task) string {
	commands := func(names ...string) string {
		return "Next: gangway task " + names[0] + " " + t.ID + when(len(names) > 1, "   # or "+strings.Join(names[1:], ", ")) + "\n"
	}
	switch {
	case t.Pending() != nil:
		return "Next: gangway approve " + t.ID + "\n"
	case t.Status == task.Ready && t.Type == task.Implementation:
		return commands("start")
	case t.Status == task.Running:
		return commands("follow", "cancel")
	case t.Status == task.Blocked, t.Status == task.Failed:
		if seen := cmp.Or(t.Evidence, &run.Evidence{}).RunnerObserved; seen != nil && len(seen.ChangedFiles) == 0 {
			return commands("resume", "cancel")
		}
		return commands("diff", "resume", "cancel")
	case t.Status == task.Completed && t.AwaitsMerge():
		return commands("diff", "merge", "resume")
	case t.Kept != "":
		return charset.Labelled("Kept", t.Worktree()+"\n"+t.Kept)
	}
	return charset.Labelled("Rescued to", t.RescuedTo)
}

func (s *shared) showTask() *cobra.Command {
	return s.onTask("show TASK", "Print a task, and what Gangway found", cobra.ExactArgs(1), func(d desk, _ []string) error {
		if d.json {
			return d.change("get_task", arguments{}, false)
		}
		t, err := d.task()
		if err == nil {
			_, err = fmt.Fprint(d.out, taskHeadline(t), "\n", taskDefinition(t), taskVerdict(t), nextCommands(t))
		}
		return err
	})
}

// sheet gathers labelled facts.
type sheet struct{ strings.Builder }

func (s *sheet) add(label string, lines ...string) {
	s.WriteString(charset.Labelled(label, strings.Join(lines, "\n")))
}

func (s *sheet) addChecks(label string, checks []run.CheckResult) {
	for _, check := range checks {
		s.add(label+visible(check.Name), check.Status, check.Problem+check.Output)
	}
}

func taskDefinition(t task.Task) string {
	var facts sheet
	facts.add("Goal", t.Payload.Goal)
	facts.add("Workspace", t.Authority.Workspace)
	facts.add("Worktree", t.Worktree())
	facts.add("Revision", fmt.Sprint(t.Revision))
	facts.add("Allowed scope", t.Payload.AllowedScope...)
	facts.add("Forbidden scope", t.Payload.ForbiddenScope...)
	facts.add("Accepted if", t.Payload.AcceptanceCriteria...)
	facts.add("Checks", strings.Join(t.Payload.Checks, ", "))
	facts.add("Depends on", strings.Join(t.DependsOn, ", "))
	if t.Run != nil {
		facts.add("Agent", t.Run.WorkerProfile)
	}
	if t.Assignment != nil {
		facts.add("Chat agent", t.Assignment.Agent)
	}
	if t.Pending() != nil {
		facts.WriteString(t.Pending().Payload.Describe())
	}
	return facts.String()
}

// taskVerdict keeps what the worker says apart from what Gangway saw.
func taskVerdict(t task.Task) string {
	var facts sheet
	if t.Run != nil {
		facts.add("Warning", t.Run.Warnings...)
	}
	evidence := cmp.Or(t.Evidence, &run.Evidence{})
	if claims := evidence.WorkerReported; claims != nil {
		facts.add("The worker says (not verified)", claims.Summary)
	}
	if t.Type == task.Diagnosis && t.Claim != nil && t.Claim.Report != nil {
		encoded, _ := json.MarshalIndent(t.Claim.Report, "", "  ") // It was stored as JSON.
		facts.add("The diagnosis (not verified)", string(encoded))
	}
	if seen := evidence.RunnerObserved; seen != nil {
		facts.add("Changed", cmp.Or(strings.Join(seen.ChangedFiles, "\n"), "nothing")+when(seen.ChangedCount > 0, fmt.Sprintf("\nof %d in all", seen.ChangedCount)))
		facts.add("Rejected", seen.RejectedFiles...)
		facts.addChecks("Check ", seen.Checks)
	}
	if t.Blocker != nil {
		facts.add("Blocker", t.Blocker.Summary, inCommands(t.Blocker.NeedFromOwner))
	}
	if t.Merge != nil && t.Merge.Error != nil && t.Status == task.Completed {
		facts.add("Not merged", t.Merge.Error.Message)
	}
	return facts.String() + mergeChecks(t) + lastCheckpoint(t)
}

func mergeChecks(t task.Task) string {
	var facts sheet
	if t.Merge != nil && t.Status == task.Completed {
		facts.addChecks("With the branch, check ", t.Merge.Checks)
	}
	return facts.String()
}

func lastCheckpoint(t task.Task) string {
	if last := t.LastCheckpoint(); last != nil {
		return charset.Labelled("Checkpoint", last.ID+" at "+last.Commit)
	}
	return ""
}

func (s *shared) diffTask() *cobra.Command {
	var raw bool
	cmd := s.onTask("diff TASK", "Print a task's change", cobra.ExactArgs(1), func(d desk, _ []string) error {
		diff, hidden, err := d.diff()
		switch {
		case err != nil:
			return err
		case d.json:
			return printJSON(d.out, arguments{"task_id": d.id, "diff": diff, "hidden_files": hidden})
		}
		shown := diff
		if !raw {
			shown = charset.VisibleLines(diff)
		}
		_, err = io.WriteString(d.out, shown)
		fmt.Fprint(d.cmd.ErrOrStderr(), when(shown != diff, "Invisible characters are shown as escapes. --raw gives the patch itself.\n"),
			when(hidden > 0, fmt.Sprintf("%d secret or denied files are left out.\n", hidden)))
		return err
	})
	cmd.Flags().BoolVar(&raw, "raw", false, "leave control characters as they are, for a file or git apply")
	return cmd
}

func (d desk) diff() (text string, hidden int, err error) {
	var whole strings.Builder
	for args := (arguments{"kind": "diff", "max_bytes": tool.MaxReplyBytes}); ; {
		result, err := d.call("read_task_output", args)
		if err != nil {
			return "", 0, err
		}
		whole.WriteString(result.Payload.Text)
		// Decoding merges next into the arguments.
		page := struct {
			Truncated bool
			Next      arguments
			Hidden    int `json:"hidden_files"`
		}{Next: args}
		if err := json.Unmarshal(result.Facts, &page); err != nil || !page.Truncated {
			return whole.String(), page.Hidden, err
		}
	}
}
