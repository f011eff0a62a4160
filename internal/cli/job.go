package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/jsontext"
	"gangway/internal/tool"
)

// jobCommand is the owner's: all but submit reach the jobs of every profile and workspace.
func jobCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "job",
		Short: "Submit, follow and cancel jobs, and start staged ones",
		Long:  "Submit, follow and cancel jobs, and start staged ones.\nJOB_ID is a job's id, or enough of its start.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(flags.submitJob(), flags.listJobs(), flags.inspectJob(), flags.readJob(), flags.startJob(), flags.cancelJob())
	return cmd
}

// onJob makes a command whose one argument is a job's id.
func (s *shared) onJob(name, short string, run func(*cobra.Command, *app.App, job.Job) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " JOB_ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.withApp(cmd, func(a *app.App) error {
				j, err := findJob(cmd.Context(), a, args[0])
				if err != nil {
					return err
				}
				return run(cmd, a, j)
			})
		},
	}
}

func findJob(ctx context.Context, a *app.App, start string) (job.Job, error) {
	j, err := a.Jobs.Get(ctx, start)
	if !fault.Is(err, fault.NotFound) {
		return j, err
	}
	found, _, listErr := a.Jobs.List(ctx, job.Query{Limit: 2, Matches: func(j job.Job) bool { return startsID(j.ID, start) }})
	switch {
	case listErr != nil:
		return j, listErr
	case len(found) == 0:
		return j, fault.From(err).WithHint("Look for it with `gangway job list`, and check what the command did before you run it again.")
	case len(found) > 1:
		return j, ambiguousID("ambiguous_job", start, found[0].ID, found[1].ID)
	}
	return a.Jobs.Get(ctx, found[0].ID)
}

func withFollow(cmd *cobra.Command, follow *bool) *cobra.Command {
	cmd.Flags().BoolVarP(follow, "follow", "f", false, "print output as it comes; exit 1 unless the job succeeds")
	return cmd
}

func (s *shared) submitJob() *cobra.Command {
	var follow bool
	return withFollow(&cobra.Command{
		Use:     "submit [FILE]",
		Short:   "Start a plan",
		Long:    "Start a plan. FILE holds the JSON arguments of start_job; with none, or -, they come from stdin.",
		Example: `  echo '{"steps":[{"command":"go test ./..."}]}' | gangway job submit --follow`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := readPlan(strings.Join(args, ""), cmd.InOrStdin())
			if err != nil {
				return err
			}
			if err := checkSyntax(strings.Join(args, ""), plan); err != nil {
				return err
			}
			s.Toolsets = []string{string(tool.Jobs)}
			return s.withWorkspace(cmd, func(a *app.App) error {
				result := a.Call(cmd.Context(), "start_job", plan)
				if result.Err != nil {
					return result.Err
				}
				if s.json && !follow {
					return printJSON(cmd.OutOrStdout(), result.Facts)
				}
				var accepted struct {
					ID   string `json:"job_id"`
					Note string `json:"note"`
				}
				if err := json.Unmarshal(result.Facts, &accepted); err != nil {
					return err
				}
				if accepted.Note != "" && !s.json {
					fmt.Fprintln(cmd.ErrOrStderr(), visible(accepted.Note))
				}
				if !follow {
					_, err := fmt.Fprintln(cmd.OutOrStdout(), accepted.ID)
					return err
				}
				j, err := a.Jobs.Get(cmd.Context(), accepted.ID)
				if err != nil {
					return err
				}
				return s.printOutput(cmd, a, j, true)
			})
		},
	}, &follow)
}

func readPlan(name string, stdin io.Reader) ([]byte, error) {
	if name == "" || name == "-" {
		return readArguments([]string{"-"}, stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fault.FromOS(err, name)
	}
	defer file.Close()
	return readArguments([]string{"-"}, file)
}

// checkSyntax names the line, which start_job's own refusal cannot.
func checkSyntax(name string, plan []byte) error {
	wrong := jsontext.Check(string(plan))
	if wrong == nil {
		return nil
	}
	if name == "" || name == "-" {
		name = "the plan"
	}
	return fault.New(fault.InvalidRequest, "invalid_json", "Line %d of %s is not valid JSON: %s.", wrong.Line, name, wrong.Problem).
		WithHint(`Write one object such as {"steps":[{"command":"make"}]}, with no comments or trailing commas.`).WithLines(wrong.Line)
}

func (s *shared) listJobs() *cobra.Command {
	var query job.Query
	cmd := &cobra.Command{
		Use: "list", Short: "List the jobs of every workspace, newest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if query.Limit < 1 {
				return fault.New(fault.InvalidRequest, "usage", "--limit must be at least 1.").WithHint("Leave it out for the latest 20.")
			}
			return s.withApp(cmd, func(a *app.App) error {
				jobs, next, err := a.Jobs.List(cmd.Context(), query)
				if err != nil {
					return err
				}
				if s.json {
					return printJSON(cmd.OutOrStdout(), struct {
						Jobs []job.Job `json:"jobs"`
						More bool      `json:"more"`
					}{append([]job.Job{}, jobs...), next != 0})
				}
				return printJobs(cmd.OutOrStdout(), jobs, next != 0)
			})
		},
	}
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 20, "how many jobs to list")
	cmd.Flags().BoolVar(&query.OnlyActive, "active", false, "only jobs that have not ended")
	return cmd
}

func printJobs(out io.Writer, jobs []job.Job, more bool) error {
	if len(jobs) == 0 {
		_, err := fmt.Fprintln(out, "There are no such jobs.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JOB\tWHEN\tSTATUS\tTIME\tWORKSPACE\tWHAT")
	for _, j := range jobs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.80s\n", j.ID, j.CreatedAt.Format(time.DateTime), standing(j.Status, j.Reason, j.ExitCode),
			j.Duration().Round(100*time.Millisecond), visible(j.Authority.Workspace), visible(j.Label))
	}
	fmt.Fprint(table, when(more, "There are more: raise --limit.\n"))
	return table.Flush()
}

func (s *shared) readJob() *cobra.Command {
	var follow bool
	return withFollow(s.onJob("read", "Print a job's output", func(cmd *cobra.Command, a *app.App, j job.Job) error {
		return s.printOutput(cmd, a, j, follow)
	}), &follow)
}

func (s *shared) startJob() *cobra.Command {
	var follow bool
	return withFollow(s.onJob("start", "Run a staged plan, with the authority of whoever staged it", func(cmd *cobra.Command, a *app.App, j job.Job) error {
		if err := a.Workspaces.CheckFree(j.Authority.Workspace); err != nil {
			return err
		}
		j, err := a.Jobs.StartDraft(cmd.Context(), j)
		switch {
		case err != nil:
			return err
		case follow:
			return s.printOutput(cmd, a, j, true)
		}
		return s.printStanding(cmd.OutOrStdout(), j)
	}), &follow)
}

func (s *shared) cancelJob() *cobra.Command {
	var force bool
	cmd := s.onJob("cancel", "Stop a job, or discard a staged one", func(cmd *cobra.Command, a *app.App, j job.Job) error {
		stop := a.Jobs.Cancel
		if force {
			stop = a.Jobs.Abort
		}
		j, err := stop(cmd.Context(), j)
		if err != nil {
			return err
		}
		return s.printStanding(cmd.OutOrStdout(), j)
	})
	cmd.Flags().BoolVar(&force, "force", false, "stop its finally steps too")
	return cmd
}

func (s *shared) printStanding(out io.Writer, j job.Job) error {
	if s.json {
		return printJSON(out, j)
	}
	_, err := fmt.Fprintln(out, headline(j))
	return err
}
