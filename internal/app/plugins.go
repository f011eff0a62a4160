package app

import (
	"gangway/internal/plugin"
	"gangway/internal/plugin/httpapi"
	"gangway/internal/tools/plugins"
)

// mountPlugins leaves the catalogue as it is where none is configured.
func (a *App) mountPlugins() {
	a.Plugins = plugin.New(plugin.Options{
		Settings: a.Settings, SearchPath: a.Git.SearchPath, Version: Version(), Log: a.Log, Load: httpapi.Load,
		// A gateway adds list_machines.
		Reserved: func(name string) bool { return name == "list_machines" || a.Dispatcher.Registered(name) != nil },
	})
	if len(a.Settings.Plugins) > 0 {
		a.Dispatcher.Register(plugins.List(a.Plugins))
		a.Dispatcher.Mounted = plugins.Catalogue{Host: a.Plugins}
	}
}
