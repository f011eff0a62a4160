package config

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Browser says which browser the tools drive. With neither Endpoint nor Extension, Gangway starts one.
type Browser struct {
	Endpoint    string   `toml:"endpoint"`
	Extension   bool     `toml:"extension"`
	Executable  string   `toml:"executable"`
	Profile     string   `toml:"profile"`
	Headless    *bool    `toml:"headless"`
	Args        []string `toml:"args"`
	IdleSeconds int      `toml:"idle_seconds"`
}

func defaultBrowser() Browser { return Browser{Profile: "default", IdleSeconds: 1800} }

// CheckBrowserProfile holds a name to what is one and the same folder on every system.
func CheckBrowserProfile(name string) error {
	return require(checkName(name) == nil && name == strings.ToLower(name) && !strings.Contains(name, "."),
		fmt.Sprintf("%.70q is not a valid name: use up to 64 small letters, digits, '-' and '_'", name))
}

func (b Browser) check(check func(err error, key ...string)) {
	if b.Endpoint != "" {
		address, err := url.Parse(b.Endpoint)
		check(require(err == nil && address.Hostname() != "" && slices.Contains([]string{"http", "https", "ws", "wss"}, address.Scheme),
			"must be an http or ws address, such as http://127.0.0.1:9222"), "browser", "endpoint")
		check(require(!b.Extension, "choose either endpoint or extension"), "browser", "extension")
	}
	check(CheckBrowserProfile(b.Profile), "browser", "profile")
	for _, arg := range b.Args {
		name := strings.ToLower(strings.TrimLeft(arg, "-"))
		check(require(strings.HasPrefix(arg, "--") && name != "", fmt.Sprintf("%q must be one flag, such as --lang=de", arg)), "browser", "args")
		check(require(!strings.HasPrefix(name, "remote-debugging") && !strings.HasPrefix(name, "user-data-dir"),
			fmt.Sprintf("%q is Gangway's to set; to drive a browser of your own, use endpoint", arg)), "browser", "args")
	}
	check(between(b.IdleSeconds, 1, 604_800), "browser", "idle_seconds")
}

// browser leaves a bare name to be found on PATH.
func (d *document) browser(p places) Browser {
	b := d.Browser
	if b.Executable != filepath.Base(b.Executable) {
		b.Executable = p.absolute(b.Executable, filepath.Dir(d.path))
	}
	return b
}
