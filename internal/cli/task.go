package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

// taskCommand is the owner's: all but create reach the tasks of every profile and workspace.
func taskCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "task",
		Short: "Hand work to a coding agent, follow it, review it and merge it",
		Long:  "Hand work to a coding agent, follow it, review it and merge it.\nTASK is a task's id, or enough of its start.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(flags.createTask(), flags.listTasks(), flags.showTask(), flags.diffTask(), flags.followTask(), flags.mergeTask(),
		flags.startTask(), flags.resumeTask(), flags.replyToTask(),
		flags.updateTask("checkpoint", "Save a stopped task's work as a commit"),
		flags.updateTask("cancel", "Stop a task for good; its work stays on disk"),
		flags.updateTask("recover", "Stop a stuck or crashed run, or take a task back from its claimer"),
		flags.updateTask("close", "End a finished task, and remove its worktree unless that holds unmerged work"))
	return cmd
}

// arguments are those of a tool.
type arguments map[string]any

// desk is the person at the terminal with one task before them. Changes go
// through the task tools, so that they are checked and recorded like a host's.
type desk struct {
	*shared
	cmd *cobra.Command
	app *app.App
	ctx context.Context
	out io.Writer
	id  string
}

func (s *shared) desk(cmd *cobra.Command, a *app.App, id string) desk {
	return desk{shared: s, cmd: cmd, app: a, ctx: cmd.Context(), out: cmd.OutOrStdout(), id: id}
}

func owner() task.Actor {
	return task.Actor{Caller: policy.Caller{Account: policy.LocalAccount, Profile: policy.Full}}
}

// asOwner turns the owner's task tools on, whatever hosts are offered.
func (s *shared) asOwner() *shared {
	s.Toolsets, s.TaskRole = []string{string(tool.Agents)}, config.RoleOwner
	return s
}

// onTask makes a command whose first argument is a task. run gets the others.
func (s *shared) onTask(use, short string, check cobra.PositionalArgs, run func(desk, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: check,
		RunE: func(cmd *cobra.Command, args []string) error {
			var t task.Task
			err := s.withApp(cmd, func(a *app.App) (err error) {
				t, err = findTask(cmd.Context(), a, args[0])
				return err
			})
			if err != nil {
				return err
			}
			return s.atDesk(cmd, t, func(d desk) error { return run(d, args[1:]) })
		},
	}
}

// atDesk works in the task's own workspace, from any folder, and with the owner's authority.
// What runs for the task still has no more than the task's own.
func (s *shared) atDesk(cmd *cobra.Command, t task.Task, run func(desk) error) error {
	s.Workspaces, s.Profile = []string{t.Authority.Workspace}, string(policy.Full)
	return s.asOwner().withApp(cmd, func(a *app.App) error { return run(s.desk(cmd, a, t.ID)) })
}

func findTask(ctx context.Context, a *app.App, start string) (task.Task, error) {
	t, err := a.Tasks.Get(ctx, owner(), start)
	if !fault.Is(err, fault.NotFound) {
		return t, err
	}
	found, _, listErr := a.Tasks.List(ctx, task.Query{Limit: 2, Visible: func(t task.Task) bool { return startsID(t.ID, start) }})
	switch {
	case listErr != nil:
		return t, listErr
	case len(found) == 0:
		return t, fault.From(err).WithHint("Look for it with `gangway task list`.")
	case len(found) > 1:
		return t, ambiguousID("ambiguous_task", start, found[0].ID, found[1].ID)
	}
	return found[0], nil
}

func (d desk) task() (task.Task, error) { return d.app.Tasks.Get(d.ctx, owner(), d.id) }

// call runs a tool, on the desk's task if there is one.
func (d desk) call(name string, args arguments) (tool.Result, error) {
	if d.id != "" {
		args["task_id"] = d.id
	}
	encoded, err := plainjson.Marshal(args)
	if err != nil {
		return tool.Result{}, err
	}
	result := d.app.Call(d.ctx, name, encoded)
	if result.Err != nil {
		hint := inCommands(result.Err.Hint)
		return result, result.Err.WithHint("%s", strings.Replace(hint, "the configuration", d.app.Settings.ConfigFile, 1))
	}
	return result, nil
}

// change runs a tool and says where that leaves the task, or follows it.
func (d desk) change(name string, args arguments, follow bool) error {
	result, err := d.call(name, args)
	switch {
	case err != nil:
		return err
	case follow:
		return d.follow()
	}
	return d.tell(result)
}

func (d desk) tell(result tool.Result) error {
	if d.json {
		return printJSON(d.out, result.Facts)
	}
	t, err := d.task()
	if err == nil {
		_, err = fmt.Fprintf(d.out, "%s\n%s", taskHeadline(t), lastCheckpoint(t)+nextCommands(t))
	}
	return err
}

// inCommands rewords a hint that was written for a model. Its reader is the owner.
func inCommands(hint string) string {
	return strings.NewReplacer(
		`update_task "resume" with start`, "`gangway task resume`", `update_task "resume"`, "`gangway task resume`",
		`update_task "close"`, "`gangway task close`", `update_task "recover"`, "`gangway task recover`", "with update_task", "with `gangway task`",
		`update_task "cancel"`, "`gangway task cancel`", `update_task "checkpoint"`, "`gangway task checkpoint`",
		"Ask the owner to", "You can", "ask the owner to ", "", ", or to ", ", or ",
		"diff with read_task_output", "diff with `gangway task diff`", "read_task_output", "`gangway task follow`",
		"delegate_task", "`gangway task start`", "merge_task", "`gangway task merge`", "get_task", "`gangway task show`",
		"list_tasks", "`gangway task list`", "list_worker_profiles", "`gangway profiles`",
		"respond_to_approval", "`gangway approve`", "reply_to_task", "`gangway task reply`",
	).Replace(hint)
}
