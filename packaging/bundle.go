package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bundled leaves out Windows on arm64, which a manifest cannot tell from amd64 and which emulates it.
func bundled(target string) bool { return target != "windows_arm64" }

// Platforms names the bundle's systems as Node.js does.
func (r release) Platforms() []string {
	platforms := []string{}
	for _, target := range r.Targets {
		if system, _, _ := strings.Cut(target, "_"); bundled(target) {
			platforms = append(platforms, strings.Replace(system, "windows", "win32", 1))
		}
	}
	slices.Sort(platforms)
	return slices.Compact(platforms)
}

// writeBundle packs the binaries that GoReleaser built as an MCP bundle.
func writeBundle(share, dist string, r release) error {
	manifest, err := r.render("manifest.json.tmpl")
	if err != nil {
		return err
	}
	launcher, err := sources.ReadFile("launch.sh")
	if err != nil {
		return err
	}
	files := map[string][]byte{"manifest.json": manifest, "server/launch.sh": launcher}
	copies, err := binaries(dist)
	if err != nil {
		return err
	}
	copies[noticesFile] = filepath.Join(share, noticesFile)
	licences, _ := filepath.Glob("LICENSE*") // The pattern is well formed.
	for _, name := range licences {
		copies[name] = name
	}
	for name, source := range copies {
		if files[name], err = os.ReadFile(source); err != nil {
			return err
		}
	}
	return writeZip(filepath.Join(dist, r.Bundle()), files)
}

// binaries maps names in the bundle to the files that GoReleaser reports.
func binaries(dist string) (map[string]string, error) {
	encoded, err := os.ReadFile(filepath.Join(dist, "artifacts.json"))
	if err != nil {
		return nil, err
	}
	var artifacts []struct{ Type, Name, Path, Goos, Goarch string }
	if err := json.Unmarshal(encoded, &artifacts); err != nil {
		return nil, err
	}
	found := map[string]string{}
	for _, a := range artifacts {
		if target := a.Goos + "_" + a.Goarch; a.Type == "Binary" && bundled(target) {
			found[path.Join("server", target, a.Name)] = a.Path
		}
	}
	return found, nil
}

// writeZip gives the same bytes for the same files.
func writeZip(destination string, files map[string][]byte) error {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(0o644)
		if strings.HasPrefix(name, "server/") {
			header.SetMode(0o755)
		}
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(files[name]); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return writeFile(destination, packed.Bytes())
}
