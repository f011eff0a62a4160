package transfer

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"gangway/internal/shell"
)

// layout is where an import's files go.
type layout struct {
	configFile, stateDir string
	// folder lies beside the configuration, and holds the files that it names.
	folder string
}

type file struct {
	path    string
	content []byte
}

// render ends with the configuration, as nothing in the folder counts until that names it.
func (b *Bundle) render(to layout) (files []file, err error) {
	add := func(path string, encode func(any) ([]byte, error), value any) {
		if err == nil {
			var content []byte
			content, err = encode(value)
			files = append(files, file{path, content})
		}
	}
	inFolder := func(name string) string { return filepath.Join(filepath.Dir(to.configFile), to.folder, name) }
	for _, name := range sorted(b.Definitions) {
		below(b.Config, "plugins", name)["definition"] = to.folder + "/plugin-" + name + ".toml"
		add(inFolder("plugin-"+name+".toml"), toml.Marshal, b.Definitions[name])
	}
	for _, id := range sorted(b.Manifests) {
		// A worker may read what lies beside its manifest.
		path := inFolder("worker-" + id + "/manifest.yaml")
		below(b.Workers, "profiles", id)["manifest"] = path
		add(path, yaml.Marshal, b.Manifests[id])
	}
	if b.Workers != nil {
		b.Config["worker_profiles"] = to.folder + "/" + profilesName
		add(inFolder(profilesName), yaml.Marshal, b.Workers)
	}
	if b.Rules != nil {
		add(shell.NewRulebook(to.stateDir).Path, indented, b.Rules)
	}
	add(to.configFile, func(any) ([]byte, error) { return b.configText() }, nil)
	return files, err
}

const profilesName = "worker-profiles.yaml"

// configText writes the workspaces one by one, since the encoder would sort them.
func (b *Bundle) configText() ([]byte, error) {
	rest, workspaces := maps.Clone(b.Config), maps.Clone(below(b.Config, "workspaces"))
	if workspaces != nil {
		delete(rest, "workspaces")
	}
	text, err := toml.Marshal(rest)
	for _, alias := range slices.Concat(b.WorkspaceOrder, sorted(workspaces)) {
		if w, left := workspaces[alias]; left && err == nil {
			delete(workspaces, alias)
			var one []byte
			one, err = toml.Marshal(table{"workspaces": table{alias: w}})
			text = append(append(text, '\n'), bytes.TrimPrefix(one, []byte("[workspaces]\n"))...)
		}
	}
	return text, err
}
