package act

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"gangway/internal/browser/devtools"
)

// forceDownloads has the browser save a file that it would show, such as a PDF, until the action ends.
// Asking for the file again would not do for the answer to a form, or for a link that works once.
func (r *run) forceDownloads(ctx context.Context) error {
	session := r.page.Session
	stop := devtools.On(session, fetch.RequestPaused, func(e fetch.EventRequestPaused) {
		if headers := asAttachment(e.ResponseHeaders); headers != nil && e.FrameID == r.activity.main && e.ResponseStatusCode == http.StatusOK {
			devtools.Send(session, fetch.ContinueResponse, fetch.ContinueResponseParams{RequestID: e.RequestID, ResponseCode: http.StatusOK, ResponseHeaders: headers})
		} else {
			devtools.Send(session, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID})
		}
	})
	r.cleanup = append(r.cleanup, func() {
		devtools.Send(session, fetch.Disable, cdp.Empty{}) // This lets go of what is paused.
		stop()
	})
	documents := &fetch.RequestPattern{ResourceType: network.ResourceTypeDocument, RequestStage: fetch.RequestStageResponse}
	return devtools.Do(ctx, session, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{documents}})
}

// asAttachment rewrites the headers of a file that is to be shown, and keeps its name. For all else it returns nil.
func asAttachment(headers []*fetch.HeaderEntry) []*fetch.HeaderEntry {
	const disposition = "Content-Disposition"
	sent := http.Header{}
	for _, header := range headers {
		sent.Add(header.Name, header.Value)
	}
	// A page may be a step on the way to the file.
	if kind := strings.ToLower(sent.Get("Content-Type")); kind == "" || strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "application/xhtml") {
		return nil
	}
	how, name, _ := strings.Cut(sent.Get(disposition), ";")
	switch {
	case strings.EqualFold(strings.TrimSpace(how), "attachment"):
		return nil
	case strings.Contains(how, "="): // Some servers send only the name.
		name = sent.Get(disposition)
	}
	others := slices.DeleteFunc(slices.Clone(headers), func(header *fetch.HeaderEntry) bool { return strings.EqualFold(header.Name, disposition) })
	return append(others, &fetch.HeaderEntry{Name: disposition, Value: "attachment;" + name})
}
