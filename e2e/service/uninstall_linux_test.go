//go:build hosts

package service_test

import (
	"strings"
	"testing"
)

func TestUninstallStopsAndRemovesTheService(t *testing.T) {
	m := underScript(t)
	serviceAfter(m, "install", "serve", "--listen", "127.0.0.1:0")
	output := m.Gangway("uninstall", "--yes", "--purge")
	if output.Exit != 0 || !strings.Contains(output.Stdout, "Removed the service.") || m.Exists("../home/.config/systemd/user/gangway.service") || m.Exists("../home/.local/state/gangway") {
		t.Fatalf("%+v", output)
	}
}
