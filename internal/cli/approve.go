package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gangway/internal/agent"
	"gangway/internal/app"
	remote "gangway/internal/approval"
	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/run"
	"gangway/internal/task"
)

// approval is `gangway approve`. Its authority is the state directory and the
// supervisors' sockets, which no sandboxed command can reach.
type approval struct {
	*shared
	decision string
	deny     bool
	answers  []string
}

func approveCommand(flags *shared) *cobra.Command {
	a := &approval{shared: flags}
	cmd := &cobra.Command{
		Use:   "approve [TASK_ID] [REQUEST_ID]",
		Short: "List and answer what waits for a person",
		Long: "List what waits for a person, and on a terminal ask about each.\n" +
			"With a REQUEST_ID it allows that request once, unless a flag says otherwise.",
		Example: "  gangway approve\n  gangway approve req_3f9c…\n  gangway approve req_3f9c… --deny\n  gangway approve req_3f9c… --answer 'Use SQLite'",
		Args:    cobra.MaximumNArgs(2),
		RunE:    a.run,
	}
	set := cmd.Flags()
	set.StringVar(&a.decision, "decision", "", "approve_once, approve_session (for the run), deny or cancel_task")
	set.BoolVar(&a.deny, "deny", false, "the same as --decision deny")
	set.StringArrayVar(&a.answers, "answer", nil, "an option (several with commas) or your own `TEXT`; one for each question, in order")
	cmd.MarkFlagsMutuallyExclusive("decision", "deny", "answer")
	return cmd
}

func (a *approval) run(cmd *cobra.Command, ids []string) error {
	if namesRemoteCall(ids) {
		return a.answerRemote(cmd, ids[0])
	}
	var waiting []task.Task
	var calls []remote.Request
	err := a.withApp(cmd, func(opened *app.App) (err error) {
		waiting, _, err = opened.Tasks.List(cmd.Context(), task.Query{Statuses: []task.Status{task.Running}})
		if err == nil && len(ids) == 0 {
			calls, err = opened.Approvals.Waiting(cmd.Context())
		}
		return err
	})
	waiting = slices.DeleteFunc(waiting, func(t task.Task) bool {
		return t.Pending() == nil || slices.ContainsFunc(ids, func(id string) bool { return id != t.ID && id != t.Pending().ID })
	})
	slices.Reverse(waiting)
	answered := a.decision != "" || a.deny || a.answers != nil
	switch {
	case err != nil:
		return err
	case len(ids) > 0 && len(waiting) == 0:
		return fault.New(fault.NotFound, "request_not_found", "Nothing waits under %.130q.", strings.Join(ids, " ")).
			WithHint("It may have been answered, or have expired. `gangway approve` lists what waits, except inside a sandbox.")
	case len(ids) == 0 && answered:
		return fault.New(fault.InvalidRequest, "usage", "An answer needs the id of its request.").WithHint("`gangway approve` lists what waits.")
	case len(ids) > 0 && (answered || slices.Contains(ids, waiting[0].Pending().ID)):
		return a.atDesk(cmd, waiting[0], func(d desk) error { return a.answer(d, waiting[0].Pending()) })
	}
	return a.list(cmd, waiting, calls)
}

func (a *approval) answer(d desk, pending *run.Request) error {
	if pending.Kind == agent.KindQuestion || a.answers != nil {
		return d.answerQuestions(pending, a.answers)
	}
	decision := cmp.Or(a.decision, when(a.deny, string(agent.Deny)), string(agent.ApproveOnce))
	return d.change("respond_to_approval", arguments{"request_id": pending.ID, "decision": decision}, false)
}

// waitingItem is an entry of --json. Its source says what else the entry has.
type waitingItem struct {
	Source string `json:"source"`
	TaskID string `json:"task_id"`
	*run.Request
}

