// Package app wires Gangway's parts together. Start-up waits for no work:
// every engine starts on its first use, and shells are found in the background.
package app

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"gangway/internal/advisor"
	"gangway/internal/approval"
	"gangway/internal/browser"
	"gangway/internal/change"
	"gangway/internal/chat"
	"gangway/internal/config"
	"gangway/internal/confine"
	"gangway/internal/daemon"
	"gangway/internal/dispatch"
	"gangway/internal/git"
	"gangway/internal/identity"
	"gangway/internal/job"
	"gangway/internal/lease"
	"gangway/internal/overview"
	"gangway/internal/plugin"
	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/secret"
	"gangway/internal/shell"
	"gangway/internal/store"
	"gangway/internal/task"
	"gangway/internal/telemetry"
	"gangway/internal/telemetry/otlp"
	"gangway/internal/tool"
	"gangway/internal/worker"
	"gangway/internal/workspace"
)

// App is one configured Gangway.
type App struct {
	Settings   *config.Settings
	Log        *slog.Logger
	Ledger     *store.Ledger
	Recorder   *telemetry.Recorder
	Jobs       *job.Engine
	Confiner   *confine.Confiner
	Shells     *shell.Set
	Resources  secret.Store
	Journal    *change.Journal
	Workspaces *workspace.Set
	Git        *git.Client
	Leases     *lease.Leases
	Tasks      *task.Engine
	Workers    *worker.Registry
	Approvals  *approval.Desk
	Overview   *overview.Reader
	Browser    *browser.Client
	Chat       *chat.Engine
	Plugins    *plugin.Host
	Dispatcher *dispatch.Dispatcher
	Server     *daemon.Server
}

// New builds an App that logs to logs.
func New(settings *config.Settings, logs io.Writer) (*App, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(settings.LogLevel)); err != nil {
		return nil, err
	}
	masker := telemetry.NewMasker(settings.StateDir)
	a := &App{Settings: settings, Log: slog.New(slog.NewTextHandler(masker.Lines(logs), &slog.HandlerOptions{Level: level}))}
	a.wireEngines(masker)
	if err := a.wireWorkspaces(); err != nil {
		return nil, err
	}
	a.wireDelegation()
	a.wireDispatcher()
	return a, nil
}

// wireEngines makes the engines that need only the settings and the state directory.
func (a *App) wireEngines(masker *telemetry.Masker) {
	settings, state := a.Settings, a.Settings.StateDir
	a.Ledger = store.New(state)
	a.Git = git.New(settings.Workspaces).KeepLandingsIn(state)
	a.Shells = shell.New(state, settings.Workspaces)
	a.Resources = secret.New(state)
	a.Server = daemon.New(settings, Version(), a.Log)
	a.Browser = browser.New(state, settings.Browser)
	a.Recorder = telemetry.New(telemetry.Options{
		StateDir: state, Ledger: a.Ledger, Log: a.Log, Masker: masker, Retention: settings.Telemetry.Retention(),
		Exporter: otlp.New(settings.Telemetry, a.Resources, Version(), a.Log),
	})
	a.Jobs = job.New(state, a.Ledger, job.Limits{
		Plans: settings.Jobs.MaxPlans, Commands: settings.Jobs.MaxCommands,
		CommandSlotSeconds: settings.Jobs.CommandSlotSeconds, DraftSeconds: settings.Jobs.DraftSeconds,
	}, a.Log)
	a.Journal = change.NewJournal(state, a.Ledger, change.Limits{
		Changes: settings.Undo.MaxChanges, Age: time.Duration(settings.Undo.MaxAgeDays) * 24 * time.Hour,
		ChangeBytes: settings.Undo.MaxChangeMiB << 20, TotalBytes: settings.Undo.MaxTotalMiB << 20,
	}, a.Log)
	a.Leases = lease.New(state, a.Ledger, a.Jobs, a.drain)
	a.Approvals = approval.New(a.Ledger.Identity(), time.Duration(settings.Approval.WaitSeconds)*time.Second, time.Duration(settings.Approval.ExpirySeconds)*time.Second)
	a.Jobs.Recorder, a.Journal.Recorder, a.Leases.Recorder, a.Approvals.Recorder = a.Recorder, a.Recorder, a.Recorder, a.Recorder
}

// wireDelegation makes the task engine and the two that stand on it.
func (a *App) wireDelegation() {
	a.Tasks = &task.Engine{
		Settings: a.Settings, Ledger: a.Ledger, Recorder: a.Recorder, Log: a.Log,
		Workspaces: a.Workspaces, Git: a.Git, Jobs: a.Jobs, Confiner: a.Confiner, Leases: a.Leases,
		Workers: a.Workers, Advisor: advisor.New(a.Settings.Advisor, a.Resources, a.Log),
		Runner: &run.Engine{StateDir: a.Settings.StateDir, Jobs: a.Jobs},
	}
	a.Chat = chat.New(a.Tasks)
	a.Overview = &overview.Reader{Ledger: a.Ledger, Recorder: a.Recorder, Jobs: a.Jobs, Tasks: a.Tasks, Leases: a.Leases, Approvals: a.Approvals}
}

// wireDispatcher makes the pipeline and gives it every tool.
func (a *App) wireDispatcher() {
	toolsets := make([]tool.Toolset, len(a.Settings.Toolsets))
	for i, name := range a.Settings.Toolsets {
		toolsets[i] = tool.Toolset(name)
	}
	a.Dispatcher = dispatch.New(dispatch.Options{
		Ceiling: a.Settings.Profile, Toolsets: toolsets, Workspaces: a.Workspaces,
		Accounts: accounts{a, identity.NewDirectory(a.Ledger.Identity())},
		Approval: dispatch.Approval{Kinds: a.Settings.Approval.Remote, Await: a.Approvals.Await},
		Recorder: a.Recorder, Log: a.Log, HostPaths: a.hostPaths(), Settle: a.Journal.Settle, Called: a.Jobs.Settle,
	})
	a.registerTools()
	a.presetSchemas()
	a.mountPlugins()
}

// hostPaths labels the folders that must not appear in an error.
func (a *App) hostPaths() map[string]string {
	labels := map[string]string{a.Settings.Home: "~", a.Settings.StateDir: "<state>", string(workspace.WorkOf(a.Settings.StateDir)): "<tasks>"}
	for _, w := range a.Workspaces.All() {
		labels[w.Dir] = "<" + w.Alias + ">"
	}
	for path, label := range labels {
		if path == "" || path == filepath.Dir(path) {
			delete(labels, path)
		} else {
			labels[filepath.ToSlash(path)] = label
		}
	}
	return labels
}

// LocalCaller is whoever started this process.
func (a *App) LocalCaller() policy.Caller {
	return policy.Caller{Account: policy.LocalAccount, Profile: a.Settings.Profile}
}

// Call runs one tool for the person at the terminal.
func (a *App) Call(ctx context.Context, name string, arguments json.RawMessage) tool.Result {
	return a.Dispatcher.Call(ctx, dispatch.Request{
		Caller: a.LocalCaller(), Transport: "cli", Tool: name, Arguments: arguments, Traceparent: os.Getenv("TRACEPARENT"),
	})
}

// Close writes what is still unrecorded and releases the ledger.
func (a *App) Close() {
	a.Plugins.Close()
	a.Jobs.Close()
	if err := a.Leases.Close(); err != nil {
		a.Log.Warn("this process's claims will read as stale", "error", err)
	}
	a.Recorder.Close()
	if err := a.Ledger.Close(); err != nil {
		a.Log.Warn("closing the ledger", "error", err)
	}
}
