package app

import (
	"bytes"
	_ "embed"
	"slices"

	"gangway/internal/config"
	"gangway/internal/tool"
)

// encodedSchemas has a line for each tool: its name, input schema and output schema, between
// tabs. Deriving them all from their types would be the largest part of a server's own start-up.
//
//go:generate go test -run TestTheEncodedSchemasAreCurrent -update .
//go:embed schemas.tsv
var encodedSchemas []byte

func (a *App) presetSchemas() {
	for line := range bytes.Lines(encodedSchemas) {
		fields := bytes.Split(bytes.TrimRight(line, "\r\n"), []byte("\t"))
		// The roles that claim tasks give some of the owner's names to other tools.
		if t := a.Dispatcher.Registered(string(fields[0])); t != nil && (t.Toolset != tool.Agents || a.Settings.TaskRole == config.RoleOwner) {
			t.Preset(slices.Clip(fields[1]), slices.Clip(fields[2]))
		}
	}
}
