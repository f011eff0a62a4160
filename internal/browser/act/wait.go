package act

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"gangway/internal/browser/page"
	"gangway/internal/clock"
	"gangway/internal/fault"
)

const (
	waitPatience = 10 * time.Second
	networkIdle  = 500 * time.Millisecond
)

// Check refuses a condition that says nothing, or that could never hold.
func (c Condition) Check() error {
	switch {
	case !c.isSet() && c.State != "":
		return invalid("state needs a target.")
	case !c.isSet() && c.URLContains == "" && c.LoadState == "":
		return invalid("Name what to wait for: a target, url_contains or load_state.")
	case !slices.Contains([]string{"", "visible", "hidden", "attached", "detached", "enabled", "disabled", "checked", "unchecked"}, c.State):
		return invalid("There is no state %.40q.", c.State)
	case !slices.Contains([]string{"", "domcontentloaded", "load", "networkidle"}, c.LoadState):
		return invalid("There is no load_state %.40q.", c.LoadState)
	}
	return c.check()
}

// Wait returns when a condition holds. It runs beside any action.
func (t *Tab) Wait(ctx context.Context, c Condition) (waited Waited, err error) {
	if err := c.Check(); err != nil {
		return waited, err
	}
	t.engage()
	c.State = cmp.Or(c.State, "visible")
	began, patience := time.Now(), min(cmp.Or(c.Timeout, waitPatience), callPatience)
	for attempt := 1; ; attempt++ {
		var unmet string
		err := t.unlessLeaving(ctx, t.page.Main(), func(ctx context.Context) (err error) {
			if unmet, err = t.unmetByPage(ctx, c); err == nil && unmet == "" && c.isSet() {
				waited.Found, unmet, err = t.unmetByTarget(ctx, c)
			}
			return err
		})
		switch {
		case moot(err) && (c.Ref == "" || !page.IsStale(err) || unmet != ""):
			unmet = "the tab is between pages"
		case err != nil:
			return Waited{}, err
		case unmet == "":
			if waited.WaitedMS = time.Since(began).Milliseconds(); c.URLContains+c.LoadState != "" {
				waited.URL = t.excerpt(t.page.URL())
			}
			return waited, nil
		}
		if time.Since(began) >= patience {
			return Waited{}, fault.New(fault.Timeout, "wait_timeout", "After %d ms, %s.", patience.Milliseconds(), unmet).WithHint("Read the page, or wait again.")
		}
		if err := clock.Sleep(ctx, backoff(attempt)); err != nil {
			return Waited{}, err
		}
	}
}

// unmetByPage words the part of a condition about the page that does not hold.
func (t *Tab) unmetByPage(ctx context.Context, c Condition) (string, error) {
	if c.URLContains+c.LoadState == "" {
		return "", nil
	}
	var state string
	err := t.page.Main().Eval(ctx, &state, `function () {
		const parsing = performance.getEntriesByType("navigation")[0]?.domContentLoadedEventEnd === 0;
		return document.readyState === "interactive" && parsing ? "loading" : document.readyState;
	}`)
	// The masked URL is searched, or a caller could spell out a secret in it.
	switch url := t.page.Mask(t.page.URL()); {
	case err != nil:
		return "the page does not answer", err
	case !strings.Contains(url, c.URLContains):
		return "the URL is " + t.excerpt(url), nil
	case c.LoadState == "":
		return "", nil
	case state == "loading" || state != "complete" && c.LoadState != "domcontentloaded" || t.activity.stageOf(t.activity.main) == requested:
		return "the page is still loading", nil
	case c.LoadState == "networkidle" && !t.activity.idleFor(networkIdle):
		return "requests go on", nil
	}
	return "", nil
}

func (t *Tab) unmetByTarget(ctx context.Context, c Condition) (found, unmet string, err error) {
	opposite, negated := map[string]string{"hidden": "visible", "detached": "attached"}[c.State]
	state := cmp.Or(opposite, c.State)
	elements, err := t.inState(ctx, c.Target, state)
	switch {
	case negated && c.Ref != "" && page.IsStale(err):
		return "", "", nil
	case err != nil:
		return "", "", err
	case negated && len(elements) > 0:
		return "", append(describe(ctx, elements[0]), "the target")[0] + " is still " + state, nil
	case negated:
		return "", "", nil
	case len(elements) == 0:
		return "", "nothing that matches the target is " + state, nil
	}
	return strings.Join(describe(ctx, elements[0]), ""), "", nil
}

// inState finds an element of a target that is in a state.
func (t *Tab) inState(ctx context.Context, target Target, state string) ([]page.Element, error) {
	var element page.Element
	var err error
	switch {
	case target.Ref != "":
		element, err = t.page.Resolve(ctx, target.Ref)
	case target.Index != nil:
		found, err := t.search(ctx, "search", target)
		if err != nil || *target.Index >= len(found) {
			return nil, err
		}
		element = found[*target.Index]
	default:
		return t.search(ctx, "firstIn", target, state)
	}
	var holds bool
	if err == nil {
		err = onElement(ctx, element, &holds, "is", state)
	}
	if !holds {
		return nil, err
	}
	return []page.Element{element}, nil
}
