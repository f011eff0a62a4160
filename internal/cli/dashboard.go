package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/dashboard"
	"gangway/internal/identity"
	"gangway/internal/remote/web"
	"gangway/internal/shell"
)

const dashboardTokenPrefix = "gwd_"

func dashboardCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use: "dashboard", Short: "Show what Gangway did and does, in a browser", Args: cobra.NoArgs,
		Long: "Serve the read-only dashboard, and print its address.\nThe address holds an access token, which is good until this command ends.",
	}
	given := addFrontFlags(cmd)
	cmd.Flags().Lookup("listen").Usage = "the `HOST:PORT` to listen on (default a free port on 127.0.0.1)"
	cmd.Flags().Lookup("allow-origin").Hidden = true // No other origin may call the dashboard.
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.withApp(cmd, func(a *app.App) error {
			// The address and certificate under [serve] are the server's.
			serve := a.Settings.Serve
			settings, err := given.over(config.Serve{
				Listen: "127.0.0.1:0", SlowClientSeconds: serve.SlowClientSeconds, ACMEEmail: serve.ACMEEmail, ACMEDirectory: serve.ACMEDirectory,
			})
			if err != nil {
				return err
			}
			front, err := web.Listen(settings, a.Settings.StateDir, a.Log)
			if err != nil {
				return err
			}
			defer front.Close()
			options := dashboardOptions(cmd, a, identity.NewDirectory(a.Ledger.Identity()))
			options.Open = nil
			pages, token := dashboard.New(options), identity.NewSecret(dashboardTokenPrefix)
			defer pages.Close()
			address := front.PublicURL + web.PagesPath + "?token=" + token
			if flags.json {
				err = printJSON(cmd.OutOrStdout(), map[string]string{"url": address, "listen": front.Address()})
			} else {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), address)
			}
			if err != nil {
				return err
			}
			return front.ServePages(cmd.Context(), pages.ForToken(token, front.PublicURL))
		})
	}
	return cmd
}

func dashboardOptions(cmd *cobra.Command, a *app.App, accounts *identity.Directory) dashboard.Options {
	options := dashboard.Options{App: a, Accounts: accounts, Gateway: cmd.Name() == "gateway", Open: func() (*app.App, error) {
		settings := *a.Settings
		return app.New(&settings, cmd.ErrOrStderr())
	}}
	// A command that is copied from a page must reach the same state, from any folder.
	for _, flag := range []struct{ name, variable, value string }{
		{"env", "", a.Settings.Env}, {"config", "GANGWAY_CONFIG", a.Settings.ConfigFile}, {"state-dir", "GANGWAY_STATE_DIR", a.Settings.StateDir},
	} {
		if given, _ := cmd.Flags().GetString(flag.name); cmp.Or(given, os.Getenv(flag.variable)) != "" {
			options.CommandFlags += " --" + flag.name + " " + shell.Word(flag.value)
		}
	}
	return options
}
