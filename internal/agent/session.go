package agent

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// session is what the adapters share of one run.
type session struct {
	Brief
	host   Host
	places *strings.Replacer
	// approved holds what was approved for the run. It is kept here and not by
	// the agent, whose "always" differs from CLI to CLI and may be saved.
	approved sync.Map
	// declined holds the ids of calls that were denied, for the CLIs that report them as mere failures.
	declined sync.Map
}

func newSession(brief Brief, host Host) *session {
	return &session{Brief: brief, host: host, places: placeNames(brief)}
}

// approve settles an approval. One that cannot be asked is denied.
func (s *session) approve(ctx context.Context, request Request) Answer {
	if s.Profile.ReadOnly {
		return Answer{Decision: Deny}
	}
	key := request.subject()
	if earlier, found := s.approved.Load(key); found {
		return earlier.(Answer)
	}
	request.Kind, request.AvailableDecisions = KindApproval, []Decision{ApproveOnce, ApproveSession, Deny, CancelTask}
	answer, err := s.host.Ask(ctx, s.displayed(request))
	if err != nil {
		return Answer{Decision: Deny}
	}
	if answer.Decision == ApproveSession {
		s.approved.Store(key, answer)
	}
	return answer
}

func (s *session) statusOf(call string, succeeded bool) string {
	if _, declined := s.declined.LoadAndDelete(call); declined {
		return Declined
	}
	if succeeded {
		return Succeeded
	}
	return Failed
}

// subject is what an approval for the run covers: the same command, the same files or the same tool.
func (r Request) subject() string {
	paths := make([]string, len(r.FileChanges))
	for i, change := range r.FileChanges {
		paths[i] = change.Path
	}
	if r.Category == CategoryTool && !r.LeavesSandbox {
		r.ToolInput = ""
	}
	return compact([]any{r.Category, r.Command, r.Cwd, r.Tool, r.ToolInput, paths, r.Permissions, r.LeavesSandbox})
}

// isCheck reports whether Gangway will run this very command itself, so that it needs no approval.
func (s *session) isCheck(command string) bool {
	return !s.Profile.ReadOnly && slices.Contains(s.Checks, command)
}

// inquire returns for each question the labels that were chosen, then any free text.
// It gives questions and options their ids. A question that cannot be asked has no answers.
func (s *session) inquire(ctx context.Context, questions []Question) ([][]string, bool) {
	if len(questions) == 0 || len(questions) > maxListed {
		return nil, false
	}
	request := Request{Kind: KindQuestion}
	cut, share := &request.Truncated, maxTextBytes/len(questions)
	for i, question := range questions {
		options := clipList(question.Options, cut)
		question.ID, question.Prompt, question.Options = "q"+strconv.Itoa(i+1), s.show(question.Prompt, share, cut), nil
		for j, option := range options {
			limit := share / len(options)
			question.Options = append(question.Options, Option{"o" + strconv.Itoa(j+1), s.show(option.Label, limit, cut), s.show(option.Description, limit, cut)})
		}
		question.AllowFreeText = true
		request.Questions = append(request.Questions, question)
	}
	answer, err := s.host.Ask(ctx, request)
	if err != nil {
		return nil, false
	}
	answers := make([][]string, len(questions))
	for i, question := range request.Questions {
		reply, _ := answer.to(question)
		for j, option := range question.Options {
			if slices.Contains(reply.SelectedOptionIDs, option.ID) {
				answers[i] = append(answers[i], questions[i].Options[j].Label)
			}
		}
		if reply.Text != "" {
			answers[i] = append(answers[i], reply.Text)
		}
	}
	return answers, true
}

// object is a JSON object on its way out.
type object = map[string]any

// compact is for values that are known to encode.
func compact(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// waiting tracks the agent's open requests, each answered from a goroutine of
// its own so that the agent's other messages are still read.
type waiting struct {
	withdrawals sync.Map
	group       sync.WaitGroup
}

func (w *waiting) serve(ctx context.Context, id string, answer func(context.Context)) {
	ctx, withdraw := context.WithCancel(ctx)
	w.withdrawals.Store(id, withdraw)
	w.group.Go(func() {
		defer w.withdraw(id)
		answer(ctx)
	})
}

func (w *waiting) withdraw(id string) {
	if withdraw, found := w.withdrawals.LoadAndDelete(id); found {
		withdraw.(context.CancelFunc)()
	}
}

func (w *waiting) close() {
	for id := range w.withdrawals.Range {
		w.withdraw(id.(string))
	}
	w.group.Wait()
}
