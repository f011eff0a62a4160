package supervisor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"gangway/internal/browser"
	"gangway/internal/browser/page"
	"gangway/internal/charset"
	"gangway/internal/fault"
)

const (
	maxTitle      = 120
	maxURL        = 300
	maxCandidates = 10
)

// tab is a page that a browser has open, attached or not.
type tab struct {
	number    int64
	id        string
	target    target.ID
	opener    string
	browser   *connection
	gone      chan struct{}
	attaching turn

	// These are guarded by the supervisor's lock.
	title, url string
	attached   *Tab
}

// isTab leaves out workers, frames, pages that are loaded ahead, and the browser's own tools.
func isTab(info *target.Info) bool {
	return info != nil && info.Type == "page" && info.Subtype == "" && !strings.HasPrefix(info.URL, "devtools://")
}

// note takes in what an event says about a target.
func (c *connection) note(info *target.Info) {
	if !isTab(info) {
		return
	}
	s := c.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	t := c.tabs[info.TargetID]
	if t == nil {
		if c.Browser().Err() != nil {
			return
		}
		t = &tab{target: info.TargetID, browser: c, gone: make(chan struct{}), attaching: newTurn()}
		t.number, t.id = s.ids.next()
		c.tabs[t.target], s.tabs[t.id] = t, t
		if opener := c.tabs[info.OpenerID]; opener != nil {
			if t.opener = opener.id; opener.attached != nil && opener.attached.inUse() {
				go t.adopt()
			}
		}
	}
	t.title, t.url = info.Title, info.URL
}

func (c *connection) forget(id target.ID) {
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	if t := c.tabs[id]; t != nil {
		t.drop()
	}
}

func (c *connection) forgetAll() {
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	for _, t := range c.tabs {
		t.drop()
	}
}

func (t *tab) drop() {
	delete(t.browser.tabs, t.target)
	delete(t.browser.supervisor.tabs, t.id)
	close(t.gone)
}

// refresh asks for titles, whose changes the browser does not always announce.
func (c *connection) refresh(ctx context.Context) error {
	found, err := cdp.Call(ctx, c.Browser(), target.GetTargets, target.GetTargetsParams{})
	c.supervisor.mu.Lock()
	defer c.supervisor.mu.Unlock()
	for _, info := range found.TargetInfos {
		if t := c.tabs[info.TargetID]; t != nil {
			t.title, t.url = info.Title, info.URL
		}
	}
	return err
}

// tabsWhere returns tabs, the oldest first. keep runs under the lock.
func (s *Supervisor) tabsWhere(keep func(*tab) bool) []*tab {
	s.mu.Lock()
	defer s.mu.Unlock()
	var tabs []*tab
	for _, t := range s.tabs {
		if t.browser.Browser().Err() == nil && keep(t) {
			tabs = append(tabs, t)
		}
	}
	slices.SortFunc(tabs, func(a, b *tab) int { return cmp.Compare(a.number, b.number) })
	return tabs
}

func (s *Supervisor) find(id string) (*tab, error) {
	s.mu.Lock()
	t := s.tabs[id]
	s.mu.Unlock()
	if t != nil && t.browser.Browser().Err() == nil {
		return t, nil
	}
	return nil, s.noSuchTab(id)
}

func (s *Supervisor) noSuchTab(id string) *fault.Error {
	err := fault.New(fault.NotFound, "tab_not_found", "There is no tab %.40q.", id)
	if s.ids.issued(id) {
		err = fault.New(fault.NotFound, "tab_closed", "Tab %s has closed, alone or with its browser.", id)
	}
	open := s.tabsWhere(func(t *tab) bool { return t.id != id })
	var candidates []string
	for _, t := range open[max(0, len(open)-maxCandidates):] {
		candidates = append(candidates, t.id)
	}
	return err.WithHint("List or open tabs with browser_tabs.").WithCandidates(candidates...)
}

func (t *tab) info() browser.TabInfo {
	s := t.browser.supervisor
	s.mu.Lock()
	title, url, mask := t.title, page.WithoutPassword(t.url), s.pages.Mask
	if t.attached != nil {
		mask = t.attached.Page.Mask
	}
	s.mu.Unlock()
	// The browser calls a page that has no title by its address, partly unescaped, which no mask would know.
	scheme, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	if host = host[strings.LastIndex(host, "@")+1:]; title == url || strings.HasPrefix(strings.TrimPrefix(title, scheme+"://")+"/", host+"/") {
		title = ""
	}
	return browser.TabInfo{ID: t.id, Title: charset.Clip(mask(title), maxTitle), URL: charset.Clip(mask(url), maxURL), Opener: t.opener}
}
