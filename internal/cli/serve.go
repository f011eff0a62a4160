package cli

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"gangway/internal/app"
	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/socket"
	"gangway/internal/remote/web"
)

func serveCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Serve MCP over HTTP, behind OAuth", Args: cobra.NoArgs}
	front := addFrontFlags(cmd)
	agents := cmd.Flags().String("agent-socket", "", "add the task tools of gangway agent-socket at this `PATH` (default $GANGWAY_AGENT_SOCKET)")
	agentSocket := func(a *app.App) (path string, err error) {
		if path = cmp.Or(*agents, os.Getenv("GANGWAY_AGENT_SOCKET")); path != "" && !a.Settings.Profile.Includes(policy.Edit) {
			err = fault.New(fault.InvalidRequest, "invalid_config", "This server is read-only, and the agent socket's tasks change files.").
				WithHint("Use the edit profile, or leave the agent socket out.")
		}
		return path, err
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.withWorkspace(cmd, func(a *app.App) error {
			if err := a.SettleRevocations(cmd.Context()); err != nil {
				a.Log.Warn("the work of a revoked account was not stopped", "error", err)
			}
			a.Jobs.KeepSpare()
			accounts, backend := identity.NewDirectory(a.Ledger.Identity()), mcpserver.Local(a.Dispatcher)
			path, err := agentSocket(a)
			if err != nil {
				return err
			}
			if path != "" {
				guest := socket.NewGuest(backend, path, accounts, a.Log)
				var watching sync.WaitGroup
				defer watching.Wait()
				ctx, stop := context.WithCancel(cmd.Context())
				defer stop()
				watching.Go(func() { guest.Watch(ctx) })
				backend = guest
			}
			return front.serve(cmd, a, accounts, backend, web.Options{})
		})
	}
	return flags.unattended(cmd, func(a *app.App, args []string, held string) error {
		if _, err := agentSocket(a); err != nil {
			return err
		}
		return front.probe(a, args, held)
	})
}
