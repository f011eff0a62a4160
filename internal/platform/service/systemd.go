package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// KillMode spares the jobs, and OOMPolicy spares the server when one of them runs out of memory.
// The colon turns $ off. The shell is there because systemd refuses a program whose path has a quote.
const unitFormat = `# %s, which replaces it. Add to it with systemctl edit.
[Unit]
Description=Gangway MCP server (%s)
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=:/bin/sh -c 'exec "$0" "$@"' %s
SyslogIdentifier=%[2]s
Restart=on-failure
RestartSec=5
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=%[4]s
`

type systemd struct{ name, scope, target string }

func newSystemd(name string, system bool) (*Service, error) {
	dialect, dir := systemd{name, "--system", "multi-user.target"}, "/etc/systemd/system"
	if !system {
		base, err := os.UserConfigDir()
		if err != nil {
			return nil, err
		}
		dialect, dir = systemd{name, "--user", "default.target"}, filepath.Join(base, "systemd", "user")
	}
	return &Service{Manager: "systemd", Name: name, File: filepath.Join(dir, name+".service"), dialect: dialect}, nil
}

func (s systemd) render(argv []string) (string, error) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = `"` + escape.Replace(word) + `"`
	}
	return fmt.Sprintf(unitFormat, marker, s.name, strings.Join(words, " "), s.target), nil
}

// caveat looks in the folder where logind keeps a file for each user who lingers.
func (s systemd) caveat(lingering string) string {
	owner, err := user.Current()
	if err != nil || s.scope != "--user" {
		return ""
	}
	if _, err := os.Stat(filepath.Join(lingering, owner.Username)); !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return "It and its jobs end at your last logout. To keep them, run: loginctl enable-linger"
}

func (s systemd) control(ctx context.Context, verb string) error {
	return control(ctx, "A user's service needs that user's own login, not su or sudo; --system needs root.",
		"systemctl", s.scope, "--no-ask-password", verb, s.name+".service")
}

// Enabling and disabling also make systemd read its units again.
func (s systemd) register(ctx context.Context) error   { return s.control(ctx, "enable") }
func (s systemd) unregister(ctx context.Context) error { return s.control(ctx, "disable") }
func (s systemd) start(ctx context.Context) error      { return s.control(ctx, "start") }
func (s systemd) stop(ctx context.Context) error       { return s.control(ctx, "stop") }
