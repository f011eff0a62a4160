// Package admin is the opt-in toolset with which the full profile manages this machine's Gangway.
package admin

import (
	"gangway/internal/daemon"
	"gangway/internal/secret"
	"gangway/internal/tool"
)

// Tools declares the toolset.
func Tools(resources secret.Store, server *daemon.Server) []*tool.Tool {
	return []*tool.Tool{listResources(resources), generateKey(resources), restartServer(server), getRestartStatus(server)}
}
