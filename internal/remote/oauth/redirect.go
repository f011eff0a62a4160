package oauth

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

const maxURLBytes = 1024

// parseURL takes only URLs that read the same to a browser, a person and a
// content security policy.
func parseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil, len(text) > maxURLBytes, !parsed.IsAbs(), strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }):
		return nil, errors.New("must be an absolute URL of at most 1,024 ASCII characters")
	case parsed.User != nil, strings.Contains(text, "#"):
		return nil, errors.New("must have no user name and no fragment")
	case !isLoopback(parsed) && strings.Trim(strings.ToLower(parsed.Hostname()), "abcdefghijklmnopqrstuvwxyz0123456789.-") != "":
		return nil, errors.New("must have a host name of letters, digits, dots and hyphens")
	}
	return parsed, nil
}

func isLoopback(address *url.URL) bool {
	return slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, address.Hostname())
}

func isWeb(address *url.URL) bool { return address.Scheme == "https" || address.Scheme == "http" }

// isLocal reports whether a redirect leads to a program on the browser's computer.
func isLocal(redirect *url.URL) bool { return isLoopback(redirect) || !isWeb(redirect) }

func (s *Server) parseRedirect(text string) (*url.URL, error) {
	parsed, err := parseURL(text)
	switch {
	case err != nil:
		return nil, err
	case parsed.Scheme == "https" && parsed.Hostname() != "", parsed.Scheme == "http" && isLoopback(parsed), slices.Contains(s.settings.RedirectSchemes, parsed.Scheme):
		return parsed, nil
	}
	return nil, errors.New("must use https, or http on loopback, or a scheme of this server's redirect_schemes setting")
}

// sameRedirect compares whole strings, but for the port on loopback, which a
// desktop app learns only when it starts to listen (RFC 8252, 7.3).
func sameRedirect(registered, asked string) bool {
	return withoutLoopbackPort(registered) == withoutLoopbackPort(asked)
}

func withoutLoopbackPort(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" || !isLoopback(parsed) || parsed.Port() == "" {
		return text
	}
	return strings.Replace(text, parsed.Host, strings.TrimSuffix(parsed.Host, ":"+parsed.Port()), 1)
}

// formTargets lists where a browser may go after the form, since it holds
// every redirect that follows to the page's form-action.
func formTargets(redirect *url.URL) string {
	const powerPlatform = "consent.azure-apim.net"
	origin := redirect.Scheme + "://" + redirect.Host
	switch host := strings.ToLower(redirect.Hostname()); {
	case !isWeb(redirect):
		return redirect.Scheme + ":"
	case host == "::1": // A policy cannot name an IPv6 address.
		return strings.Replace(origin, "[::1]", "*", 1)
	case host == powerPlatform || strings.HasSuffix(host, "."+powerPlatform):
		return origin + " https://*." + powerPlatform + " https://copilotstudio.microsoft.com"
	}
	return origin
}
