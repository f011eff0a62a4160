// Package bridgetest gives tests a real Chromium with the extension loaded, and plays its owner.
package bridgetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"gangway/extension"
	"gangway/internal/browser/bridge"
	"gangway/internal/browser/devtools"
	"gangway/internal/browser/devtools/devtoolstest"
)

// Browser is a person's browser. Its pipe is for the test alone: Gangway comes in through the extension.
type Browser struct{ *devtools.Process }

// Start launches a browser whose home and profile are in dir, with the extensions that are unpacked in folders.
func Start(program, dir string, folders ...string) (*Browser, error) {
	process, err := devtoolstest.Start(program, dir, "--load-extension="+strings.Join(folders, ","), "--window-size=1280,900", "about:blank")
	return &Browser{process}, err
}

// Eval runs the body of an async function in a page, and returns its result as text.
func Eval(ctx context.Context, page *devtools.Session, body string) (string, error) {
	var reply struct {
		Result struct {
			Value       string `json:"value"`
			Description string `json:"description"`
		} `json:"result"`
	}
	params := map[string]any{"expression": "(async () => {" + body + "})().then(String)", "awaitPromise": true, "userGesture": true}
	if err := page.Call(ctx, "Runtime.evaluate", params, &reply); err != nil {
		return "", err
	}
	if reply.Result.Description != "" {
		return "", errors.New(reply.Result.Description)
	}
	return reply.Result.Value, nil
}

// InPopup is Eval in the extension's popup, where until(condition) waits and shown(selector) looks.
func (b *Browser) InPopup(ctx context.Context, body string) (string, error) {
	created, err := cdp.Call(ctx, b.Browser(), target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	if err != nil {
		return "", err
	}
	defer func() {
		_ = devtools.Do(ctx, b.Browser(), target.CloseTarget, target.CloseTargetParams(created))
	}()
	popup, err := b.Attach(ctx, created.TargetID)
	if err != nil {
		return "", err
	}
	// The page is refused until the browser has loaded the extension.
	for loaded := ""; loaded != "true"; time.Sleep(20 * time.Millisecond) {
		if err := popup.Call(ctx, "Page.navigate", map[string]any{"url": extension.Origin + "/popup.html"}, nil); err != nil {
			return "", err
		}
		loaded, _ = Eval(ctx, popup, `return location.protocol === "chrome-extension:"`)
	}
	return Eval(ctx, popup, `
		const until = async (condition) => { while (!(await condition())) await new Promise((r) => setTimeout(r, 20)); };
		const shown = (selector) => document.querySelector(selector)?.checkVisibility();
		await until(() => document.querySelector("[role=status]")?.innerText);`+body)
}

// Press presses the popup's button stop, resume or forget, and waits for it to take effect.
func (b *Browser) Press(ctx context.Context, button string) error {
	_, err := b.InPopup(ctx, fmt.Sprintf(`await until(() => shown("#%[1]s")); document.querySelector("#%[1]s").click(); await until(() => !shown("#%[1]s"))`, button))
	return err
}

// Enter pastes a pairing code into the popup. Its error is the popup's complaint.
func (b *Browser) Enter(ctx context.Context, code string) error {
	quoted, _ := json.Marshal(code) // A string always encodes.
	problem, err := b.InPopup(ctx, `
		await until(() => shown("form"));
		document.querySelector("input").value = `+string(quoted)+`;
		document.querySelector("#pair").click();
		await until(() => !shown("form") || shown("#problem"));
		return document.querySelector("#problem").textContent`)
	if problem != "" {
		return errors.New(problem)
	}
	return err
}

// Pair pairs an unpaired browser.
func (b *Browser) Pair(ctx context.Context, with bridge.Bridge) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	entered := make(chan error, 1)
	_, err := with.Pair(ctx, func(code string) error {
		go func() {
			err := b.Enter(ctx, code)
			if entered <- err; err != nil {
				cancel()
			}
		}()
		return nil
	})
	if err == nil || errors.Is(err, context.Canceled) {
		return errors.Join(<-entered, err)
	}
	return err
}
