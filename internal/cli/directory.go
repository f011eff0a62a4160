package cli

import (
	"context"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/identity"
	"gangway/internal/remote/relay"
)

// directory is the accounts that a command works on.
type directory struct {
	*identity.Directory
	ctx context.Context
	app *app.App
	// bus is set if the accounts are on a cluster.
	bus *relay.Bus
}

// withDirectory runs a command on the accounts, whether or not a server runs.
func (s *shared) withDirectory(cmd *cobra.Command, run func(directory) error) error {
	return s.withApp(cmd, func(a *app.App) error {
		if clusterOf(cmd) != "" {
			return withCluster(cmd, a, run)
		}
		return run(directory{Directory: identity.NewDirectory(a.Ledger.Identity()), ctx: cmd.Context(), app: a})
	})
}
