// Package httpapi turns an HTTP API that a TOML file describes into a plugin's tools.
package httpapi

import (
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/plugin"
)

const (
	formatVersion = 1
	protocolMCP   = "mcp"
)

//go:embed shipped/*.toml
var shipped embed.FS

// definition is a file as written. It names no profile and no resource: those are the owner's to give.
type definition struct {
	Version        int                  `toml:"version"`
	Protocol       string               `toml:"protocol"`
	URL            string               `toml:"url"`
	TimeoutSeconds int                  `toml:"timeout_seconds"`
	Headers        map[string]string    `toml:"headers"`
	RateLimit      rateLimit            `toml:"rate_limit"`
	Tools          map[string]operation `toml:"tools"`
}

type rateLimit struct {
	// DefaultSeconds stands in for a missing Retry-After.
	DefaultSeconds int `toml:"default_seconds"`
	// Field is the member of a JSON reply that may ask for longer.
	Field string `toml:"field"`
}

// operation is a [tools.NAME] table.
type operation struct {
	Description    string              `toml:"description"`
	Request        string              `toml:"request"`
	ReadOnly       bool                `toml:"read_only"`
	TimeoutSeconds int                 `toml:"timeout_seconds"`
	Arguments      map[string]argument `toml:"arguments"`
	Query          map[string]string   `toml:"query"`
	Headers        map[string]string   `toml:"headers"`
	Form           map[string]string   `toml:"form"`
	Body           any                 `toml:"body"`
	Reply          string              `toml:"reply"`
	// List is the name under which a JSON array is returned, beside its count.
	List string `toml:"list"`
}

func (o operation) route() (method, path string) {
	method, path, _ = strings.Cut(o.Request, " ")
	return method, path
}

// Load is a [plugin.Loader].
func Load(name string) (plugin.Definition, error) {
	file, label, err := open(name)
	if err != nil {
		return plugin.Definition{}, err
	}
	defer file.Close()
	d := &definition{RateLimit: rateLimit{DefaultSeconds: plugin.DefaultWaitSeconds}}
	blame, err := config.Decode(label, file, d)
	if err == nil {
		d.check(func(problem error, key ...string) {
			if err == nil && problem != nil {
				err = blame(problem, key...)
			}
		})
	}
	if err != nil {
		return plugin.Definition{}, err
	}
	return d.plugin(), nil
}

// open labels a file by its last name alone, because callers see its errors.
func open(name string) (file fs.File, label string, err error) {
	if !filepath.IsAbs(name) {
		if file, err = shipped.Open("shipped/" + name + ".toml"); err != nil {
			return nil, "", fault.New(fault.InvalidRequest, "invalid_config", "No definition called %.64q comes with Gangway.", name).
				WithHint("Name one of %s, or a file that ends in .toml.", strings.Join(shippedNames(), ", "))
		}
		return file, name + ".toml", nil
	}
	label = filepath.Base(name)
	// Opening a FIFO would block.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, "", fault.New(fault.InvalidRequest, "invalid_config", "%s is not a regular file.", label).WithHint("Name a TOML file.")
	}
	if file, err = os.Open(name); err != nil {
		return nil, "", fault.New(fault.InvalidRequest, "invalid_config", "%s cannot be read: %v.", label, errors.Unwrap(err)).
			WithHint("Check the plugin's definition key. Its path starts at the configuration's folder.").WithCause(err)
	}
	return file, label, nil
}

func shippedNames() (names []string) {
	files, _ := shipped.ReadDir("shipped") // It is embedded.
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".toml"))
	}
	return names
}

func (d *definition) plugin() plugin.Definition {
	described := plugin.Definition{Defaults: config.Plugin{URL: d.URL, Headers: d.Headers, TimeoutSeconds: d.TimeoutSeconds}}
	for _, name := range sorted(d.Tools) {
		if d.Tools[name].ReadOnly {
			described.Defaults.ReadOnly = append(described.Defaults.ReadOnly, name)
		}
	}
	if d.Protocol == protocolMCP {
		described.Defaults.Tools = sorted(d.Tools)
	} else {
		described.Open = d.open
	}
	return described
}

func sorted[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }
