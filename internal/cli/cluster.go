package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/identity"
	"gangway/internal/remote/relay"
)

// clustered gives a command, and those under it, the flag --nats.
func clustered(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().String("nats", "", "keep accounts and machines on the NATS cluster at this `URL`, or several with commas (default $GANGWAY_NATS)")
	return cmd
}

// clusterOf returns the URLs that a command is to use, or "" for the state directory.
func clusterOf(cmd *cobra.Command) string {
	flag := cmd.Flags().Lookup("nats")
	if flag == nil {
		return ""
	}
	return cmp.Or(flag.Value.String(), os.Getenv("GANGWAY_NATS"))
}

// withCluster is withDirectory for a command that names a cluster.
func withCluster(cmd *cobra.Command, a *app.App, run func(directory) error) error {
	bus, err := relay.Dial(cmd.Context(), clusterOf(cmd), a.Log)
	if err != nil {
		return err
	}
	defer bus.Close()
	store, err := bus.Store(cmd.Context())
	if err != nil {
		return err
	}
	return run(directory{Directory: identity.NewDirectory(store), ctx: cmd.Context(), app: a, bus: bus})
}
