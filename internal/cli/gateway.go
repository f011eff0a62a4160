package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"gangway/internal/fault"
	"gangway/internal/platform/filelock"
	"gangway/internal/remote/gateway"
	"gangway/internal/remote/relay"
	"gangway/internal/remote/web"
)

func gatewayCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "gateway", Short: "Serve the machines that dial in as one MCP server, behind OAuth", Args: cobra.NoArgs}
	front := addFrontFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.withDirectory(cmd, func(d directory) error {
			if d.bus == nil {
				release, err := lockGateway(d.ctx, d.app.Settings.StateDir)
				if err != nil {
					return err
				}
				defer release()
				if d.bus, err = relay.Embedded(d.app.Log); err != nil {
					return err
				}
				defer d.bus.Close()
			}
			fleet, err := gateway.Open(d.ctx, d.Directory, d.bus, d.app.Log)
			if err != nil {
				return err
			}
			defer fleet.Close()
			return front.serve(cmd, d.app, d.Directory, fleet, web.Options{Routes: fleet.Routes, Healthy: fleet.Healthy})
		})
	}
	return flags.unattended(cmd, front.probe)
}

// lockGateway keeps out a second gateway, whose own NATS would not reach the machines of the first.
func lockGateway(ctx context.Context, stateDir string) (release func(), err error) {
	const name = "gateway.lock"
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, fault.FromOS(err, name)
	}
	release, err = filelock.Take(ctx, filepath.Join(stateDir, name), 0)
	if errors.Is(err, filelock.ErrBusy) {
		return nil, fault.New(fault.Conflict, "gateway_running", "Another gateway is running on this state directory.").
			WithHint("Stop it first. Several gateways need a cluster: pass --nats URL to each.")
	} else if err != nil {
		return nil, fault.FromOS(err, name)
	}
	return release, nil
}
