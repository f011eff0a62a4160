// Package browser is the opt-in toolset with which the full profile reads and uses web pages.
package browser

import (
	"gangway/internal/browser"
	"gangway/internal/change"
	"gangway/internal/tool"
)

// Tools declares the toolset.
func Tools(client *browser.Client, journal *change.Journal) []*tool.Tool {
	return []*tool.Tool{
		status(client),
		tabs(client),
		read(client),
		screenshot(client),
		actTool(client, journal),
		waitTool(client),
	}
}

// InTab is embedded in the input of every tool that works on a page.
type InTab struct {
	TabID string `json:"tab_id" required:"true"`
}
