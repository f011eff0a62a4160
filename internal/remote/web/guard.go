package web

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"gangway/internal/config"
)

const (
	allowedHeaders = "Authorization, Content-Type, DPoP, Last-Event-ID, Mcp-Method, Mcp-Name, Mcp-Protocol-Version, Mcp-Session-Id, Traceparent, Tracestate"
	exposedHeaders = "Mcp-Session-Id, Retry-After, WWW-Authenticate"
)

func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// guarding stops DNS rebinding and foreign pages. It trusts no peer address
// and no forwarded header, as behind a tunnel every peer looks like loopback.
func (f *Front) guarding(next http.Handler) http.Handler {
	_, public, _ := strings.Cut(f.PublicURL, "://")
	// A proxy may pass on the public name or that of its upstream, at any port.
	hosts := []string{"localhost", "127.0.0.1", net.IPv6loopback.String(), hostName(public), hostName(f.Address())}
	for _, host := range f.settings.Hosts {
		hosts = append(hosts, hostName(host))
	}
	var origins []string
	for _, address := range f.settings.Origins {
		if origin, err := config.Origin(address); err == nil {
			origins = append(origins, origin)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Add("Vary", "Origin")
		if !slices.Contains(hosts, hostName(r.Host)) {
			http.Error(w, "This server does not answer to that Host. Its owner can set --public-url, or add --allow-host.", http.StatusForbidden)
			return
		}
		if sent := r.Header.Values("Origin"); sent != nil && !isLocalPage(r) {
			if len(sent) > 1 || sent[0] != f.PublicURL && (!slices.Contains(origins, sent[0]) || !crossesOrigins(r.URL.Path)) {
				http.Error(w, "Pages of that Origin may not call this server. Its owner can add --allow-origin.", http.StatusForbidden)
				return
			}
			header.Set("Access-Control-Allow-Origin", sent[0])
			header.Set("Access-Control-Expose-Headers", exposedHeaders)
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
				header.Set("Access-Control-Allow-Headers", allowedHeaders)
				header.Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// isLocalPage admits the dashboard's own forms at a loopback address, which behind a tunnel is not the public one.
func isLocalPage(r *http.Request) bool {
	name := hostName(r.Host)
	return strings.HasPrefix(r.URL.Path, PagesPath) && r.Header.Get("Origin") == "http://"+r.Host && (name == "localhost" || net.ParseIP(name).IsLoopback())
}

// crossesOrigins keeps other sites to MCP and OAuth, whatever else is mounted.
func crossesOrigins(path string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return slices.Contains([]string{"mcp", "sse", "oauth", ".well-known"}, top)
}
