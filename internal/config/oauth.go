package config

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

// OAuth sets the lifetimes and limits of sign-ins to serve and gateway.
type OAuth struct {
	AccessSeconds       int `toml:"access_seconds"`
	RefreshIdleSeconds  int `toml:"refresh_idle_seconds"`
	RefreshTotalSeconds int `toml:"refresh_total_seconds"`
	RefreshGraceSeconds int `toml:"refresh_grace_seconds"`
	CodeSeconds         int `toml:"code_seconds"`
	// LimitSeconds is the period of the two limits below.
	LimitSeconds     int `toml:"limit_seconds"`
	MaxFailedLogins  int `toml:"max_failed_logins"`
	MaxRegistrations int `toml:"max_registrations"`
	// PrivateClientHosts, each a host:port, may serve client ID metadata
	// documents from an address that is not public.
	PrivateClientHosts []string `toml:"private_client_hosts"`
	// RedirectSchemes are those of desktop apps, allowed beside https and loopback.
	RedirectSchemes []string `toml:"redirect_schemes"`
}

// DefaultOAuth is what holds without an [oauth] table.
func DefaultOAuth() OAuth {
	const minute, day = 60, 24 * 60 * 60
	return OAuth{
		AccessSeconds: 15 * minute, RefreshIdleSeconds: 14 * day, RefreshTotalSeconds: 30 * day, RefreshGraceSeconds: 30,
		CodeSeconds: 5 * minute, LimitSeconds: 10 * minute, MaxFailedLogins: 10, MaxRegistrations: 30,
	}
}

func (o OAuth) check(check func(err error, key ...string)) {
	const minute, day = 60, 24 * 60 * 60
	check(between(o.AccessSeconds, 1, day), "oauth", "access_seconds")
	check(between(o.RefreshIdleSeconds, 1, 365*day), "oauth", "refresh_idle_seconds")
	check(between(o.RefreshTotalSeconds, 1, 365*day), "oauth", "refresh_total_seconds")
	check(between(o.RefreshGraceSeconds, 0, 5*minute), "oauth", "refresh_grace_seconds")
	check(between(o.CodeSeconds, 1, 10*minute), "oauth", "code_seconds")
	check(between(o.LimitSeconds, 1, day), "oauth", "limit_seconds")
	check(between(o.MaxFailedLogins, 1, 1000), "oauth", "max_failed_logins")
	check(between(o.MaxRegistrations, 1, 10_000), "oauth", "max_registrations")
	for _, address := range o.PrivateClientHosts {
		host, port, err := net.SplitHostPort(address)
		check(require(err == nil && host != "" && port != "" && strings.Trim(port, "0123456789") == "",
			fmt.Sprintf("%q must be a host and port, such as apps.example.com:443", address)), "oauth", "private_client_hosts")
	}
	for _, scheme := range o.RedirectSchemes {
		browsers := []string{"http", "https", "javascript", "data", "blob", "file", "about"}
		check(require(scheme != "" && strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+.-") == "" && !slices.Contains(browsers, scheme),
			fmt.Sprintf("%q must be an app's own scheme in lower case, such as cursor", scheme)), "oauth", "redirect_schemes")
	}
}