func (a *approval) list(cmd *cobra.Command, waiting []task.Task, calls []remote.Request) error {
	if a.json {
		items := []any{}
		for _, call := range calls {
			items = append(items, remoteItem{"remote", call})
		}
		for _, t := range waiting {
			items = append(items, waitingItem{"task", t.ID, t.Pending()})
		}
		return printJSON(cmd.OutOrStdout(), map[string][]any{"requests": items})
	}
	fmt.Fprint(cmd.OutOrStdout(), when(len(waiting)+len(calls) == 0, "Nothing waits for an answer.\n"))
	if err := a.presentRemote(cmd, calls); err != nil {
		return err
	}
	for i := 0; i < len(waiting) && cmd.Context().Err() == nil; i++ {
		if err := a.atDesk(cmd, waiting[i], func(d desk) error { return d.present(waiting[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// present asks the person about a task's pending request, or with no terminal says how to answer it.
func (d desk) present(t task.Task) error {
	if !attended() {
		d.printPending(t)
		return nil
	}
	request := dispatch.Request{Caller: d.app.LocalCaller(), Transport: "cli", Tool: "get_task", MayAsk: true, Local: true}
	request.Arguments, _ = plainjson.Marshal(arguments{"task_id": t.ID, "wait_ms": 0}) // Text and a number always encode.
	form := d.app.Dispatcher.Call(d.ctx, request).Form
	if form == nil {
		return nil // Somebody else was quicker.
	}
	request.Answer = &dispatch.Answer{State: form.State, Filled: terminal{bufio.NewReader(os.Stdin), d.out}.fill(d.ctx, form)}
	if request.MayAsk = false; request.Answer.Filled != nil {
		if result := d.app.Dispatcher.Call(d.ctx, request); result.Err != nil {
			return result.Err
		}
	}
	if t, err := d.task(); err == nil && t.Pending() != nil && t.Pending().ID == form.Key {
		fmt.Fprintf(d.out, "It still waits: gangway approve %s\n", t.ID)
	}
	fmt.Fprintln(d.out)
	return nil
}

func (d desk) printPending(t task.Task) {
	pending := t.Pending()
	flags := strings.Repeat(" --answer ANSWER", len(pending.Payload.Questions))
	fmt.Fprintf(d.out, "%sTo answer: gangway approve %s%s\n\n", d.app.Tasks.DescribeAdvised(d.ctx, t), pending.ID, cmp.Or(flags, " [--deny]"))
}

func (d desk) answerQuestions(pending *run.Request, words []string) error {
	questions := pending.Payload.Questions
	if len(words) != len(questions) || len(questions) == 0 {
		return fault.New(fault.InvalidRequest, "invalid_question_answer", "The request has %d question(s), and you gave %d answer(s).", len(questions), len(words)).
			WithHint("`gangway approve %s` shows it. A question takes an --answer, and an approval a --decision.", d.id)
	}
	replies := make([]agent.Reply, len(questions))
	for i, question := range questions {
		replies[i] = replyIn(words[i], question)
	}
	return d.change("reply_to_task", arguments{"request_id": pending.ID, "answers": replies}, false)
}

// replyIn takes text for options if all of it names them, by label or by id.
func replyIn(text string, question agent.Question) agent.Reply {
	option := func(name string) int {
		name = strings.TrimSpace(name)
		if i := slices.IndexFunc(question.Options, func(o agent.Option) bool { return strings.EqualFold(o.Label, name) }); i >= 0 {
			return i
		}
		return slices.IndexFunc(question.Options, func(o agent.Option) bool { return o.ID == name })
	}
	names := []string{text}
	if question.MultiSelect && option(text) < 0 {
		names = strings.Split(text, ",")
	}
	reply := agent.Reply{QuestionID: question.ID}
	for _, name := range names {
		i := option(name)
		if i < 0 {
			return agent.Reply{QuestionID: question.ID, Text: text}
		}
		reply.SelectedOptionIDs = append(reply.SelectedOptionIDs, question.Options[i].ID)
	}
	return reply
}
