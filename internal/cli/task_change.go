package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/task"
	"gangway/internal/tool"
)

func withTaskFollow(cmd *cobra.Command, follow *bool) *cobra.Command {
	cmd.Flags().BoolVarP(follow, "follow", "f", false, "print events as they come; exit 1 unless the task completes")
	return cmd
}

// passed are flags that stand for the arguments of a tool.
type passed struct {
	set    *pflag.FlagSet
	values map[string]passedValue
}

type passedValue struct {
	argument string
	value    any
}

func passing(cmd *cobra.Command) passed { return passed{cmd.Flags(), map[string]passedValue{}} }

func (p passed) text(flag, argument, usage string) {
	p.values[flag] = passedValue{argument, p.set.String(flag, "", usage)}
}

func (p passed) list(flag, argument, usage string) {
	p.values[flag] = passedValue{argument, p.set.StringArray(flag, nil, usage+"; repeatable")}
}

func (p passed) number(flag, argument, usage string) {
	p.values[flag] = passedValue{argument, p.set.Int(flag, 0, usage)}
}

func (p passed) rules() {
	p.list("allowed-scope", "allowed_scope", "a file, folder or glob `PATH` that may change (default everything)")
	p.list("forbidden-scope", "forbidden_scope", "a `PATH` that must not change")
	p.list("check", "checks", "the `NAME` of a registered command that must pass")
	p.number("max-changed-lines", "max_changed_lines", "the most lines that may be added and deleted")
}

func (p passed) guard() {
	p.number("revision", "revision", "refuse unless the task is still at this revision")
}

// into adds those that were given, since an absent argument differs from an empty one.
func (p passed) into(args arguments) arguments {
	for flag, v := range p.values {
		if p.set.Changed(flag) {
			args[v.argument] = v.value
		}
	}
	return args
}

// readText joins the words, or reads stdin for "-".
func readText(words []string, stdin io.Reader) (string, error) {
	text, err := readArguments([]string{strings.Join(words, " ")}, stdin)
	if err == nil && !utf8.Valid(text) {
		err = fault.New(fault.InvalidRequest, "invalid_encoding", "The text is not UTF-8, so it could not reach the agent unaltered.").WithHint("Save it as UTF-8.")
	}
	return string(text), err
}

func (s *shared) createTask() *cobra.Command {
	var start, inPlace, follow bool
	cmd := &cobra.Command{
		Use:   "create GOAL",
		Short: "Give a coding agent a task, and print its id",
		Long: "Give a coding agent a task, and print its id. GOAL reaches the agent unaltered; - reads it from stdin.\n" +
			"A good goal has five labels: Objective, Scope, Allowed changes, Stop if, Return.",
		Example: "  gangway task create 'Make the parser accept CRLF' --allowed-scope src/parser --check test --follow",
		Args:    cobra.MinimumNArgs(1),
	}
	given := passing(cmd)
	given.rules()
	given.text("worker-profile", "worker_profile", "the agent's `ID`; gangway profiles lists them")
	given.list("acceptance-criteria", "acceptance_criteria", "a `TEXT` that must hold at the end")
	given.list("depends-on", "depends_on", "a `TASK_ID` to wait for and build on")
	given.text("continue-from", "continue_from_task_id", "a `TASK_ID` whose conversation goes on")
	given.text("idempotency-key", "idempotency_key", "the same `KEY` makes one task, however often it is sent")
	given.text("correlation-id", "correlation_id", "an `ID` of your own, which events repeat")
	cmd.Flags().BoolVar(&start, "start", true, "start it now; --start=false leaves it ready")
	cmd.Flags().BoolVar(&inPlace, "in-place", false, "work in your own tree, which must be clean, instead of a worktree")
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		goal, err := readText(words, cmd.InOrStdin())
		if err != nil {
			return err
		}
		args := given.into(arguments{"goal": goal, "start": start})
		if inPlace {
			args["isolation"] = "in_place"
		}
		return s.asOwner().withWorkspace(cmd, func(a *app.App) error { return s.desk(cmd, a, "").create(args, follow) })
	}
	return withTaskFollow(cmd, &follow)
}

