package worker

import (
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"gangway/internal/config"
)

// Contents gives the profile file's values, and each profile's manifest apart from
// it, so that they mean the same in any folder.
func Contents(settings *config.Settings) (profiles, manifests map[string]any, err error) {
	r, err := Load(settings, func() []string { return nil })
	if err != nil {
		return nil, nil, err
	}
	if profiles, err = values(settings.WorkerProfiles); err != nil {
		return nil, nil, err
	}
	byID, _ := profiles["profiles"].(map[string]any)
	manifests = map[string]any{}
	for _, e := range r.entries {
		if e.manifest == "" {
			continue
		}
		manifest, err := values(e.manifest)
		if err != nil {
			return nil, nil, err
		}
		if filepath.IsAbs(e.command) {
			manifest["command"] = e.command
		}
		profile, _ := byID[e.ID].(map[string]any)
		delete(profile, "manifest")
		manifests[e.ID] = manifest
	}
	return profiles, manifests, nil
}

func values(path string) (decoded map[string]any, err error) {
	top, err := parse(path)
	if err == nil {
		keepSpelling(top, false)
		err = top.Decode(&decoded)
	}
	return decoded, err
}

// keepSpelling has keys, dates and variables such as 1.10 decode as the text that they are read as.
func keepSpelling(node *yaml.Node, asText bool) {
	if node.Kind == yaml.ScalarNode && (asText || node.ShortTag() == "!!timestamp") {
		node.Tag = "!!str"
	}
	if node.Kind != yaml.MappingNode {
		for _, item := range node.Content {
			keepSpelling(item, false)
		}
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		keepSpelling(pair[0], pair[0].ShortTag() != "!!merge")
		keepSpelling(pair[1], pair[0].Value == "env" || asText && pair[1].Kind == yaml.ScalarNode)
	}
}
