package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
)

// AbandonProcessGroup spares the jobs, and ProcessType keeps launchd from throttling them.
const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!-- %s, which replaces it. -->
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>AbandonProcessGroup</key><true/>
	<key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`

type launchd struct{ label, domain, file string }

func newLaunchd(name string) (*Service, error) {
	home, err := os.UserHomeDir()
	file := filepath.Join(home, "Library", "LaunchAgents", name+".plist")
	return &Service{Manager: "launchd", Name: name, File: file, dialect: launchd{name, fmt.Sprint("gui/", os.Getuid()), file}}, err
}

func (l launchd) render(argv []string) (string, error) {
	var words strings.Builder
	for _, word := range argv {
		fmt.Fprintf(&words, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	return fmt.Sprintf(plistFormat, marker, l.label, &words), nil
}

func (launchd) control(ctx context.Context, args ...string) error {
	return control(ctx, "Run it as a user who is logged in to the desktop, without sudo.", "launchctl", args...)
}

func (l launchd) target() string { return l.domain + "/" + l.label }

func (l launchd) loaded(ctx context.Context) bool { return l.control(ctx, "print", l.target()) == nil }

func (l launchd) register(ctx context.Context) error { return l.control(ctx, "enable", l.target()) }

// unregister has nothing to do: launchd knows only the file.
func (launchd) unregister(context.Context) error { return nil }

func (l launchd) start(ctx context.Context) error {
	if l.loaded(ctx) {
		return l.control(ctx, "kickstart", l.target())
	}
	return l.control(ctx, "bootstrap", l.domain, l.file)
}

func (l launchd) stop(ctx context.Context) error {
	if !l.loaded(ctx) {
		return nil
	}
	return l.control(ctx, "bootout", l.target())
}
