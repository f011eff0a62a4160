package mcpserver

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The job monitor is an MCP Apps view of read_job and cancel_job, which it
// calls through its host. So it has no authority of its own.
const (
	appsExtension = "io.modelcontextprotocol/ui"
	monitorURI    = "ui://gangway/job-monitor"
	monitorType   = "text/html;profile=mcp-app"
	// monitoredTool is not run_command too, as a view for each quick command would bury the conversation.
	monitoredTool = "start_job"
)

var (
	//go:embed monitor/page.html
	monitorPage string
	//go:embed monitor/monitor.js
	monitorScript string
)

// withMonitor names the view in the listing of a host that can show it.
func withMonitor(tools []*mcp.Tool, declared *mcp.ClientCapabilities) []*mcp.Tool {
	if declared == nil {
		return tools
	}
	apps, _ := declared.Extensions[appsExtension].(map[string]any)
	if types, _ := apps["mimeTypes"].([]any); !slices.Contains(types, any(monitorType)) {
		return tools
	}
	for _, t := range tools {
		if t.Name == monitoredTool {
			meta := mcp.Meta{"ui": map[string]string{"resourceUri": monitorURI}}
			maps.Copy(meta, t.Meta)
			t.Meta = meta
		}
	}
	return tools
}

func readMonitor() *mcp.ReadResourceResult {
	return &mcp.ReadResourceResult{Cacheable: uncached(), Contents: []*mcp.ResourceContents{{
		URI: monitorURI, MIMEType: monitorType, Text: strings.Replace(monitorPage, "/* monitor.js */", monitorScript, 1),
	}}}
}
