package config

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"gangway/internal/policy"
)

const (
	maxPlugins       = 64
	maxPluginName    = 24
	maxPluginSeconds = 3600
)

// Plugin is a [plugins.NAME] table: an MCP server, or an HTTP API that a file describes.
type Plugin struct {
	Command []string `toml:"command"`
	URL     string   `toml:"url"`
	// Definition is the name of a shipped one, or else the path of a file.
	Definition string `toml:"definition"`
	Cwd        string `toml:"cwd"`
	// URL, and the values of Env and Headers, may hold {{resource:NAME}}.
	Env     map[string]string `toml:"env"`
	Headers map[string]string `toml:"headers"`
	// Tools, unless nil, are the only ones mounted. It and ReadOnly hold the plugin's own names, or globs.
	Tools []string `toml:"tools"`
	// ReadOnly are the tools that the owner knows to change nothing.
	ReadOnly []string `toml:"read_only"`
	// Profile is the weakest that may call any tool, and WriteProfile any that is not ReadOnly.
	Profile        policy.Profile `toml:"profile"`
	WriteProfile   policy.Profile `toml:"write_profile"`
	TimeoutSeconds int            `toml:"timeout_seconds"`
	MaxReplyKiB    int            `toml:"max_reply_kib"`
}

func checkPluginName(name string) error {
	return require(checkName(name) == nil && len(name) <= maxPluginName && !strings.Contains(name, "."),
		fmt.Sprintf("%.70q is not a valid prefix for tools: use up to %d letters, digits, '-' and '_'", name, maxPluginName))
}

func (d *document) checkPlugins(check func(err error, key ...string)) {
	check(require(len(d.Plugins) <= maxPlugins, fmt.Sprintf("there may be at most %d", maxPlugins)), "plugins")
	for _, name := range slices.Sorted(maps.Keys(d.Plugins)) {
		check(checkPluginName(name), "plugins", name)
		d.Plugins[name].check(func(err error, key ...string) { check(err, append([]string{"plugins", name}, key...)...) })
	}
}

func (p Plugin) check(check func(err error, key ...string)) {
	local, remote := p.Command != nil, p.URL != "" || p.Definition != ""
	check(require(local || remote, "needs a command, a url or a definition"))
	check(require(!local || !remote, "cannot stand beside a url or a definition"), "command")
	check(require(!local || len(p.Command) > 0 && p.Command[0] != "", "must name a program"), "command")
	check(require(local || p.Cwd == "", "is only for a command"), "cwd")
	check(require(local || p.Env == nil, "is only for a command; an address takes headers"), "env")
	check(require(!local || p.Headers == nil, "is only for an address; a command takes env"), "headers")
	if p.URL != "" {
		address, err := url.Parse(p.URL)
		valid := err == nil && address.Hostname() != "" && (address.Scheme == "http" || address.Scheme == "https")
		check(require(valid, "must be an http or https address, such as http://127.0.0.1:3000/mcp"), "url")
		check(require(!valid || address.User == nil, "must hold no password; send one in headers, from a resource"), "url")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		check(require(name != "" && !strings.ContainsAny(name, "=\x00"), "is not a variable's name"), "env", name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		check(require(httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(p.Headers[name]), "is not a valid header"), "headers", name)
	}
	check(checkToolGlobs(p.Tools), "tools")
	check(checkToolGlobs(p.ReadOnly), "read_only")
	check(checkProfile(string(p.Profile)), "profile")
	check(checkProfile(string(p.WriteProfile)), "write_profile")
	check(require(p.TimeoutSeconds >= 0 && p.TimeoutSeconds <= maxPluginSeconds, fmt.Sprintf("must be from 1 to %d", maxPluginSeconds)), "timeout_seconds")
	check(require(p.MaxReplyKiB >= 0 && p.MaxReplyKiB <= 5120, "must be from 1 to 5120"), "max_reply_kib")
}

func checkToolGlobs(globs []string) error {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return fmt.Errorf("%q is neither a tool's name nor a glob, such as read_*", glob)
		}
	}
	return nil
}

// plugins starts every path at the configuration's folder. Hosts start Gangway
// in each project, whose files would otherwise choose what runs.
func (d *document) plugins(p places) map[string]Plugin {
	base, plugins := filepath.Dir(d.path), maps.Clone(d.Plugins)
	for name, plugin := range plugins {
		if plugin.Definition != filepath.Base(plugin.Definition) || filepath.Ext(plugin.Definition) != "" {
			plugin.Definition = p.absolute(plugin.Definition, base)
		}
		if plugin.Command != nil {
			plugin.Command = slices.Clone(plugin.Command)
			for i, word := range plugin.Command {
				if i == 0 && word != filepath.Base(word) || strings.HasPrefix(word, "~/") {
					plugin.Command[i] = p.absolute(word, base)
				}
			}
			if plugin.Cwd = p.absolute(plugin.Cwd, base); plugin.Cwd == "" {
				plugin.Cwd = base
			}
		}
		plugins[name] = plugin
	}
	return plugins
}