// create keeps stdout for the id, so that a script can take it.
func (d desk) create(args arguments, follow bool) error {
	result, err := d.call("create_task", args)
	if err != nil {
		return err
	}
	var created struct {
		Task struct {
			ID string `json:"task_id"`
		}
		Overlaps []task.Overlap
	}
	if err := json.Unmarshal(result.Facts, &created); err != nil {
		return err
	}
	if d.id = created.Task.ID; d.json {
		err = printJSON(d.out, result.Facts)
	} else {
		_, err = fmt.Fprintln(d.out, d.id)
		for _, overlap := range created.Overlaps {
			fmt.Fprintf(d.cmd.ErrOrStderr(), "Its scope overlaps that of %s, in %s\n", visible(cmp.Or(overlap.TaskID, overlap.Holder, "other work")), visible(strings.Join(overlap.Paths, ", ")))
		}
	}
	if err == nil && follow {
		return d.follow()
	}
	t, getErr := d.task()
	if getErr == nil && !d.json {
		fmt.Fprint(d.cmd.ErrOrStderr(), nextCommands(t))
	}
	return err
}

func (s *shared) startTask() *cobra.Command {
	var follow bool
	var given passed
	cmd := s.onTask("start TASK", "Start a ready task", cobra.ExactArgs(1), func(d desk, _ []string) error {
		return d.change("delegate_task", given.into(arguments{}), follow)
	})
	given = passing(cmd)
	given.text("worker-profile", "worker_profile", "the agent's `ID`; gangway profiles lists them")
	given.guard()
	return withTaskFollow(cmd, &follow)
}

func (s *shared) resumeTask() *cobra.Command {
	var start, follow bool
	var given passed
	cmd := s.onTask("resume TASK [FEEDBACK]", "Have the agent go on with a stopped task", cobra.MinimumNArgs(1), func(d desk, words []string) error {
		feedback, err := readText(words, d.cmd.InOrStdin())
		if err != nil {
			return err
		}
		return d.change("update_task", given.into(arguments{"action": "resume", "feedback": feedback, "start": start}), follow)
	})
	given = passing(cmd)
	given.rules()
	given.guard()
	cmd.Flags().BoolVar(&start, "start", true, "start it now; --start=false leaves it ready")
	return withTaskFollow(cmd, &follow)
}

func (s *shared) updateTask(action, short string) *cobra.Command {
	var discard bool
	var given passed
	cmd := s.onTask(action+" TASK [NOTE]", short, cobra.MinimumNArgs(1), func(d desk, words []string) error {
		return d.change("update_task", given.into(arguments{"action": action, "feedback": strings.Join(words, " "), "discard": discard}), false)
	})
	given = passing(cmd)
	given.guard()
	if action == "close" {
		cmd.Flags().BoolVar(&discard, "discard", false, "remove the worktree anyway, and keep its work under a ref")
	}
	return cmd
}

func (s *shared) replyToTask() *cobra.Command {
	return s.onTask("reply TASK MESSAGE", "Answer the agent's question, or steer it while it works", cobra.MinimumNArgs(2), func(d desk, words []string) error {
		message, err := readText(words, d.cmd.InOrStdin())
		if err != nil {
			return err
		}
		t, err := d.task()
		if err != nil {
			return err
		}
		if pending := t.Pending(); pending != nil && len(pending.Payload.Questions) > 0 {
			return d.answerQuestions(pending, []string{message})
		}
		return d.change("reply_to_task", arguments{"message": message}, false)
	})
}

func (s *shared) mergeTask() *cobra.Command {
	var given passed
	cmd := s.onTask("merge TASK", "Put a completed task's change on the current branch, as one commit", cobra.ExactArgs(1), func(d desk, _ []string) error {
		return d.merge(given.into(arguments{}))
	})
	given = passing(cmd)
	given.guard()
	return cmd
}

// merge waits for checks that take longer than one call does.
func (d desk) merge(args arguments) error {
	result, err := d.call("merge_task", args)
	t, getErr := d.task()
	for err == nil && getErr == nil && t.Merge.UnderWay() {
		if result, err = d.call("get_task", arguments{"wait_ms": tool.MaxWait.Milliseconds()}); err == nil {
			t, getErr = d.task()
		}
	}
	if err == nil && t.Merge != nil && t.Merge.Error != nil {
		err = t.Merge.Error.WithHint("%s", inCommands(t.Merge.Error.Hint))
	}
	if err != nil && !d.json {
		fmt.Fprint(d.cmd.ErrOrStderr(), mergeChecks(t))
	}
	if err = cmp.Or(err, getErr); err != nil {
		return err
	}
	return d.tell(result)
}
