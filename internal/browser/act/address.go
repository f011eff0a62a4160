package act

import (
	"net"
	"net/url"
	"strings"

	"gangway/internal/fault"
)

const maxAddressBytes = 64 << 10

// Address returns the URL to open for what a caller sent, or refuses it.
//
// Only the web is allowed. javascript: and data: would run the caller's script, the
// browser's own pages hold its passwords, and a file: page can frame any other file.
func Address(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if typed == "about:blank" {
		return typed, nil
	}
	if len(typed) > maxAddressBytes {
		return "", fault.New(fault.LimitExceeded, "url_limit", "The URL is longer than %d KiB.", maxAddressBytes>>10).WithHint("Send a shorter one.")
	}
	scheme, rest, hasScheme := strings.Cut(typed, ":")
	if !hasScheme || strings.ContainsAny(scheme, "/?#[") || startsWithPort(rest) {
		scheme, rest = usualScheme(typed), "//"+typed
	}
	if scheme = strings.ToLower(scheme); scheme != "http" && scheme != "https" {
		return "", fault.New(fault.PolicyDenied, "url_scheme", "Only http, https and about:blank can be opened.").
			WithHint("To see a local file, serve its folder on localhost with run_command.")
	}
	if hostOf(rest) == "" {
		return "", fault.New(fault.InvalidRequest, "invalid_url", "That is not a URL.").WithHint("Send one such as https://example.com/.")
	}
	return scheme + ":" + rest, nil
}

func startsWithPort(text string) bool {
	after := strings.TrimLeft(text, "0123456789")
	return after != text && (after == "" || strings.ContainsAny(after[:1], "/?#"))
}

// hostOf reads only up to the path, where browsers accept more than net/url does.
func hostOf(afterScheme string) string {
	authority, slashed := strings.CutPrefix(afterScheme, "//")
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		authority = authority[:end]
	}
	parsed, err := url.Parse("//" + authority)
	if !slashed || err != nil {
		return ""
	}
	return parsed.Hostname()
}

func usualScheme(typed string) string {
	if host := strings.ToLower(hostOf("//" + typed)); host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host) != nil {
		return "http"
	}
	return "https"
}
