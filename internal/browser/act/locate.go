package act

import (
	"context"
	"errors"
	"time"

	"gangway/internal/browser/page"
	"gangway/internal/clock"
	"gangway/internal/fault"
)

const maxCandidates = 10

// matches is what a search finds in one document.
type matches struct {
	Invalid bool `json:"invalid"`
	// Rank is lower for a closer match.
	Rank     int   `json:"rank"`
	Visible  bool  `json:"visible"`
	Elements []int `json:"elements"`
}

func (m matches) distance() int {
	if m.Visible {
		return 2 * m.Rank
	}
	return 2*m.Rank + 1
}

// search runs a finder of the script in every frame, and keeps the best of what they find.
func (t *Tab) search(ctx context.Context, finder string, target Target, args ...any) (found []page.Element, err error) {
	err = t.unlessLeaving(ctx, t.page.Main(), func(ctx context.Context) error {
		frames, err := t.page.Frames(ctx)
		if err != nil {
			return err
		}
		var best matches
		for _, frame := range frames {
			document, here, err := t.searchFrame(ctx, frame, finder, append([]any{target}, args...))
			if err != nil {
				return err
			}
			if len(here.Elements) == 0 || len(found) > 0 && here.distance() > best.distance() {
				continue
			}
			if here.distance() < best.distance() {
				found = nil
			}
			best = here
			for _, id := range here.Elements {
				found = append(found, document.Element(id))
			}
		}
		return nil
	})
	return found, err
}

func (t *Tab) searchFrame(ctx context.Context, frame *page.Frame, finder string, args []any) (document page.Document, here matches, err error) {
	err = t.unlessLeaving(ctx, frame, func(ctx context.Context) (err error) {
		document, err = inFrame(ctx, frame, &here, finder, args...)
		return err
	})
	switch {
	case moot(err) && frame != t.page.Main():
		return document, matches{}, nil
	case here.Invalid:
		err = fault.New(fault.InvalidRequest, "invalid_selector", "css is not a valid selector.").WithHint("Use plain CSS, and text to match words.")
	}
	return document, here, err
}

// obstacle is why an element cannot be used yet. It becomes an error only when the wait ends.
type obstacle struct {
	problem string
	element page.Element
	cover   *page.Element
	// lasting, if set, is that error, in place of the three above.
	lasting error
}

func (o *obstacle) Error() string { return "the element is " + o.problem }

var errNoMatch = errors.New("nothing matches the target")

func (r *run) locate(ctx context.Context, target Target) (page.Element, error) {
	if target.Ref != "" {
		return r.page.Resolve(ctx, target.Ref)
	}
	found, err := r.search(ctx, "search", target)
	switch {
	case err != nil:
		return page.Element{}, err
	case target.Index != nil && *target.Index < len(found):
		return found[*target.Index], nil
	case target.Index != nil || len(found) == 0:
		return page.Element{}, errNoMatch
	case len(found) > 1:
		return page.Element{}, fault.New(fault.Conflict, "ambiguous_target", "%d elements match the target.", len(found)).
			WithHint("Send the ref of one, or add index, role or css.").WithCandidates(describe(ctx, found...)...)
	}
	return found[0], nil
}

func describe(ctx context.Context, elements ...page.Element) (lines []string) {
	for _, element := range elements[:min(len(elements), maxCandidates)] {
		if line, err := element.Describe(ctx); err == nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// backoff is the pause before another look at the page.
func backoff(attempt int) time.Duration {
	return time.Duration(min(10*attempt, 100)) * time.Millisecond
}

// use finds a target and hands it to try, again and again while that meets an obstacle or the
// page replaces the element. So try must return neither of those once it has had its effect.
func (r *run) use(ctx context.Context, target Target, try func(element page.Element, attempt int) error) error {
	limit := r.within(elementPatience)
	for attempt := 0; ; attempt++ {
		element, err := r.locate(ctx, target)
		if err == nil {
			r.touched = element.Frame()
			err = try(element, attempt)
		}
		blocked, isObstacle := errors.AsType[*obstacle](err)
		if !isObstacle && !errors.Is(err, errNoMatch) && (!moot(err) || target.Ref != "") {
			return err
		}
		// A second look is owed even to the shortest wait, as the first may only have scrolled.
		if attempt > 0 && time.Now().After(limit) {
			switch {
			case isObstacle:
				return blocked.explain(ctx)
			case errors.Is(err, errLeaving):
				return stillLoading()
			case errors.Is(err, errNoMatch):
				return r.noMatch(ctx, target)
			}
			return err
		}
		if err := clock.Sleep(ctx, backoff(attempt)); err != nil {
			return err
		}
	}
}

func (r *run) noMatch(ctx context.Context, target Target) error {
	// Candidates are a courtesy, so a failure to find them is not reported.
	if found, _ := r.search(ctx, "search", target); target.Index != nil && len(found) > 0 {
		return fault.New(fault.NotFound, "no_match", "Only %d elements match the target.", len(found)).
			WithHint("index counts from 0.").WithCandidates(describe(ctx, found...)...)
	}
	near, _ := r.search(ctx, "similar", target)
	return fault.New(fault.NotFound, "no_match", "No element matches the target.").
		WithHint("Take a ref from browser_read, or raise wait_ms.").WithCandidates(describe(ctx, near...)...)
}

func (o *obstacle) explain(ctx context.Context) error {
	if o.lasting != nil {
		return o.lasting
	}
	words := map[string][2]string{
		"hidden":      {"is not visible", "Open what holds it first. For an option, use select on its list."},
		"disabled":    {"is disabled", "Do first what the page asks for."},
		"readonly":    {"is read-only", "Click it: it may open a picker."},
		"moving":      {"keeps moving", "Focus it and press Enter."},
		"covered":     {"is covered by another", "Close or scroll away what covers it."},
		"outside":     {"cannot be scrolled into view", "Open what holds it first."},
		"unfocusable": {"does not keep the focus", "Close any modal dialog, or click it first."},
	}[o.problem]
	name := append(describe(ctx, o.element), "The element")[0]
	err := fault.New(fault.Timeout, "element_"+o.problem, "%s %s.", name, words[0]).WithHint("%s", words[1])
	if o.cover != nil {
		return err.WithCandidates(describe(ctx, *o.cover)...)
	}
	return err
}

func wrongElement(ctx context.Context, element page.Element, wanted string) error {
	return fault.New(fault.InvalidRequest, "wrong_element", "%s is not %s.", append(describe(ctx, element), "The element")[0], wanted).
		WithHint("Take the ref of the control itself from browser_read.")
}
