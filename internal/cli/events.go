package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/charset"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

const (
	shownEvents = 100
	eventPage   = 1000
	eventPoll   = 200 * time.Millisecond
	// lostPoll is how often a follower looks for work that ended, or was lost, with no process to see it.
	lostPoll = 2 * time.Second
)

func eventsCommand(flags *shared) *cobra.Command {
	var filter store.EventFilter
	var follow bool
	var limit uint
	var since time.Duration
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show, follow, export or verify the record of what was done",
		Long: "Show the latest events, oldest first. With --json each is a line of JSON, and all are\n" +
			"printed unless --limit or --follow is given.",
		Example: "  gangway events --follow\n  gangway events --status failed --since 24h\n  gangway events --json > events.jsonl",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if given := cmd.Flags().Changed; !given("limit") && (given("after") || flags.json && !follow) {
				limit = 0
			}
			if since < 0 {
				return errors.New("--since takes how long ago, such as 30m or 24h")
			} else if since > 0 {
				filter.Since = time.Now().Add(-since)
			}
			if filter.TraceID == telemetry.Uncorrelated {
				filter.TraceID, filter.Uncorrelated = "", true
			}
			return flags.withApp(cmd, func(a *app.App) error {
				feed := eventFeed{app: a, filter: filter, json: flags.json, out: bufio.NewWriter(cmd.OutOrStdout())}
				err := feed.run(cmd.Context(), int(min(limit, 1<<30)), follow)
				if follow && cmd.Context().Err() != nil {
					return nil //nolint:nilerr // An interrupt is how following ends.
				}
				if err == nil && !feed.printed && !flags.json {
					fmt.Fprintln(cmd.ErrOrStderr(), "No events.")
				}
				return err
			})
		},
	}
	set := cmd.Flags()
	set.BoolVarP(&follow, "follow", "f", false, "go on printing events as they come")
	set.UintVarP(&limit, "limit", "n", shownEvents, "begin with the latest `N`; 0 is all")
	set.Int64Var(&filter.After, "after", 0, "all events after this `SEQUENCE`")
	set.DurationVar(&since, "since", 0, "only those of the last `DURATION`, such as 24h")
	set.StringVar(&filter.Type, "type", "", "only this `TYPE`, such as tool.failed, or family, such as job")
	set.StringVar(&filter.TraceID, "trace", "", "only this trace `ID`, or uncorrelated")
	set.StringVar(&filter.RunID, "call", "", "only the call of this `ID`, and what it caused")
	set.StringVar(&filter.TaskID, "task", "", "only this task `ID`")
	set.StringVar(&filter.JobID, "job", "", "only this job `ID`")
	set.StringVar(&filter.Tool, "tool", "", "only this `TOOL`")
	set.StringVar(&filter.Account, "account", "", "only this `ACCOUNT`, by name or id, or local")
	set.StringVar(&filter.Status, "status", "", "only this `STATUS`, such as failed")
	set.StringVar(&filter.Text, "search", "", "only those that hold this `TEXT`")
	cmd.AddCommand(verifyEventsCommand(flags))
	return cmd
}

// hasLedger is asked first by commands that only look, which must not create one.
func hasLedger(a *app.App) bool {
	_, err := os.Stat(filepath.Join(a.Settings.StateDir, store.FileName))
	return !errors.Is(err, fs.ErrNotExist)
}

// eventFeed prints events in pages, so that its memory does not grow with the history.
type eventFeed struct {
	app *app.App
	// filter.After is how far the feed has come.
	filter  store.EventFilter
	json    bool
	out     *bufio.Writer
	printed bool
}

func (f *eventFeed) run(ctx context.Context, latest int, follow bool) error {
	var looked time.Time
	for {
		if hasLedger(f.app) {
			if time.Since(looked) > lostPoll {
				// A ledger that cannot be written can still be read.
				_, looked = f.app.Overview.CatchUp(ctx), time.Now()
			}
			if err := f.catchUp(ctx, latest); err != nil {
				return err
			}
		}
		if latest = 0; !follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(eventPoll):
		}
	}
}

// catchUp prints what is new, or only the latest of that.
func (f *eventFeed) catchUp(ctx context.Context, latest int) error {
	last, err := f.app.Ledger.LastSequence(ctx)
	if err != nil || last <= f.filter.After {
		return err
	}
	if f.filter.Before = last + 1; f.filter.Account != "" {
		// An id stays as it is, and so does a name until it has an event.
		if f.filter.Account, err = f.app.Ledger.EventAccount(ctx, f.filter.Account); err != nil {
			return err
		}
	}
	for back := f.filter; latest > 0; latest -= back.Limit {
		back.Limit = min(latest, eventPage)
		page, err := f.app.Ledger.Events(ctx, back)
		if err != nil {
			return err
		}
		if len(page) < back.Limit {
			break
		}
		if back.Before = page[len(page)-1].Sequence; latest == back.Limit {
			f.filter.After = back.Before - 1
		}
	}
	forward := f.filter
	for forward.Oldest, forward.Limit = true, eventPage; ; {
		page, err := f.app.Ledger.Events(ctx, forward)
		for i := 0; err == nil && i < len(page); i++ {
			forward.After, f.printed = page[i].Sequence, true
			if f.json {
				err = printJSON(f.out, page[i])
			} else {
				err = printEvent(f.out, page[i])
			}
		}
		if err != nil || len(page) < eventPage {
			f.filter.After = last
			return cmp.Or(err, f.out.Flush())
		}
	}
}

func printEvent(out io.Writer, e telemetry.Event) error {
	took, details := "", string(e.Data)
	if e.Duration > 0 {
		took = e.Duration.Round(100 * time.Microsecond).String()
	}
	if strings.HasPrefix(e.Type, "tool.") {
		data := telemetry.DataOfCall(e)
		details = strings.TrimSpace(data.Reason + " " + string(data.Arguments))
	}
	cells := []string{e.Tool, e.TaskID, e.JobID, e.AgentID, when(e.Account != "local", e.Account), took, when(details != "{}", details)}
	cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	// Callers chose some of this text, so none of it may steer the terminal.
	_, err := fmt.Fprintln(out, charset.Visible(fmt.Sprintf("%s  %5d  %-32s  %-16s  %s",
		e.Time.Format(time.DateTime), e.Sequence, cmp.Or(e.TraceID, telemetry.Uncorrelated), e.Type, strings.Join(cells, "  "))))
	return err
}
