//go:build hosts

package link_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/e2e/harness/cable"
)

// asRemote names a loopback address in a way that is neither exempt from TLS nor from a proxy.
func asRemote(addr string) string { return strings.Replace(addr, "127.0.0.1", "localhost.", 1) }

// tlsFront returns the address of a gateway behind TLS, and saves its certificate as ca.pem.
func tlsFront(t *testing.T, g *gateway, m *harness.Machine) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	harness.Check(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	harness.Check(t, err)
	m.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	server := httptest.NewUnstartedServer(front(g))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// startProxy leads to one target, for one user, and counts the requests that it lets through.
func startProxy(t *testing.T, g *gateway, target string) (url string, passed *atomic.Int32) {
	passed = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("ada:p@ss")) || r.Host != asRemote(target) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if passed.Add(1); r.Method != http.MethodConnect {
			front(g).ServeHTTP(w, r)
			return
		}
		far, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(server.Close)
	return "http://ada:p%40ss@" + server.Listener.Addr().String(), passed
}

func TestTLSThroughAProxy(t *testing.T) {
	g, m := startGateway(t), harness.NewMachine(t)
	addr := tlsFront(t, g, m)
	proxy, passed := startProxy(t, g, addr)
	m.Env = append(m.Env, "HTTPS_PROXY="+proxy)
	args := []string{"https://" + asRemote(addr), "--token-file", tokenFile(m, g.addMachine())}
	connect(m, args...).logs("certificate is not trusted", 1).kill()
	before := passed.Load()
	c := connect(m, append(args, "--ca-file", "ca.pem")...).connected(1)
	g.reaches(m)
	if tunnels := passed.Load() - before; tunnels < 2 || strings.Contains(c.log(), "p%40ss") {
		t.Errorf("%d tunnels:\n%s", tunnels, c.log())
	}
}

func TestPlainHTTPThroughAProxyIfTheOwnerSaysSo(t *testing.T) {
	g, m := startGateway(t), harness.NewMachine(t)
	proxy, passed := startProxy(t, g, g.addr)
	m.Env = append(m.Env, "http_proxy="+proxy)
	connect(m, "http://"+asRemote(g.addr), "--allow-http", "--token-file", tokenFile(m, g.addMachine())).connected(1)
	g.reaches(m)
	if doctor := m.Gangway("doctor").Stdout; passed.Load() != 2 || !strings.Contains(doctor, "no TLS") {
		t.Errorf("%d requests passed:\n%s", passed.Load(), doctor)
	}
}

func TestARedirectGetsNoCredential(t *testing.T) {
	g, m := startGateway(t), harness.NewMachine(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	t.Cleanup(redirect.Close)
	// The second URL is tried once the first has failed.
	args := []string{redirect.URL, "http://" + g.addr, "--token-file", tokenFile(m, g.addMachine())}
	connect(m, args...).logs("status 307", 1).connected(1).kill()
	connect(m, args...).logs("status 307", 1).connected(1)
}

// cabled is a machine whose link can be cut.
func cabled(t *testing.T) (*gateway, *harness.Machine, *cable.Cable, *connection) {
	g, m := startGateway(t), harness.NewMachine(t)
	tunnel := httptest.NewServer(front(g))
	t.Cleanup(tunnel.Close)
	wire := cable.To(t, tunnel.Listener.Addr().String())
	c := connect(m, "http://"+wire.Addr(), "--token-file", tokenFile(m, g.addMachine()), "--profile", "full").connected(1)
	g.reaches(m)
	return g, m, wire, c
}
