package cli

import (
	"fmt"
	"net"
	"os"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/daemon"
	"gangway/internal/remote/relay"
	"gangway/internal/remote/web"
	"gangway/internal/store"
)

// probe checks what is particular to a command, beside a server that may be
// running: it takes no lock, and leaves the ledger at its version. held is that server's address.
type probe func(a *app.App, args []string, held string) error

func (u *unattended) verify(args []string, held string) (*config.Settings, error) {
	settings, err := u.settings()
	if err != nil {
		return nil, err
	}
	if settings.NoWorkspace != nil && u.works() {
		return nil, settings.NoWorkspace
	}
	if settings.Service.LogFile != "" {
		log, err := daemon.OpenLog(settings.Service)
		if err != nil {
			return nil, err
		}
		defer log.Close()
	}
	a, err := app.New(settings, u.cmd.ErrOrStderr())
	if err != nil {
		return nil, err
	}
	defer a.Close()
	for _, w := range a.Workspaces.All() {
		// It may be a disk that is mounted later, so this is no refusal.
		if _, err := os.Stat(w.Dir); err != nil && u.works() {
			a.Log.Warn("a workspace is missing, and will be served once it appears", "workspace", w.Alias, "error", err)
		}
	}
	if urls := clusterOf(u.cmd); urls != "" {
		bus, err := relay.Dial(u.cmd.Context(), urls, a.Log)
		if err != nil {
			return nil, err
		}
		bus.Close()
	}
	return settings, u.probe(a, args, held)
}

func (u *unattended) printVerdict(args []string) error {
	settings, err := u.verify(args, u.held)
	if err != nil {
		return err
	}
	if u.flags.json {
		return printJSON(u.cmd.OutOrStdout(), daemon.Verdict{Version: app.Version(), LedgerVersion: store.Version(), StateDir: settings.StateDir})
	}
	_, err = fmt.Fprintf(u.cmd.OutOrStdout(), "gangway %s would start with these settings.\n", u.cmd.Name())
	return err
}

// probe reads the certificate and tries the port.
func (f *frontFlags) probe(a *app.App, _ []string, held string) error {
	settings, err := f.over(a.Settings.Serve)
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(settings.Listen) // Listen says what is wrong with it.
	if _, heldPort, err := net.SplitHostPort(held); err == nil && port == heldPort {
		settings.Listen = net.JoinHostPort(host, "0")
	}
	front, err := web.Listen(settings, a.Settings.StateDir, a.Log)
	if err == nil {
		front.Close()
	}
	return err
}
