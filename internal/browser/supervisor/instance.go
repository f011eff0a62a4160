package supervisor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"gangway/internal/browser"
	"gangway/internal/browser/act"
	"gangway/internal/browser/devtools"
)

// turn is a lock that can be waited for with a context.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) give() { <-t }

// instance is one browser that callers can choose, connected or not.
type instance struct {
	source     Source
	connecting turn
	current    *connection
}

// connection is one life of an instance. Its tabs end with it.
type connection struct {
	*Link
	supervisor *Supervisor
	choice     browser.Choice
	version    string
	tabs       map[target.ID]*tab
	downloads  *act.Downloads
	hung       atomic.Bool
}

func keyOf(choice browser.Choice) string {
	switch way := choice.Way(); way {
	case browser.Managed:
		return "managed " + choice.Profile
	case browser.Endpoint:
		return "endpoint " + choice.Endpoint
	default:
		return string(way)
	}
}

// connected returns the live connection to the chosen browser, or nil.
func (s *Supervisor) connected(choice browser.Choice) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.browsers[keyOf(choice)]; i != nil && i.current != nil && i.current.Browser().Err() == nil {
		return i.current
	}
	return nil
}

// connect starts or reaches the chosen browser, unless that is done.
func (s *Supervisor) connect(ctx context.Context, choice browser.Choice) (*connection, error) {
	s.mu.Lock()
	i := s.browsers[keyOf(choice)]
	if i == nil {
		i = &instance{source: s.newSource(choice.Way()), connecting: newTurn()}
		s.browsers[keyOf(choice)] = i
	}
	s.mu.Unlock()

	if err := i.connecting.take(ctx); err != nil {
		return nil, err
	}
	defer i.connecting.give()
	if c := s.connected(choice); c != nil {
		return c, nil
	}
	link, err := i.source.Connect(ctx, choice)
	if err != nil {
		return nil, err
	}
	c := &connection{Link: link, supervisor: s, choice: choice, tabs: map[target.ID]*tab{}, downloads: act.NewDownloads(link.Browser())}
	if err := c.guard(ctx, c.discover); err != nil {
		link.release()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i.current = c
	return c, nil
}

// discover follows the browser's tabs, and attaches to none: they may be a person's own.
func (c *connection) discover(ctx context.Context) error {
	root := c.Browser()
	devtools.On(root, target.TargetCreated, func(e target.EventTargetCreated) { c.note(e.TargetInfo) })
	devtools.On(root, target.TargetInfoChanged, func(e target.EventTargetInfoChanged) { c.note(e.TargetInfo) })
	devtools.On(root, target.TargetDestroyed, func(e target.EventTargetDestroyed) { c.forget(e.TargetID) })
	context.AfterFunc(root.Context(), func() {
		c.forgetAll()
		c.release()
		c.downloads.Close()
	})
	version, err := cdp.Call(ctx, root, cdpbrowser.GetVersion, cdp.Empty{})
	if err != nil {
		return err
	}
	c.version = version.Product
	return devtools.Do(ctx, root, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true})
}

func (s *Supervisor) closeBrowsers() {
	s.mu.Lock()
	instances := slices.Collect(maps.Values(s.browsers))
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, i := range instances {
		if i.current != nil {
			closing.Go(i.current.release)
			closing.Go(i.current.downloads.Close)
		}
	}
	closing.Wait()
}
