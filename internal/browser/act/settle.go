package act

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gangway/internal/browser/page"
)

const (
	// afterglow is how long requests, frames and windows that an action set off are waited for.
	afterglow = 2 * time.Second
	// restless is how long a page that keeps changing is watched.
	restless = 500 * time.Millisecond
)

// settle waits until the page has finished reacting, as far as events tell.
func (r *run) settle(ctx context.Context) error {
	limit := r.within(pagePatience)
	var grace, calm time.Time
	for documents := -1; ; {
		arrived, err := r.await(ctx, limit, func() bool { return !r.activity.arriving(r.began) })
		if r.Loading = !arrived; err != nil || !arrived {
			return err
		}
		if now := r.activity.tally().documents; now != documents {
			documents, grace, calm = now, r.atMost(afterglow), time.Time{}
		}
		idle, err := r.await(ctx, grace, func() bool { return !r.activity.busy(r.began) })
		if err != nil {
			return err
		}
		if calm.IsZero() {
			calm = time.Now().Add(restless)
		}
		progress := r.activity.tally().progress
		if err := r.watchFrames(ctx, time.Until(calm)); err != nil {
			return err
		}
		done := idle && r.activity.tally().progress == progress && !r.activity.busy(r.began)
		if done || time.Now().After(grace) && !r.activity.arriving(r.began) || time.Now().After(limit) {
			r.Loading = r.activity.busy(r.began)
			return nil
		}
	}
}

func (r *run) watchFrames(ctx context.Context, span time.Duration) error {
	for _, frame := range slices.Compact([]*page.Frame{r.touched, r.page.Main()}) {
		err := r.unlessLeaving(ctx, frame, func(ctx context.Context) error {
			_, err := inFrame(ctx, frame, nil, "quiet", span.Milliseconds())
			return err
		})
		if err != nil && !moot(err) {
			return err
		}
	}
	return nil
}

// report fills in the result.
func (r *run) report(ctx context.Context) error {
	// A page may leave just as it is read. One that never stays is reported as loading.
	const attempts = 3
	for range attempts {
		if err := r.settle(ctx); err != nil {
			return err
		}
		err := r.unlessLeaving(ctx, r.page.Main(), r.compare)
		if !moot(err) {
			if err != nil {
				return err
			}
			break
		}
		if r.Loading {
			break
		}
		r.Loading = true
	}
	now := r.activity.tally()
	// The browser announces windows and downloads a moment after the page has.
	_, err := r.await(ctx, r.atMost(afterglow), func() bool {
		expectsNone := now.abandoned <= r.counts.abandoned || r.Action == "dismiss_dialog"
		return r.Downloads.count() > r.earlierDownloads || expectsNone && len(r.newTabs()) >= now.windows-r.counts.windows
	})
	r.NewTabs = r.newTabs()
	if r.Action != "upload" && now.choosers > r.counts.choosers {
		r.Note = "The page asks for a file: use action=upload on this target."
	}
	if begun := r.ownDownload(); begun != nil && r.Action != "download" {
		r.download = begun
		r.Note = fmt.Sprintf("The download of %q began: action=download saves it.", r.excerpt(begun.name))
	}
	return err
}

func (r *run) compare(ctx context.Context) error {
	change, err := r.page.Changes(ctx, r.before)
	if err != nil {
		return err
	}
	r.Result.URL, r.Title, r.Changes, r.Errors = change.URL, change.Title, change.Text, change.Errors
	if r.activity.tally().documents == r.counts.documents {
		return nil
	}
	const firstFailure = 400
	var status int
	err = r.page.Main().Eval(ctx, &status, `function () { return performance.getEntriesByType("navigation")[0]?.responseStatus; }`)
	if status >= firstFailure {
		r.Status = status
	}
	return err
}

func (r *run) newTabs() []string {
	return slices.DeleteFunc(r.Opened(), func(id string) bool { return slices.Contains(r.tabs, id) })
}
