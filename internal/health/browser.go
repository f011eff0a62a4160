package health

import (
	"context"
	"os"
	"slices"

	"gangway/internal/browser"
	"gangway/internal/browser/supervisor"
	"gangway/internal/policy"
)

func (e examination) browser(ctx context.Context) []Check {
	if !slices.Contains(e.Settings.Toolsets, "browser") {
		return nil
	}
	if e.Settings.Profile != policy.Full {
		return []Check{{Status: Warn, Detail: "The toolset is on, but only the full profile may use it.", Remedy: "Pass --profile full, or turn it off."}}
	}
	client := browser.New(e.Settings.StateDir, e.Settings.Browser)
	if choice := client.Choice(); choice.Way() == browser.Managed {
		return []Check{tryBrowser(ctx, choice)}
	}
	status, err := browser.GetStatus.Call(ctx, client, browser.None{})
	switch {
	case err != nil:
		return []Check{failed(err, "the browser's state", "")}
	case !status.Connected: // A person's browser is not always open.
		return []Check{{Status: Warn, Detail: status.Problem, Remedy: status.Hint}}
	}
	return []Check{{Status: OK, Detail: "Reached " + status.Version + " through the " + string(status.Way) + "."}}
}

// tryBrowser uses a scratch profile, so the owner's are never touched.
func tryBrowser(ctx context.Context, choice browser.Choice) Check {
	dir, err := os.MkdirTemp("", "gangway-probe-")
	if err != nil {
		return failed(err, "the temporary folder", "")
	}
	defer func() { _ = os.RemoveAll(dir) }() // The system clears what is left there.
	version, err := supervisor.TryManaged(ctx, browser.Dir(dir), choice)
	if err != nil {
		return failed(err, "the temporary folder", "")
	}
	program, _ := choice.Program()
	return Check{Status: OK, Detail: "Started " + version + " on a scratch profile.", Local: program}
}
