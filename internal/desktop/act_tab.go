package desktop

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gangway/internal/browser"
	"gangway/internal/browser/act"
	"gangway/internal/browser/page"
	"gangway/internal/fault"
	"gangway/internal/platform/desk"
)

// longestTabValue is the most of a value, in bytes, that a page's snapshot is sure to show whole.
const longestTabValue = 400

func (e *Engine) actOnTab(ctx context.Context, a Action, before *snapshot) (Outcome, error) {
	request, err := a.tabRequest(before)
	if err != nil {
		return Outcome{}, err
	}
	sending, cancel := context.WithTimeout(ctx, a.Patience)
	defer cancel()
	if err := e.spend(sending, a.SnapshotID); err != nil {
		return Outcome{}, err
	}
	target, err := e.checkTabFresh(sending, a, before)
	if err != nil {
		return Outcome{}, err
	}
	var result act.Outcome
	if a.Name == "activate" {
		_, err = browser.ActivateTab.Call(sending, e.browser, before.View.TabID)
	} else {
		result, err = browser.Act.Call(sending, e.browser, before.View.TabID, request)
	}
	out := Outcome{Dispatch: Completed, Effect: Unknown, Changes: before.View.filtered(tabChanges(result.Result)), URL: result.URL}
	if err != nil {
		if sending.Err() == nil && !fault.From(err).SideEffectsStarted {
			return Outcome{}, err
		}
		out.Dispatch = Unknown
		out.note(err)
	}
	// Neither a closed page nor one that waits on a dialog can be read.
	if result.Closed || result.Dialog != nil {
		return out, nil
	}
	if a.LoadState != "" && err == nil {
		deadline, _ := sending.Deadline()
		_, err = browser.Wait.Call(sending, e.browser, before.View.TabID, act.Condition{LoadState: a.LoadState, Timeout: max(time.Until(deadline)*3/4, 1)})
		out.note(err)
	}
	out.note(e.reportTab(ctx, a, before, target, &out))
	return out, nil
}

func (a Action) tabRequest(before *snapshot) (request act.Request, err error) {
	for _, ref := range []string{a.Target.Ref, a.Destination.Ref} {
		if _, found := before.Identities[ref]; ref != "" && !found {
			return request, unknownRef(ref)
		}
	}
	request = act.Request{
		Action: a.Name, URL: a.URL, Key: a.Keys, Button: string(a.Button), DeltaX: float64(a.Delta.X), DeltaY: float64(a.Delta.Y),
		Field: act.Field{Target: act.Target{Ref: a.Target.Ref}, Value: a.Text.Value, Resource: a.Text.Resource}, Authority: a.Text.Authority,
		At: (*act.Point)(a.Target.Point), Destination: act.Target{Ref: a.Destination.Ref}, DropAt: (*act.Point)(a.Destination.Point),
		// The browser's own account of a timeout says more than ours, so it comes first.
		Timeout: a.Patience / 2,
	}
	switch a.Name {
	case "activate":
		return request, nil
	case "scroll_into_view":
		request.Action = "scroll"
	}
	if a.ElementWait > 0 && a.Target.given() {
		request.Timeout = min(a.ElementWait, a.Patience*3/4)
	}
	return request, request.Check()
}

// checkTabFresh returns the target as it is now, if it has a ref.
func (e *Engine) checkTabFresh(ctx context.Context, a Action, before *snapshot) (desk.Element, error) {
	now, err := e.readTab(ctx, a.Account, before.View)
	if err != nil {
		return desk.Element{}, err
	}
	if now.URL != before.URL {
		return desk.Element{}, stale("The tab has gone to another address")
	}
	for _, t := range []Target{a.Target, a.Destination} {
		if now.Identities[t.Ref] != before.Identities[t.Ref] {
			return desk.Element{}, stale("The target has changed or gone")
		}
		if t.Point == nil {
			continue
		}
		if now.Look == nil {
			if _, err = e.photographTab(ctx, now); err != nil {
				return desk.Element{}, err
			}
		}
		// One row of a list looks much like the next.
		if now.Area != before.Area {
			return desk.Element{}, stale("The page has scrolled or changed its size")
		}
		if before.Look.differsAt(now.Look, *t.Point) {
			return desk.Element{}, stale("The picture has changed at that point")
		}
	}
	target, _ := now.element(a.Target.Ref)
	return target, a.Expect.check(target)
}

