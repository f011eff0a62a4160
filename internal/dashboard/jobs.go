package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gangway/internal/charset"
	"gangway/internal/dashboard/view"
	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/secret/mask"
	"gangway/internal/shell"
)

const (
	outputWindow = 32 << 10
	// outputMargin is read on each side of the window, to know a secret that the window cuts through.
	outputMargin = 8 << 10
	// longestEscape turns a count of bytes into a budget that any such bytes fit.
	longestEscape = len(`\u0000`)
)

func (s *source) jobs(r *http.Request, page *view.Page) error {
	q := newQuery(r, "jobs",
		choice("status", "Status", "staged", "queued", "running", "cleaning", "succeeded", "failed", "timed_out", "cancelled", "interrupted"), box("account", "Account"))
	cursor, err := number(q.get(cursorName))
	if err != nil {
		return err
	}
	found, next, err := s.Jobs.List(r.Context(), job.Query{Cursor: cursor, Limit: pageRows, Matches: func(j job.Job) bool {
		return q.is("status", string(j.Status)) && q.is("account", accountName(j.Authority.Account)) &&
			s.finds(q, j.ID, j.Label, j.Authority.Workspace) && (q.filters.Query == "" || s.finds(q, j.ID, s.jobLabel(j), j.Authority.Workspace))
	}})
	page.Name, page.Body = view.JobsPage, listOf(q, each(found, s.jobRow), cursorAt(next))
	return err
}

func (s *source) jobRow(j job.Job) view.JobRow {
	row := view.JobRow{
		ID: j.ID, Link: view.Link{Text: s.jobLabel(j), Href: pageOf(j.ID)}, Status: view.Status(j.Status), Ending: ending(j.ExitCode, j.Signal, j.Reason),
		Account: accountName(j.Authority.Account), Workspace: place(j.Authority.Workspace), At: j.CreatedAt,
	}
	if j.Status.Final() {
		row.Duration = j.Duration()
	}
	return row
}

// jobLabel drops the last word of a label that was cut, as no mask would know half a secret.
func (s *source) jobLabel(j job.Job) string {
	label := j.Label
	if utf8.RuneCountInString(label) == job.MaxLabelRunes {
		label = label[:strings.LastIndexAny(label, " \t\n")+1] + "…"
	}
	return mask.ByPrints(label, s.Jobs.SecretPrints(j))
}

func ending(exitCode *int, signal string, reason job.Reason) string {
	if exitCode != nil && reason == "" {
		return fmt.Sprint("exit ", *exitCode)
	}
	return cmp.Or(string(reason), signal)
}

func (s *source) job(r *http.Request, page *view.Page) error {
	j, err := s.Jobs.Get(r.Context(), r.PathValue("id"))
	if fault.Is(err, fault.NotFound) {
		return fault.From(err).WithHint("Search the events for its id.")
	}
	if err != nil {
		return err
	}
	definition, err := s.Jobs.Define(j)
	if err != nil {
		return err
	}
	prints := s.Jobs.SecretPrints(j)
	hide := func(text string) string { return s.mask(mask.ByPrints(text, prints)) }
	body := &view.Job{JobRow: s.jobRow(j), Trace: traceLink(j.Span.TraceID), Facts: jobFacts(j, definition), Commands: s.jobCommands(j)}
	body.Steps = append(steps(j, definition.Steps, j.Steps, false, hide), steps(j, definition.Finally, j.Finally, true, hide)...)
	body.Streams, err = s.streams(r, j, hide)
	page.Name, page.Title, page.Body, page.Live = view.JobPage, "Job "+j.ID, body, !j.Status.Final()
	return err
}

func jobFacts(j job.Job, definition job.Definition) []view.Fact {
	all := []view.Fact{
		code("Folder", j.Authority.Workspace), fact("Profile", string(j.Authority.Profile)), fact("Sandbox", j.Sandbox), fact("Kind", j.WorkKind), linked("Task", j.TaskID),
		fact("Cause", j.Cause), moment("Finished", j.FinishedAt), counted("Leftover processes", j.Leftovers),
		counted("Processes that survived", j.Survivors), counted("Recoveries", j.Recoveries),
	}
	for _, id := range definition.DependsOn {
		all = append(all, linked("Depends on", id))
	}
	if j.OutputLost {
		all = append(all, fact("Output", "The disk did not take all of it."))
	}
	return facts(all...)
}

func (s *source) jobCommands(j job.Job) (commands []view.Command) {
	if j.Status == job.Staged {
		commands = []view.Command{{Label: "Inspect", Line: s.command("job inspect", j.ID)}, {Label: "Start", Line: s.command("job start", j.ID)}}
	}
	if !j.Status.Final() {
		commands = append(commands, view.Command{Label: "Cancel", Line: s.command("job cancel", j.ID)})
	}
	return commands
}

