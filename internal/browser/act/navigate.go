package act

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"

	"gangway/internal/browser/devtools"
	"gangway/internal/clock"
	"gangway/internal/fault"
)

// Open loads the first page of a new tab. It returns once that has loaded or shows a dialog,
// but does not wait long for the last image.
func (t *Tab) Open(ctx context.Context, url string) error {
	t.listen()
	r := &run{Tab: t, Request: Request{URL: url}, end: time.Now().Add(callPatience)}
	err := r.ready(ctx)
	if r.baseline = t.now(nil); err == nil {
		err = r.navigate(ctx)
	}
	if err == nil {
		_, err = r.await(ctx, r.within(pagePatience), func() bool { return !t.activity.arriving(r.began) })
	}
	if err == nil {
		_, err = r.await(ctx, r.within(elementPatience), func() bool { return t.activity.stageOf(t.activity.main) == loaded })
	}
	if isDialog(err) {
		return nil
	}
	return err
}

func (r *run) navigate(ctx context.Context) error {
	url, err := Address(r.URL)
	if err != nil {
		return err
	}
	var result cdppage.NavigateResult
	if err := r.setOut(ctx, cdppage.CommandNavigate, cdppage.NavigateParams{URL: url}, &result); err != nil {
		return err
	}
	switch {
	case result.IsDownload:
		_, err = r.await(ctx, r.atMost(afterglow), func() bool { return r.Downloads.count() > r.earlierDownloads })
		return err
	case result.ErrorText == "", result.ErrorText == "net::ERR_ABORTED", result.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		// The server answered, if only with a status, or the page went elsewhere by itself.
		return nil
	}
	// The browser's error page follows, and would cut short the next action.
	if _, err := r.await(ctx, r.atMost(afterglow), func() bool { return !r.activity.busy(r.began) }); err != nil {
		return err
	}
	return fault.New(fault.NetworkError, "navigation_failed", "The page could not be loaded: %s.", result.ErrorText).
		WithHint("%s", remedy(result.ErrorText))
}

func remedy(netError string) string {
	switch {
	case strings.HasPrefix(netError, "net::ERR_CERT_"):
		return "The browser does not trust the site's certificate. Tell the user."
	case strings.HasPrefix(netError, "net::ERR_SSL_"):
		return "The server may not speak https. Check the URL's scheme and port."
	case netError == "net::ERR_INVALID_AUTH_CREDENTIALS":
		return "The site asks for an HTTP login. Ask the user to sign in, in this browser."
	}
	return "Check the URL, and that its server is running."
}

// setOut sends a command that navigates. If the server never answers, it leaves the tab usable.
func (r *run) setOut(ctx context.Context, method string, params, result any) error {
	r.acted = true
	limited, cancel := context.WithDeadline(ctx, r.within(pagePatience))
	defer cancel()
	err := r.page.Main().Call(limited, method, params, result)
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		return err
	}
	devtools.Send(r.page.Session, cdppage.StopLoading, cdp.Empty{})
	return fault.New(fault.Timeout, "navigation_timeout", "The server did not answer in time, so loading was stopped.").WithHint("Try again with a larger wait_ms.")
}

// begin sends a navigation whose reply comes before any of its events.
func (r *run) begin(ctx context.Context, method string, params any) error {
	url := r.page.URL()
	if err := r.setOut(ctx, method, params, nil); err != nil {
		return err
	}
	_, err := r.await(ctx, r.atMost(afterglow), func() bool { return r.activity.tally().progress != r.counts.progress || r.page.URL() != url })
	return err
}

func (r *run) reload(ctx context.Context) error {
	return r.begin(ctx, cdppage.CommandReload, cdppage.ReloadParams{})
}

func (r *run) travel(ctx context.Context) error {
	history, err := cdp.Call(ctx, r.page.Session, cdppage.GetNavigationHistory, cdp.Empty{})
	if err != nil {
		return err
	}
	index := history.CurrentIndex + 1
	if r.Action == "back" {
		index = history.CurrentIndex - 1
	}
	if index < 0 || index >= int64(len(history.Entries)) {
		return fault.New(fault.NotFound, "no_history", "The tab has no page to go %s to.", r.Action).WithHint("Use navigate.")
	}
	entry := history.Entries[index]
	if err := checkUsable(entry.URL); err != nil {
		return err
	}
	return r.begin(ctx, cdppage.CommandNavigateToHistoryEntry, cdppage.NavigateToHistoryEntryParams{EntryID: entry.ID})
}

func (r *run) answer(ctx context.Context) error {
	dialog := r.page.Dialog()
	if dialog == nil {
		return fault.New(fault.NotFound, "no_dialog", "No alert, confirm or prompt is open in this tab.").WithHint("A dialog that the page draws has buttons to click.")
	}
	reply := cdppage.HandleJavaScriptDialogParams{Accept: r.Action == "accept_dialog", PromptText: dialog.Default}
	if r.Value != nil || r.Resource != "" {
		if dialog.Type != "prompt" {
			return invalid("Only a prompt takes a value, and this dialog is of type %s.", dialog.Type)
		}
		var err error
		if reply.PromptText, err = r.valueOf(r.Field); err != nil {
			return err
		}
	}
	r.acted = true
	if err := devtools.Do(ctx, dialog.Session, cdppage.HandleJavaScriptDialog, reply); err != nil {
		return err
	}
	for r.page.Dialog() == dialog {
		if err := clock.Sleep(ctx, eventPoll); err != nil {
			return err
		}
	}
	if dialog.Type == "beforeunload" && !reply.Accept {
		r.activity.stay()
	}
	return nil
}
