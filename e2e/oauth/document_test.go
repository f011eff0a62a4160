//go:build hosts

package oauth_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"gangway/e2e/harness"
)

// publisher serves client ID metadata documents on loopback.
type publisher struct {
	*httptest.Server
	connections atomic.Int32
}

func newPublisher(t *testing.T) *publisher {
	documents := map[string]fields{
		"/plain": nil, "/uncached": nil, "/moved": nil, "/gone": nil,
		"/choices":  {"token_endpoint_auth_method": "private_key_jwt", "token_endpoint_auth_methods_supported": []string{"none", "private_key_jwt"}},
		"/key-only": {"token_endpoint_auth_method": "private_key_jwt"},
		"/secret":   {"client_secret": "x"},
		"/foreign":  {"client_id": "https://app.example/client.json"},
		"/nameless": {"client_name": nil},
		"/huge":     {"padding": strings.Repeat("x", 17<<10)},
	}
	p := &publisher{}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		document := fields{"client_id": "https://" + r.Host + r.URL.Path, "client_name": "Published app", "redirect_uris": []string{callback, "other://cb"}}
		maps.Copy(document, documents[r.URL.Path])
		switch r.URL.Path {
		case "/uncached":
			w.Header().Set("Cache-Control", "max-age=600, no-store")
		case "/moved":
			http.Redirect(w, r, "/plain", http.StatusFound)
		case "/gone":
			w.WriteHeader(http.StatusGone)
		}
		_ = json.NewEncoder(w).Encode(document) // Gangway hangs up on some.
	}))
	p.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			p.connections.Add(1)
		}
	}
	p.StartTLS()
	t.Cleanup(p.Close)
	return p
}

func (p *publisher) allowance() string {
	return fmt.Sprintf("private_client_hosts = [%q]", p.Listener.Addr())
}

func (p *publisher) trustingSite(t *testing.T) *site {
	if runtime.GOOS != "linux" {
		harness.Lacking(t, "trusting a test's certificate through SSL_CERT_FILE needs Linux")
	}
	m := newMachine(t, p.allowance())
	m.Write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})))
	m.Env = append(m.Env, "SSL_CERT_FILE="+m.Path("../ca.pem"))
	return start(m)
}

func TestClientIDMetadataDocuments(t *testing.T) {
	p := newPublisher(t)
	s := p.trustingSite(t)
	published := func(path string) app { return app{site: s, id: p.URL + path, redirect: callback} }
	for _, path := range []string{"/plain", "/choices"} {
		a := published(path)
		s.get(a.authorizeURL()).stays(200, "Published app</bdi></strong><small>Described by "+p.Listener.Addr().String())
		s.get(a.authorizeURL("redirect_uri", callback+"2")).stays(400, "redirect_uri is not one")
		s.get(a.authorizeURL("redirect_uri", "other://cb")).stays(400, "redirect_uri is not one")
		tokens := a.refresh(a.signIn()).expect(200)
		published("/uncached").refresh(tokens).refused(400, "invalid_grant")
		s.accepts(tokens)
		s.run("account", "revoke-client", a.id)
		s.rejects(tokens.field("access_token"))
	}
	for range 2 {
		s.get(published("/uncached").authorizeURL()).expect(200)
	}
	if fetches := p.connections.Load(); fetches != 4 {
		t.Errorf("%d fetches, want one for each cached document and two for the other", fetches)
	}
	for path, says := range map[string]string{
		"/key-only": "must offer", "/secret": "no secret", "/foreign": "another client_id", "/nameless": "client_name",
		"/huge": "could not be fetched", "/moved": "could not be fetched", "/gone": "could not be fetched",
		"": "needs a path", "/": "needs a path", "/a/../plain": "needs a path", "/plain#x": "needs a path",
	} {
		s.get(published(path).authorizeURL()).stays(400, says)
	}
}

func TestDocumentsComeOnlyFromPublicAndTrustedHosts(t *testing.T) {
	p := newPublisher(t)
	s := newSite(t, "")
	for _, host := range []string{"127.0.0.1", "localhost"} {
		a := app{site: s, id: strings.Replace(p.URL, "127.0.0.1", host, 1) + "/plain", redirect: callback}
		s.get(a.authorizeURL()).stays(400, "could not be fetched")
	}
	if p.connections.Load() != 0 {
		t.Fatal("the guard let a connection to loopback through")
	}
	untrusting := app{site: newSite(t, p.allowance()), id: p.URL + "/plain", redirect: callback}
	untrusting.get(untrusting.authorizeURL()).stays(400, "could not be fetched")
	if p.connections.Load() != 1 {
		t.Fatal("the allowed host was not tried")
	}
}
