package act

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"

	"gangway/internal/browser/devtools"
	"gangway/internal/fault"
)

// recentDownloads is how many are remembered for an action to find its own among.
const recentDownloads = 64

// Downloads follows the downloads of one browser. They go to its usual folder,
// since a person may be using it too, except while a download action waits.
type Downloads struct {
	browser *devtools.Session
	listen  func()

	mu      sync.Mutex
	begun   int
	recent  []*download
	staging string
	waiting int
}

type download struct {
	number     int
	guid, name string
	frame      cdp.FrameID

	// The lock of Downloads guards these.
	state   cdpbrowser.DownloadProgressState
	file    string
	claimed bool
}

// NewDownloads sends the browser nothing until the first action.
func NewDownloads(browser *devtools.Session) *Downloads {
	d := &Downloads{browser: browser}
	d.listen = sync.OnceFunc(func() {
		note(&d.mu, browser, cdpbrowser.DownloadWillBegin, func(e cdpbrowser.EventDownloadWillBegin) {
			d.begun++
			d.recent = append(d.recent[max(0, len(d.recent)-recentDownloads):], &download{number: d.begun, guid: e.GUID, name: e.SuggestedFilename, frame: e.FrameID})
		})
		note(&d.mu, browser, cdpbrowser.DownloadProgress, func(e cdpbrowser.EventDownloadProgress) {
			for _, one := range d.recent {
				if one.guid == e.GUID {
					one.state, one.file = e.State, cmp.Or(e.FilePath, one.file)
				}
			}
		})
		d.mu.Lock()
		defer d.mu.Unlock()
		d.direct()
	})
	return d
}

// direct tells the browser where downloads go now. Under the lock, its commands keep their order.
func (d *Downloads) direct() {
	params := cdpbrowser.SetDownloadBehaviorParams{Behavior: "default", EventsEnabled: new(true)}
	if d.waiting > 0 {
		params.Behavior, params.DownloadPath = "allowAndName", d.staging
	}
	devtools.Send(d.browser, cdpbrowser.SetDownloadBehavior, params)
}

// divert sends downloads to a private folder until undo is called. That is not in the state
// directory, from which the file tools would refuse to copy.
func (d *Downloads) divert() (undo func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.staging == "" {
		if d.staging, err = os.MkdirTemp("", "gangway-downloads-"); err != nil {
			return nil, fault.FromOS(err, "the folder for downloads")
		}
	}
	d.waiting++
	d.direct()
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.waiting--
		d.direct()
	}, nil
}

// Close removes what was downloaded and never saved.
func (d *Downloads) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if filepath.IsAbs(d.staging) {
		_ = os.RemoveAll(d.staging) // The system clears its temporary files in the end.
	}
}

func (d *Downloads) count() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.begun
}

// claim gives the first download after a count that is wanted to one caller only.
func (d *Downloads) claim(after int, wanted func(cdp.FrameID) bool) *download {
	d.mu.Lock()
	defer d.mu.Unlock()
	at := slices.IndexFunc(d.recent, func(one *download) bool { return one.number > after && !one.claimed && wanted(one.frame) })
	if at < 0 {
		return nil
	}
	d.recent[at].claimed = true
	return d.recent[at]
}

func (d *Downloads) progress(one *download) (state cdpbrowser.DownloadProgressState, file Download) {
	d.mu.Lock()
	defer d.mu.Unlock()
	path := one.file
	// Older browsers do not say where the file is.
	if path == "" && d.staging != "" {
		path = filepath.Join(d.staging, filepath.Base(one.guid))
	}
	return one.state, Download{Name: one.name, File: path, Staged: filepath.Base(path) == one.guid}
}

// ownDownload claims a download that the action began: in the tab, or in a window that it opened.
func (r *run) ownDownload() *download {
	openedWindow := r.activity.tally().windows > r.counts.windows
	return r.Downloads.claim(r.earlierDownloads, func(frame cdp.FrameID) bool {
		return openedWindow || frame == "" || r.page.HasFrame(frame)
	})
}

// catchUp finds the tab's latest download, which may have begun after its action had ended.
func (r *run) catchUp() {
	for late := r.Downloads.claim(0, r.page.HasFrame); late != nil; late = r.Downloads.claim(0, r.page.HasFrame) {
		if r.download == nil || late.number > r.download.number {
			r.download = late
		}
	}
}

func (r *run) fetch(ctx context.Context) error {
	limit := r.within(pagePatience)
	if r.isSet() || r.URL != "" {
		undo, err := r.Downloads.divert()
		if err != nil {
			return err
		}
		defer undo()
		if err := r.forceDownloads(ctx); err != nil {
			return err
		}
		if r.download = nil; r.isSet() {
			err = r.clickOn(ctx, r.Target, plainClick)
		} else {
			err = r.navigate(ctx)
		}
		if err == nil {
			_, err = r.await(ctx, limit, func() bool { r.download = r.ownDownload(); return r.download != nil })
		}
		if err != nil {
			return err
		}
	} else {
		r.catchUp()
	}
	if r.download == nil {
		missing := fault.New(fault.NotFound, "no_download", "No download began.")
		if opened := r.newTabs(); len(opened) > 0 {
			return missing.WithHint("Tab %s opened. If it shows the file, download its url.", opened[0])
		}
		return missing.WithHint("Read the page: it may ask for something first. If it shows the file, download its url.")
	}
	var state cdpbrowser.DownloadProgressState
	var file Download
	ended, err := r.await(ctx, limit, func() bool {
		state, file = r.Downloads.progress(r.download)
		return state == "completed" || state == "canceled"
	})
	switch {
	case err != nil:
		return err
	case !ended:
		return fault.New(fault.Timeout, "download_unfinished", "The download of %q goes on.", r.excerpt(file.Name)).WithHint("Call download again, with no target or url.")
	case state == "canceled":
		r.download = nil
		return fault.New(fault.NetworkError, "download_failed", "The download of %q broke off, or the browser refused it.", r.excerpt(file.Name)).WithHint("Try it again.")
	}
	file.Name = r.page.Mask(file.Name)
	r.Download = &file
	return nil
}
