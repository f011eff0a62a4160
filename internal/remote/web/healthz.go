package web

import (
	"io"
	"net/http"
)

const healthPath = "/healthz"

// answeringProbes goes before the check of Host, as a load balancer asks by a
// backend's bare address. So the answer holds no fact but the status.
func answeringProbes(healthy func() bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != healthPath {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		if healthy != nil && !healthy() {
			http.Error(w, "unavailable", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // The prober may have gone.
	})
}
