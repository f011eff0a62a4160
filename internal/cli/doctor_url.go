package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/health"
	"gangway/internal/identity"
	"gangway/internal/remote/web"
)

// checkURL finds nothing on a machine that serves no URL.
func checkURL(cmd *cobra.Command, a *app.App) []health.Check {
	given, _ := cmd.Flags().GetString("public-url") // Doctor declares it.
	announced := web.Announced(a.Settings.StateDir)
	address := cmp.Or(given, announced, a.Settings.Serve.PublicURL)
	if address == "" {
		return nil
	}
	origin, err := config.PublicOrigin(address)
	if err != nil {
		return []health.Check{{Name: "url", Status: health.Fail, Detail: err.Error(), Remedy: "Correct --public-url."}}
	}
	// A mistyped address must not be sent a token.
	var accounts *identity.Directory
	if origin == announced {
		accounts = identity.NewDirectory(a.Ledger.Identity())
	}
	check := web.Probe(cmd.Context(), origin, accounts)
	// An address that nobody named may be that of a server that was killed.
	if check.Status == health.Fail && given+a.Settings.Serve.PublicURL == "" {
		check.Status = health.Warn
	}
	return []health.Check{check}
}
