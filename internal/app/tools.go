package app

import (
	"path/filepath"

	"gangway/internal/content"
	"gangway/internal/desktop"
	"gangway/internal/health"
	"gangway/internal/pdf"
	"gangway/internal/tools/admin"
	"gangway/internal/tools/agents"
	"gangway/internal/tools/browser"
	"gangway/internal/tools/chat"
	"gangway/internal/tools/context"
	desktoptools "gangway/internal/tools/desktop"
	"gangway/internal/tools/files"
	"gangway/internal/tools/git"
	"gangway/internal/tools/jobs"
	"gangway/internal/tools/telemetry"
	"gangway/internal/upload"
)

// registerTools lists the toolsets in the order in which hosts show them.
func (a *App) registerTools() {
	a.Dispatcher.Register(files.Tools(files.Engines{
		Reader:  content.Reader{PDF: pdf.New(filepath.Join(a.Settings.StateDir, "cache", "pdf"))},
		Journal: a.Journal,
		Uploads: upload.New(a.Settings.Uploads.Hosts),
	})...)
	a.Dispatcher.Register(git.Tools(a.Git)...)
	a.Dispatcher.Register(jobs.Tools(a.Jobs, a.Shells, a.Settings.Commands)...)
	a.Dispatcher.Register(context.Tools(context.Server{
		Version: Version(), Settings: a.Settings, Catalogue: a.Dispatcher, Git: a.Git, Health: a.Health(),
	})...)
	a.Dispatcher.Register(agents.ToolsFor(a.Settings.TaskRole, a.Tasks)...)
	a.Dispatcher.Register(browser.Tools(a.Browser, a.Journal)...)
	a.Dispatcher.Register(desktoptools.Tools(desktop.New(a.Settings.StateDir, a.Browser))...)
	a.Dispatcher.Register(chat.Tools(a.Chat)...)
	a.Dispatcher.Register(telemetry.Tools(a.Overview)...)
	a.Dispatcher.Register(admin.Tools(a.Resources, a.Server)...)
}

// Health is the machine as its probes see it.
func (a *App) Health() health.Machine {
	return health.Machine{Settings: a.Settings, Workspaces: a.Workspaces, Ledger: a.Ledger, Git: a.Git, Jobs: a.Jobs, Shells: a.Shells}
}
