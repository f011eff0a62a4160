// Package extension holds the browser extension, and unpacks it for a browser to load.
package extension

import (
	"bytes"
	"embed"
	"encoding/json"
	"os"
	"path/filepath"

	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
)

// ID is what browsers derive from the manifest's key, wherever the folder is.
const ID = "imhocicnmhemhoccelekengnnpiafbin"

// Origin is that of the extension's pages and requests.
const Origin = "chrome-extension://" + ID

const manifestName = "manifest.json"

//go:embed manifest.json *.js *.html *.css
var source embed.FS

type file struct {
	name    string
	content []byte
}

// files ends with the manifest, so a folder that names a build holds all of it.
func files() (all []file) {
	entries, _ := source.ReadDir(".") // What is embedded can be read.
	var manifest file
	for _, entry := range entries {
		content, _ := source.ReadFile(entry.Name())
		if entry.Name() == manifestName {
			manifest = file{manifestName, content}
		} else {
			all = append(all, file{entry.Name(), content})
		}
	}
	return append(all, manifest)
}

// Build names this binary's version of the extension.
func Build() string {
	var whole []byte
	for _, f := range files() {
		whole = append(whole, f.content...)
	}
	return ident.Digest(whole)[:12]
}

// BuildIn is the build that was unpacked in a folder, or "" if there is none.
func BuildIn(dir string) string {
	var manifest struct {
		Name  string
		Build string `json:"version_name"`
	}
	content, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil || json.Unmarshal(content, &manifest) != nil || manifest.Name != "Gangway" {
		return ""
	}
	return manifest.Build
}

// Unpack writes the extension into a folder, over any files of the same names.
func Unpack(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, f := range files() {
		if f.name == manifestName {
			f.content = bytes.Replace(f.content, []byte(`"source"`), []byte(`"`+Build()+`"`), 1)
		}
		if err := atomicfile.WritePrivate(filepath.Join(dir, f.name), f.content); err != nil {
			return err
		}
	}
	return nil
}