func tabChanges(result act.Result) string {
	lines := []string{result.Changes, result.Note}
	if result.Status != 0 {
		lines = append(lines, fmt.Sprintf("The page's HTTP status is %d.", result.Status))
	}
	if len(result.NewTabs) > 0 {
		lines = append(lines, "New tabs: "+strings.Join(result.NewTabs, " "))
	}
	if dialog := result.Dialog; dialog != nil {
		lines = append(lines, fmt.Sprintf("A dialog is open (%s): %q. Answer it with browser_act.", dialog.Type, dialog.Message))
	}
	if result.Closed {
		lines = append(lines, "The tab has closed.")
	}
	return strings.Join(filter(lines, func(line string) bool { return line != "" }), "\n")
}

func (e *Engine) reportTab(ctx context.Context, a Action, before *snapshot, target desk.Element, out *Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, a.Verify+ReportPatience)
	defer cancel()
	var effect func(desk.Element) bool
	if value := a.Text.Value; !a.entersText() {
		effect = a.ownEffect(target, "")
	} else if value != nil && len(target.Value+*value) <= longestTabValue {
		effect = a.ownEffect(target, *value)
	}
	checkable := effect != nil || a.Expect != Expect{}
	var seen *tabSight
	held, err := await(ctx, a.Verify, func() (_ bool, err error) {
		if seen, err = e.readTab(ctx, a.Account, before.View); err != nil {
			return false, err
		}
		return e.holdsInTab(ctx, a, seen, effect)
	})
	if err != nil {
		return err
	}
	if checkable {
		out.judge(held)
	}
	if seen.URL != before.URL {
		out.URL = seen.URL
	}
	out.Tree = a.treeAfter(seen.shown())
	seen.forgetChanged(before, out.Changes+"\n"+out.Tree)
	if a.Screenshot {
		out.Picture, err = e.photographTab(ctx, seen)
		out.note(err)
	}
	out.SnapshotID, err = e.keep(&seen.snapshot)
	return err
}

// forgetChanged leaves a ref stale if it now means something else, unless the caller is told.
func (s *tabSight) forgetChanged(before *snapshot, told string) {
	for i, element := range s.elements {
		ref := string(element.Handle)
		if old, known := before.Identities[ref]; known && old != s.Identities[ref] &&
			!strings.Contains(told, s.View.filtered(strings.TrimSpace(s.lines[i]))) {
			s.Identities[ref] = old
		}
	}
}

func (e *Engine) holdsInTab(ctx context.Context, a Action, seen *tabSight, effect func(desk.Element) bool) (bool, error) {
	for _, want := range []struct {
		text  string
		shown bool
	}{{a.Expect.Text, true}, {a.Expect.TextGone, false}} {
		if want.text == "" {
			continue
		}
		// The tree cuts long text short, and splits a sentence at each link.
		prose, err := browser.Read.Call(ctx, e.browser, seen.View.TabID, page.Query{Format: "text", Filter: want.text, Limit: maxTabTreeBytes})
		if err != nil || (strings.Contains(prose.Text, want.text) || shows(seen.elements, want.text)) != want.shown {
			return false, err
		}
	}
	target, found := seen.element(a.Target.Ref)
	return strings.Contains(seen.URL, a.Expect.URLContains) && (!a.Expect.needsTarget(effect) || found && a.Expect.holdsFor(target, effect)), nil
}
