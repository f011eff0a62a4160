package supervisor

import (
	"context"
	"os"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"gangway/internal/browser"
	"gangway/internal/browser/devtools"
)

// status starts no managed browser, but tries to reach any other.
func (s *Supervisor) status(ctx context.Context, choice browser.Choice, _ browser.None) (browser.Status, error) {
	status := browser.Status{Way: choice.Way()}
	c := s.connected(choice)
	var err error
	if status.Way == browser.Managed {
		if c != nil {
			choice = c.choice
		} else {
			_, err = choice.Program()
		}
		status.Profile, status.Headless = choice.Profile, new(choice.IsHeadless())
		profiles, _ := os.ReadDir(s.dir.Profiles()) // There may be none yet.
		for _, profile := range profiles {
			if profile.IsDir() {
				status.Profiles = append(status.Profiles, profile.Name())
			}
		}
	} else {
		c, err = s.connect(ctx, choice)
	}
	if err != nil {
		problem := explain(err)
		status.Problem, status.Hint = problem.Message, problem.Hint
	}
	if c != nil {
		status.Connected, status.Version = true, c.version
		status.Tabs = len(s.tabsWhere(func(t *tab) bool { return t.browser == c }))
	}
	return status, nil
}

// list covers every managed profile that is running, and starts none.
func (s *Supervisor) list(ctx context.Context, choice browser.Choice, _ browser.None) ([]browser.TabInfo, error) {
	shown := func(t *tab) bool { return t.browser.choice.Way() == browser.Managed }
	if choice.Way() != browser.Managed {
		c, err := s.connect(ctx, choice)
		if err != nil {
			return nil, err
		}
		shown = func(t *tab) bool { return t.browser == c }
	}
	refreshed := map[*connection]bool{}
	for _, t := range s.tabsWhere(shown) {
		if c := t.browser; !refreshed[c] {
			refreshed[c] = true
			// A managed browser that has just ended has no tabs.
			if err := c.guard(ctx, c.refresh); err != nil && (c.Process == nil || c.Browser().Err() == nil) {
				return nil, err
			}
		}
	}
	var tabs []browser.TabInfo
	for _, t := range s.tabsWhere(shown) {
		info := t.info()
		if own := t.browser.choice; own.Way() == browser.Managed && own.Profile != choice.Profile {
			info.Profile = own.Profile
		}
		tabs = append(tabs, info)
	}
	return tabs, nil
}

// open attaches before it navigates, so that no error or dialog of the page is missed.
func (s *Supervisor) open(ctx context.Context, choice browser.Choice, in browser.NewTab) (browser.TabInfo, error) {
	c, err := s.connect(ctx, choice)
	if err != nil {
		return browser.TabInfo{}, err
	}
	params := target.CreateTargetParams{URL: "about:blank", Background: &in.Background}
	if in.Window {
		params.NewWindow = &in.Window
	}
	var created target.CreateTargetResult
	if err := c.guard(ctx, func(ctx context.Context) (err error) {
		created, err = cdp.Call(ctx, c.Browser(), target.CreateTarget, params)
		return err
	}); err != nil {
		return browser.TabInfo{}, err
	}
	c.note(&target.Info{TargetID: created.TargetID, Type: "page", URL: params.URL})
	made := s.tabsWhere(func(t *tab) bool { return t.browser == c && t.target == created.TargetID })
	if len(made) == 0 {
		return browser.TabInfo{}, browserClosed()
	}
	t := made[0]
	err = t.use(ctx, func(ctx context.Context, attached *Tab) error {
		if err := attached.Page.Ready(ctx); err != nil || in.URL == "" {
			return err
		}
		if err := attached.actor.Open(ctx, in.URL); err != nil {
			return err
		}
		return c.refresh(ctx)
	})
	if err != nil {
		// The caller never learns the id, so the tab would be left behind.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*pingInterval)
		defer cancel()
		_ = t.close(ctx) // The first error is the one to report.
	}
	return t.info(), err
}

func (s *Supervisor) activate(ctx context.Context, _ browser.Choice, id string) (browser.TabInfo, error) {
	t, err := s.find(id)
	if err != nil {
		return browser.TabInfo{}, err
	}
	err = t.browser.guard(ctx, func(ctx context.Context) error {
		if err := t.activate(ctx); err != nil {
			return err
		}
		return t.browser.refresh(ctx)
	})
	return t.info(), err
}

func (t *tab) activate(ctx context.Context) error {
	return devtools.Do(ctx, t.browser.Browser(), target.ActivateTarget, target.ActivateTargetParams{TargetID: t.target})
}

// close returns when the tab has gone, which a hung page delays but cannot prevent.
func (s *Supervisor) close(ctx context.Context, _ browser.Choice, id string) (browser.None, error) {
	t, err := s.find(id)
	if err != nil {
		return browser.None{}, err
	}
	return browser.None{}, t.browser.guard(ctx, t.close)
}

func (t *tab) close(ctx context.Context) error {
	root := t.browser.Browser()
	for {
		err := devtools.Do(ctx, root, target.CloseTarget, target.CloseTargetParams{TargetID: t.target})
		select {
		case <-t.gone:
			return nil
		// The browser forgets the request if a navigation commits just then.
		case <-time.After(2 * pingInterval):
		}
		if err != nil {
			return err
		}
	}
}
