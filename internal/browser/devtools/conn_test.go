//go:build hosts

package devtools_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"gangway/e2e/harness"
	"gangway/internal/browser/devtools"
	"gangway/internal/browser/devtools/devtoolstest"
)

func TestCallsAndEvents(t *testing.T) {
	conn, ctx := devtoolstest.Launch(t), t.Context()
	hang := func(s *devtools.Session) *devtools.Pending {
		return s.Start(runtime.CommandEvaluate, map[string]any{"expression": "new Promise(() => {})", "awaitPromise": true})
	}
	endsWith := func(err, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	id, tab := devtoolstest.NewTab(t, conn)

	var heard []string
	devtools.On(tab, runtime.ConsoleAPICalled, func(e runtime.EventConsoleAPICalled) { heard = append(heard, string(e.Args[0].Value)) })
	buffered := cdp.Events(ctx, tab, runtime.ConsoleAPICalled)
	harness.Check(t, tab.Call(ctx, runtime.CommandEnable, nil, nil))
	harness.Check(t, devtools.Do(ctx, tab, runtime.Evaluate, runtime.EvaluateParams{Expression: `console.log(1); console.log(2); "\ud800"`}))
	if !slices.Equal(heard, []string{"1", "2"}) {
		t.Errorf("before the reply, heard %q", heard)
	}
	for first, err := range buffered {
		if err != nil || string(first.Args[0].Value) != "1" {
			t.Errorf("first buffered event: %v, %v", first, err)
		}
		break
	}

	over, cancel := context.WithCancel(ctx)
	cancel()
	endsWith(hang(tab).Wait(over, nil), context.Canceled)

	harness.Check(t, devtools.Do(ctx, conn.Browser(), target.CloseTarget, target.CloseTargetParams{TargetID: id}))
	<-tab.Done()
	endsWith(hang(tab).Wait(ctx, nil), devtools.ErrDetached)

	_, tab = devtoolstest.NewTab(t, conn)
	waiting := hang(tab)
	devtools.Send(tab, page.Crash, cdp.Empty{})
	endsWith(waiting.Wait(ctx, nil), devtools.ErrCrashed)

	_, tab = devtoolstest.NewTab(t, conn)
	waiting = hang(tab)
	harness.Check(t, conn.Close())
	endsWith(waiting.Wait(ctx, nil), devtools.ErrClosed)
}
