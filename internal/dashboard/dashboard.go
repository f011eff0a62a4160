// Package dashboard shows what Gangway did and does, as read-only pages.
//
// It reads the state directory as any other process would. A page is live
// because its script asks for it again, so no call ever waits for a viewer.
package dashboard

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"gangway/internal/app"
	"gangway/internal/dashboard/view"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/identity"
)

const (
	root = string(view.Root)

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// pagesAtOnce bounds the memory and the cores that viewers take.
	pagesAtOnce  = 2
	pagePatience = 30 * time.Second
)

// Options are what a Dashboard shows.
type Options struct {
	App *app.App
	// Open, if set, makes the App that pages read. A server's own has one connection to the ledger, which its calls need.
	Open     func() (*app.App, error)
	Accounts *identity.Directory
	// CommandFlags end every command that a page suggests.
	CommandFlags string
	// Gateway says that the server passes its calls on, and so has no record of them.
	Gateway bool
}

// Dashboard does nothing until a page is asked for.
type Dashboard struct {
	options  Options
	renderer renderer
	turns    chan struct{}

	mu     sync.Mutex
	source *source
}

// New returns a dashboard, which [Dashboard.ForToken] or [Dashboard.ForOwners] serves.
func New(options Options) *Dashboard {
	return &Dashboard{options: options, renderer: renderer{commandFlags: options.CommandFlags}, turns: make(chan struct{}, pagesAtOnce)}
}

// Close releases the App that Open made.
func (d *Dashboard) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.source != nil && d.options.Open != nil {
		d.source.Close()
	}
}

func (d *Dashboard) open() (_ *source, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.source == nil {
		a := d.options.App
		if d.options.Open != nil {
			if a, err = d.options.Open(); err != nil {
				return nil, err
			}
		}
		d.source = newSource(a, d.options)
	}
	return d.source, nil
}

// section is an entry of the navigation, with its list and the page of one of its rows.
type section struct {
	path, title string
	list, one   loader
}

// loader fills in a page's name and body. It may also set its title, and end its liveness.
type loader func(*source, *http.Request, *view.Page) error

func sections() []section {
	return []section{
		{"", "Overview", (*source).home, nil},
		{"calls", "Calls", (*source).calls, nil},
		{"events", "Events", (*source).events, nil},
		{"jobs", "Jobs", (*source).jobs, (*source).job},
		{"tasks", "Tasks", (*source).tasks, (*source).task},
		{"changes", "Changes", (*source).changes, (*source).change},
		{"leases", "Leases", (*source).leases, nil},
		{"machines", "Machines", (*source).machines, nil},
		{"plugins", "Plugins", (*source).plugins, nil},
	}
}

