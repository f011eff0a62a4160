//go:build hosts

package browser_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// site serves one set of paths as two sites, which a browser keeps in separate processes.
type site struct {
	mux *http.ServeMux
	// origin is on 127.0.0.1, and otherOrigin on localhost.
	origin, otherOrigin string
	pages               atomic.Int32
}

func newSite(t *testing.T) *site {
	s := &site{mux: http.NewServeMux()}
	s.mux.HandleFunc("/favicon.ico", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	server := httptest.NewServer(s.mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.origin, s.otherOrigin = server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	return s
}

// serve puts a page at a path, and returns its address.
func (s *site) serve(path, html string) string {
	s.mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, "<!doctype html>"+html)
	})
	return s.origin + path
}

// page serves a page at a new path.
func (s *site) page(html string) string { return s.serve(fmt.Sprintf("/p%d", s.pages.Add(1)), html) }

// otherPage is page on the other site.
func (s *site) otherPage(html string) string {
	return s.otherOrigin + strings.TrimPrefix(s.page(html), s.origin)
}
