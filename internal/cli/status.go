package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

const recentEntries = 10

type workspaceStatus struct {
	Alias    string   `json:"alias"`
	Path     string   `json:"path"`
	Missing  bool     `json:"missing,omitempty"`
	ReadOnly bool     `json:"read_only,omitempty"`
	Deny     []string `json:"deny,omitempty"`
	Writable []string `json:"writable,omitzero"`
}

type machineStatus struct {
	Version     string            `json:"version"`
	Profile     policy.Profile    `json:"profile"`
	Toolsets    []string          `json:"toolsets"`
	Protocol    string            `json:"protocol"`
	Env         string            `json:"env,omitempty"`
	ConfigFile  string            `json:"config_file"`
	ConfigFound bool              `json:"config_found"`
	StateDir    string            `json:"state_dir"`
	Workers     string            `json:"worker_profiles,omitempty"`
	Link        *link.Status      `json:"link,omitempty"`
	Workspaces  []workspaceStatus `json:"workspaces"`
	Jobs        []job.Job         `json:"running_jobs"`
	Tasks       []taskStatus      `json:"tasks"`
	Calls       []store.Call      `json:"recent_calls"`
	Changes     []store.Change    `json:"recent_changes"`
	// Error is why the four lists above may be incomplete.
	Error *fault.Error `json:"error,omitempty"`
}

func statusCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the settings in force, running jobs and tasks, and recent calls and changes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withApp(cmd, func(a *app.App) (err error) {
				status := gatherStatus(cmd.Context(), a)
				if flags.json {
					err = printJSON(cmd.OutOrStdout(), status)
				} else {
					err = status.print(cmd.OutOrStdout())
				}
				if err == nil && status.Error != nil {
					return errReported
				}
				return err
			})
		},
	}
}

func gatherStatus(ctx context.Context, a *app.App) machineStatus {
	s := a.Settings
	status := machineStatus{
		Version: app.Version(), Profile: s.Profile, Toolsets: s.Toolsets, Protocol: s.Protocol, Env: s.Env,
		ConfigFile: s.ConfigFile, ConfigFound: s.ConfigFound, StateDir: s.StateDir, Workers: s.WorkerProfiles, Link: linkStatus(s.StateDir),
		Workspaces: []workspaceStatus{}, Jobs: []job.Job{}, Tasks: []taskStatus{}, Calls: []store.Call{}, Changes: []store.Change{},
	}
	for _, w := range a.Workspaces.All() {
		status.Workspaces = append(status.Workspaces, workspaceStatus{w.Alias, w.Dir, !w.Available(), w.ReadOnly, w.Deny, w.Writable})
	}
	if !hasLedger(a) {
		return status
	}
	_ = a.Recorder.InterruptLost(ctx) // A ledger that cannot be written can still be read.
	jobs, jobsErr := a.Jobs.Active(ctx, nil)
	tasks, tasksErr := tasksOfNote(ctx, a)
	status.Tasks = tasks
	calls, callsErr := a.Ledger.RecentCalls(ctx, recentEntries)
	changes, changesErr := a.Ledger.RecentChanges(ctx, recentEntries)
	status.Jobs, status.Calls, status.Changes = append(status.Jobs, jobs...), append(status.Calls, calls...), append(status.Changes, changes...)
	if err := errors.Join(jobsErr, tasksErr, callsErr, changesErr); err != nil {
		status.Error = fault.From(err)
	}
	return status
}

func (s machineStatus) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// Callers chose some of this text, so none of it may steer the terminal.
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = workspace.QuoteName(cell)
		}
		fmt.Fprintln(table, " ", strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	heading := func(title string, count int) { fmt.Fprintf(table, "\n%s:%s\n", title, when(count == 0, " none")) }

	fmt.Fprintf(table, "gangway %s%s\n", s.Version, when(s.Env != "", " ("+s.Env+")"))
	row("profile", string(s.Profile))
	row("toolsets", strings.Join(s.Toolsets, ", "))
	row("protocol", s.Protocol)
	row("config", s.ConfigFile+when(!s.ConfigFound, " (absent)"))
	row("state", s.StateDir)
	if s.Workers != "" {
		row("workers", s.Workers)
	}
	if s.Link != nil {
		row("link", describeLink(s.Link))
	}
	heading("Workspaces", len(s.Workspaces))
	for _, w := range s.Workspaces {
		row(w.Alias, w.Path+when(w.Missing, " (missing)")+when(w.ReadOnly, " (read-only)")+when(w.Writable != nil, fmt.Sprintf(" (writable: %q)", w.Writable)))
	}
	if s.Error != nil {
		fmt.Fprintf(table, "\n%s\n%s\n", s.Error.Message, s.Error.Hint)
		return table.Flush()
	}
	heading("Running jobs", len(s.Jobs))
	for _, j := range s.Jobs {
		row(j.ID, string(j.Status), j.Duration().Round(time.Second).String(), j.Authority.Workspace, j.Label)
	}
	if len(s.Tasks) > 0 {
		heading("Tasks", len(s.Tasks))
	}
	for _, t := range s.Tasks {
		row(t.cells()...)
	}
	heading("Recent calls", len(s.Calls))
	for _, c := range s.Calls {
		row(c.StartedAt.Format(time.DateTime), c.Tool, c.Transport, string(c.Status), c.Duration.Round(100*time.Microsecond).String(), c.Reason)
	}
	heading("Recent changes", len(s.Changes))
	for _, c := range s.Changes {
		row(c.CreatedAt.Format(time.DateTime), c.ID, c.Tool, string(c.Status)+when(!c.Undoable, " (permanent)"), c.Summary)
	}
	return table.Flush()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