func steps(j job.Job, defined []job.StepDefinition, results []job.StepResult, finally bool, hide func(string) string) (shown []view.Step) {
	for i, step := range defined {
		result := job.StepResult{Status: job.Queued}
		switch {
		case i < len(results):
			result = results[i]
		case !j.Plan:
			result = job.StepResult{Status: j.Status, ExitCode: j.ExitCode, Signal: j.Signal, Reason: j.Reason}
		case j.Status.Final():
			result.Status = job.Skipped
		}
		// Quotes would break a secret's shape, so they come second.
		words := each(step.Argv, func(word string) string { return shell.Word(hide(word)) })
		shown = append(shown, view.Step{
			Name: step.Name, Command: strings.Join(words, " "), Ending: ending(result.ExitCode, result.Signal, result.Reason),
			Status: view.Status(result.Status), Duration: time.Duration(result.DurationMS) * time.Millisecond, Finally: finally,
		})
	}
	return shown
}

// stream reads one of a job's two.
type stream struct {
	jobs   *job.Engine
	job    job.Job
	stderr bool
}

func (s stream) read(offset int64, budget int) (job.Excerpt, error) {
	// The other stream is read from its end, and so leaves this one the budget.
	selection := job.Selection{StdoutOffset: &offset, After: job.Offsets{Stderr: math.MaxInt64}, Budget: budget}
	if s.stderr {
		selection = job.Selection{StderrOffset: &offset, After: job.Offsets{Stdout: math.MaxInt64}, Budget: budget}
	}
	output, err := s.jobs.Output(s.job, selection)
	if s.stderr {
		return output.Stderr, err
	}
	return output.Stdout, err
}

// before returns the text that leads up to an offset, and where it ends, which is no later.
func (s stream) before(offset int64) (text string, end int64, err error) {
	// Text that was redrawn takes more bytes than it shows, so a budget may reach too far.
	from := max(0, offset-outputMargin)
	for budget := int(offset - from); budget > utf8.UTFMax; budget /= 2 {
		if excerpt, err := s.read(from, budget); err != nil || excerpt.Next <= offset {
			return excerpt.Text, excerpt.Next, err
		}
	}
	return "", from, nil
}

func (s *source) streams(r *http.Request, j job.Job, hide func(string) string) (shown []view.Stream, _ error) {
	ends, err := s.Jobs.Output(j, job.Selection{After: job.Offsets{Stdout: math.MaxInt64, Stderr: math.MaxInt64}, Budget: outputMargin})
	if err != nil || ends.Gone {
		return nil, err
	}
	shown = []view.Stream{{Name: "stdout", Size: ends.Stdout.Size}, {Name: "stderr", Size: ends.Stderr.Size}}
	if ends.Terminal {
		shown = []view.Stream{{Name: "terminal", Size: ends.Stdout.Size}}
	}
	for i := range shown {
		if err := (stream{s.Jobs, j, i == 1}).show(r, &shown[i], hide); err != nil {
			return nil, err
		}
	}
	return shown, nil
}

// show fills in the window that the address asks for, or the last one.
func (s stream) show(r *http.Request, shown *view.Stream, hide func(string) string) error {
	asked := r.URL.Query().Get(shown.Name)
	start, err := number(asked)
	if err != nil || shown.Size == 0 {
		return err
	}
	budget := 2 * (outputWindow + outputMargin)
	if asked == "" {
		start, budget = max(0, shown.Size-outputWindow), budget*longestEscape
	} else {
		start, shown.Latest = min(start, shown.Size), with(r, shown.Name, "")
	}
	before, begins, err := s.before(start)
	if err != nil {
		return err
	}
	window, err := s.read(begins, budget)
	if err == nil && window.More && window.Next <= start {
		// The head ends here, and the middle was not kept.
		before = ""
		window, err = s.read(start, budget)
	}
	if err != nil {
		return err
	}
	after, err := s.read(window.Next, outputMargin)
	shown.Text = maskBetween(before, window.Text, after.Text, hide)
	if window.Omitted != nil {
		shown.Text = fmt.Sprintf("[%d bytes were not kept]\n%s", window.Omitted[1]-window.Omitted[0], shown.Text)
	}
	if window.Omitted != nil {
		shown.Earlier = with(r, shown.Name, "0") // Only the head lies before the gap.
	} else if begins > 0 {
		shown.Earlier = with(r, shown.Name, strconv.FormatInt(max(0, start-outputWindow), 10))
	}
	if window.More && asked != "" {
		shown.Later = with(r, shown.Name, strconv.FormatInt(window.Next, 10))
	}
	return err
}

// maskBetween masks a text as it stands between two others.
func maskBetween(before, text, after string, hide func(string) string) string {
	whole := hide(before + text + after)
	whole = whole[charset.CommonPrefix(whole, hide(before)):]
	return strings.ToValidUTF8(whole[:len(whole)-charset.CommonSuffix(whole, hide(after))], "\uFFFD")
}
