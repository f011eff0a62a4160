package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/remote/link"
	"gangway/internal/remote/socket"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

func agentSocketCommand(flags *shared) *cobra.Command {
	var peer int
	cmd := &cobra.Command{
		Use: "agent-socket PATH", Short: "Offer the task tools to a server in a container, on a Unix socket", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if peer < 0 {
				return errors.New("--peer-uid must name the container's user, as this machine sees it")
			}
			flags.Toolsets = []string{string(tool.Agents)}
			return flags.withWorkspace(cmd, func(a *app.App) error {
				if err := checkSocketPlace(a, args[0]); err != nil {
					return err
				}
				listener, err := socket.Listen(args[0])
				if err != nil {
					return err
				}
				defer listener.Close()
				fmt.Fprintf(cmd.OutOrStdout(), "Listening on %s for user %d\n", args[0], peer)
				machine := link.Machine{Backend: mcpserver.Local(a.Dispatcher), Version: app.Version(), Profile: a.Settings.Profile}
				return socket.Host{Machine: machine, PeerUID: peer, Revoke: a.Revoke, Log: a.Log}.Serve(cmd.Context(), listener)
			})
		},
	}
	cmd.Flags().IntVar(&peer, "peer-uid", -1, "the `UID` of the one user who may connect")
	return cmd
}

// checkSocketPlace keeps the socket from sandboxed commands, which could name any account on it.
func checkSocketPlace(a *app.App, path string) error {
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	folder, _ = filepath.EvalSymlinks(folder) // Listening reports a folder that is missing.
	for _, w := range a.Workspaces.All() {
		if _, inside := workspace.Within(w.Dir, folder); inside {
			return fault.New(fault.InvalidRequest, "invalid_config", "The socket would be inside the workspace %s, where commands could reach it.", w.Alias).
				WithHint("Give it a folder of its own, outside the workspaces.")
		}
	}
	return nil
}
