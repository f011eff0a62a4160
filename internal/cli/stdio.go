package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/config"
	"gangway/internal/mcpserver"
)

func stdioCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stdio",
		Short: "Serve MCP over stdin and stdout",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.serveStdio(cmd, func(machine mcpserver.Backend) mcpserver.Backend { return machine })
		},
	}
	cmd.Flags().StringVar(&flags.Project, "project", "", "choose the default workspace as if started in `DIR`")
	return cmd
}

// serveStdio serves what view makes of this machine.
func (s *shared) serveStdio(cmd *cobra.Command, view func(machine mcpserver.Backend) mcpserver.Backend) error {
	// Unhandled, a host that closes stdout would kill calls in the middle
	// of their work. Ignoring the signal instead would pass on to commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return s.withWorkspace(cmd, func(a *app.App) error {
		for _, w := range a.Workspaces.All() {
			if !w.Available() {
				a.Log.Warn("a workspace's folder is missing", "workspace", w.Alias, "folder", w.Dir)
			}
		}
		a.Jobs.KeepSpare()
		return mcpserver.ServeStdio(cmd.Context(), mcpserver.Options{
			Backend: view(mcpserver.Local(a.Dispatcher)), Caller: a.LocalCaller(), Version: app.Version(),
			CurrentOnly: a.Settings.Protocol == config.ProtocolCurrent, Log: a.Log,
		}, cmd.InOrStdin(), cmd.OutOrStdout())
	})
}
