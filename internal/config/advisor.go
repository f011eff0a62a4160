package config

import (
	"cmp"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

// Advisor says where optional advice comes from. Without a key, none is asked for.
type Advisor struct {
	URL            string `toml:"url"`
	Model          string `toml:"model"`
	TimeoutSeconds int    `toml:"timeout_seconds"`
}

func defaultAdvisor() Advisor {
	return Advisor{URL: "https://api.typesafe.ai/v1/systemone", Model: "jev-1.13.0", TimeoutSeconds: 5}
}

// Key comes from the environment alone, so that it is in no file and no status.
func (Advisor) Key() string {
	return strings.TrimSpace(cmp.Or(os.Getenv("GANGWAY_JEV_API_KEY"), os.Getenv("SERVERFS_JEV_API_KEY")))
}

func (a Advisor) check(check func(err error, key ...string)) {
	check(require(isPrivateRoute(a.URL), "must be an https URL, or http on this machine"), "advisor", "url")
	check(require(a.Model != "", "must not be empty"), "advisor", "model")
	// Advice comes on top of a wait of 50 s, and hosts give up near 60 s.
	check(between(a.TimeoutSeconds, 1, 8), "advisor", "timeout_seconds")
}

// isPrivateRoute reports whether nobody on the way can read what is sent to an address.
func isPrivateRoute(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname()) // A name is no loopback address.
	return parsed.Scheme == "https" || parsed.Scheme == "http" && (ip.IsLoopback() || parsed.Hostname() == "localhost")
}
