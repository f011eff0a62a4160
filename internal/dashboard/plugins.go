package dashboard

import (
	"net/http"
	"strings"
	"time"

	"gangway/internal/dashboard/view"
	"gangway/internal/plugin"
)

func (s *source) plugins(_ *http.Request, page *view.Page) error {
	page.Name, page.Body = view.PluginsPage, &view.Plugins{ConfigFile: s.Settings.ConfigFile, Plugins: each(s.Plugins.Statuses(), s.plugin)}
	return nil
}

func (s *source) plugin(status plugin.Status) view.Plugin {
	if status.RetryAt.Before(time.Now()) {
		status.RetryAt = time.Time{}
	}
	return view.Plugin{
		Name: status.Name, Status: view.Status(status.State), Problem: strings.TrimSpace(status.Error + "\n" + status.Detail), Warnings: status.Problems,
		Facts: facts(
			fact("Kind", status.Kind), fact("Least profile", string(status.Profile)), counted("Failures in a row", status.Failures),
			moment("Next start", status.RetryAt), moment("Last heard of", status.UpdatedAt),
		),
		Tools: each(status.Tools, func(t *plugin.Mounted) view.PluginTool {
			return view.PluginTool{Link: view.Link{Text: t.Name, Href: href("calls", "tool", t.Name)}, Description: s.line(t.Description, summaryRunes), Profile: string(t.Needs)}
		}),
	}
}
