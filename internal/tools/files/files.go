// Package files declares the tools that read, find and change files.
package files

import (
	"gangway/internal/change"
	"gangway/internal/content"
	"gangway/internal/search"
	"gangway/internal/tool"
	"gangway/internal/upload"
)

// Engines do the work behind the tools.
type Engines struct {
	Reader  content.Reader
	Journal *change.Journal
	// Uploads is nil unless the owner has named hosts.
	Uploads *upload.Fetcher
}

// Tools declares the files toolset.
func Tools(engines Engines) []*tool.Tool {
	memory := search.NewMemory()
	return []*tool.Tool{
		readFile(engines.Reader),
		readFiles(engines.Reader),
		listFiles(memory),
		searchText(memory),
		writeFile(engines.Journal, engines.Uploads),
		editFile(engines.Journal),
		applyPatch(engines.Journal),
		manageFiles(engines.Journal),
		undoChange(engines.Journal),
	}
}