func (d *Dashboard) handler(g gate) http.Handler {
	mux := http.NewServeMux()
	page := func(pattern, within string, load loader) {
		mux.HandleFunc("GET "+root+pattern, d.admitting(g, func(w http.ResponseWriter, r *http.Request, account string) {
			d.servePage(w, r, d.frame(within, account), load)
		}))
	}
	for _, s := range sections() {
		page(cmp.Or(s.path, "{$}"), s.title, s.list)
		if s.one != nil {
			page(s.path+"/{id}", s.title, s.one)
		}
	}
	page("traces/{id}", "Calls", (*source).trace)
	page("", "", func(*source, *http.Request, *view.Page) error {
		return fault.New(fault.NotFound, "page_not_found", "There is no such page.").WithHint("Check the link, or start from the overview.")
	})
	mux.HandleFunc("GET "+root+"search", d.admitting(g, func(w http.ResponseWriter, r *http.Request, _ string) {
		http.Redirect(w, r, string(destination(r.URL.Query().Get("q"))), http.StatusSeeOther)
	}))
	mux.HandleFunc("GET "+root+"static/{file...}", serveStatic)
	d.routeSignIn(mux, g)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		// Under no-referrer a browser would post a form with "Origin: null".
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// frame is what surrounds every page for somebody who has signed in.
func (d *Dashboard) frame(within, account string) view.Page {
	settings := d.options.App.Settings
	page := view.Page{
		Title: within, Live: true, Env: cmp.Or(settings.Env, "default"), StateDir: settings.StateDir, Version: app.Version(),
		Account: account, SignOut: view.Root + signOutPath,
	}
	page.WorkIsElsewhere = d.options.Gateway && within != "Machines"
	for _, s := range sections() {
		page.Nav = append(page.Nav, view.Choice{Link: view.Link{Text: s.title, Href: view.Root + view.Href(s.path)}, Current: s.title == within})
	}
	return page
}

func (d *Dashboard) servePage(w http.ResponseWriter, r *http.Request, page view.Page, load loader) {
	ctx, stop := context.WithTimeout(r.Context(), pagePatience)
	defer stop()
	if err := d.fill(r.WithContext(ctx), &page, load); err != nil {
		d.showProblem(w, r, page, err)
	} else {
		d.show(w, r, http.StatusOK, page)
	}
}

func (d *Dashboard) fill(r *http.Request, page *view.Page, load loader) error {
	select {
	case d.turns <- struct{}{}:
		defer func() { <-d.turns }()
	case <-r.Context().Done():
		return r.Context().Err()
	}
	s, err := d.open()
	if err == nil {
		err = checkQuery(r)
	}
	if err != nil {
		return err
	}
	if err := load(s, r, page); err != nil {
		coded := *fault.From(err)
		// It may repeat a part of the address.
		coded.Message = s.mask(coded.Message)
		return &coded
	}
	page.Title = s.shown(page.Title)
	s.maskAll(page.Body)
	return nil
}

func (d *Dashboard) showProblem(w http.ResponseWriter, r *http.Request, page view.Page, err error) {
	coded := fault.From(err)
	status := cmp.Or(map[fault.Code]int{
		fault.NotFound: http.StatusNotFound, fault.InvalidRequest: http.StatusBadRequest,
		fault.Unavailable: http.StatusServiceUnavailable, fault.Timeout: http.StatusServiceUnavailable,
	}[coded.Code], http.StatusInternalServerError)
	if status == http.StatusInternalServerError && !errors.Is(r.Context().Err(), context.Canceled) {
		d.options.App.Log.Warn("a dashboard page cannot be shown", "page", r.Pattern, "error", err, "cause", coded.Unwrap())
	}
	page.Name, page.Title, page.Live = view.ProblemPage, http.StatusText(status), false
	page.Body = &view.Problem{Code: status, Message: coded.Message, Hint: coded.Hint}
	d.show(w, r, status, page)
}

func (d *Dashboard) show(w http.ResponseWriter, r *http.Request, status int, page view.Page) {
	html, err := d.renderer.render(page)
	if err != nil {
		d.options.App.Log.Error("a dashboard page cannot be drawn", "page", page.Name, "error", err)
		http.Error(w, "This page cannot be drawn. Gangway's log says why.", http.StatusInternalServerError)
		return
	}
	if status == http.StatusOK && unchanged(w, r, html) {
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(html) // The viewer has left.
}

// unchanged answers a viewer who has this content already.
func unchanged(w http.ResponseWriter, r *http.Request, content []byte) bool {
	tag := `"` + ident.Digest(content)[:32] + `"`
	w.Header().Set("ETag", tag)
	// A proxy that compresses marks the tag as weak.
	if strings.TrimPrefix(r.Header.Get("If-None-Match"), "W/") != tag {
		return false
	}
	w.WriteHeader(http.StatusNotModified)
	return true
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	content, err := fs.ReadFile(assets, "static/"+name)
	// The system's own table may call a script plain text, which nosniff then refuses.
	kind := map[string]string{"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml"}[name[strings.LastIndexByte(name, '.')+1:]]
	if err != nil || kind == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	if !unchanged(w, r, content) {
		w.Header().Set("Content-Type", kind)
		_, _ = w.Write(content) // The viewer has left.
	}
}
