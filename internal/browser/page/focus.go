package page

import (
	"context"

	"github.com/chromedp/cdproto/emulation"

	"gangway/internal/browser/devtools"
)

// EmulateFocus has the page behave and draw as if it were in front, wherever it is.
func (t *Tab) EmulateFocus() {
	t.emulatesFocus.Store(true)
	t.setFocusEmulation(true)
}

func (t *Tab) setFocusEmulation(enabled bool) {
	devtools.Send(t.Session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: enabled})
}

// Drawn reports whether the browser draws the page, as it does one that is in front or has emulated focus.
func (t *Tab) Drawn(ctx context.Context) (drawn bool, err error) {
	err = t.main.Eval(ctx, &drawn, "() => !document.hidden")
	return drawn, err
}

// InFront reports whether a person can see the tab. To find out, it suspends emulated focus, which the page may notice.
func (t *Tab) InFront(ctx context.Context) (bool, error) {
	if t.emulatesFocus.Load() {
		defer t.setFocusEmulation(true)
		if err := t.main.Call(ctx, emulation.CommandSetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{}, nil); err != nil {
			return false, err
		}
	}
	return t.Drawn(ctx)
}
