package config

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
)

// Serve is how serve and gateway are reached.
type Serve struct {
	Listen string `toml:"listen"`
	// PublicURL is an origin. Empty means the listener's own address.
	PublicURL string `toml:"public_url"`
	// Hosts are allowed in the Host header, beside the public one and loopback.
	Hosts []string `toml:"hosts"`
	// Origins are the web pages that may call, beside the public one.
	Origins       []string `toml:"origins"`
	TLSCert       string   `toml:"tls_cert"`
	TLSKey        string   `toml:"tls_key"`
	ACME          bool     `toml:"acme"`
	ACMEEmail     string   `toml:"acme_email"`
	ACMEDirectory string   `toml:"acme_directory"`
	// MaxSessions counts for each account.
	MaxSessions        int `toml:"max_sessions"`
	SessionIdleSeconds int `toml:"session_idle_seconds"`
	// SlowClientSeconds is how long a client may stall in sending a request.
	SlowClientSeconds int `toml:"slow_client_seconds"`
}

const defaultPort = 8090

func defaultServe() Serve {
	return Serve{
		Origins:     []string{"https://chatgpt.com", "https://chat.openai.com", "https://claude.ai", "https://grok.com"},
		MaxSessions: 256, SessionIdleSeconds: 60 * 60, SlowClientSeconds: 10,
	}
}

// defaultListen gives each environment a port of its own.
func defaultListen(env string) string {
	port := defaultPort
	if env == devEnv {
		port++
	} else if env != "" {
		sum := fnv.New32a()
		_, _ = sum.Write([]byte(env)) // A hash takes all.
		port += 2 + int(sum.Sum32()%900)
	}
	return "127.0.0.1:" + strconv.Itoa(port)
}

func (d *document) serve(env string, p places) Serve {
	s := d.Serve
	s.Listen = cmp.Or(s.Listen, defaultListen(env))
	s.TLSCert, s.TLSKey = p.absolute(s.TLSCert, filepath.Dir(d.path)), p.absolute(s.TLSKey, filepath.Dir(d.path))
	return s
}

// Origin reduces an address to the form that browsers send.
func Origin(address string) (string, error) {
	parsed, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || parsed.Scheme == "" || parsed.Hostname() == "" || parsed.User != nil ||
		parsed.Path+parsed.RawQuery+parsed.Fragment != "" || strings.ContainsFunc(parsed.Host, func(r rune) bool { return r == '*' || r > '~' }) {
		return "", fmt.Errorf("%q must be a scheme and one host in ASCII, with no path, such as https://mcp.example.com", address)
	}
	usual := map[string]string{"http": ":80", "https": ":443"}
	return parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), usual[parsed.Scheme]), nil
}

// PublicOrigin checks a public URL, which may be pasted with its /mcp.
func PublicOrigin(address string) (string, error) {
	origin, err := Origin(strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/mcp"))
	if err == nil && !isPrivateRoute(origin) {
		err = errors.New("the public URL must be https, or http on this machine, as passwords and tokens are sent to it")
	}
	return origin, err
}

// CheckHost refuses what no Host header could match.
func CheckHost(host string) error {
	_, err := Origin("https://" + host)
	return require(err == nil, fmt.Sprintf("%q must be one host's name, such as mcp.example.com", host))
}

func (s Serve) check(check func(err error, key ...string)) {
	if s.Listen != "" {
		_, _, err := net.SplitHostPort(s.Listen)
		check(require(err == nil, "must be a host and port, such as 127.0.0.1:8090"), "serve", "listen")
	}
	if s.PublicURL != "" {
		_, err := PublicOrigin(s.PublicURL)
		check(err, "serve", "public_url")
	}
	for _, origin := range s.Origins {
		_, err := Origin(origin)
		check(err, "serve", "origins")
	}
	for _, host := range s.Hosts {
		check(CheckHost(host), "serve", "hosts")
	}
	check(require(s.ACMEDirectory == "" || isPrivateRoute(s.ACMEDirectory), "must be an https URL"), "serve", "acme_directory")
	check(between(s.MaxSessions, 1, 10_000), "serve", "max_sessions")
	check(between(s.SessionIdleSeconds, 1, 7*24*60*60), "serve", "session_idle_seconds")
	check(between(s.SlowClientSeconds, 1, 600), "serve", "slow_client_seconds")
}
