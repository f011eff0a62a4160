//go:build hosts

package link_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/remote/link"
)

func TestTheSameCommandWorksAgain(t *testing.T) {
	g, m := startGateway(t), harness.NewMachine(t)
	token, url := g.addMachine(), "http://"+g.addr
	args := []string{url + "/mcp", "--token-file", tokenFile(m, token)}
	c := connect(m, args...).connected(1)
	g.reaches(m)
	if s := status(t, m); s.State != link.Connected || s.Machine != "laptop" || s.Gateway != url {
		t.Errorf("%+v", s)
	}
	if doctor := m.Gangway("doctor").Stdout; !regexp.MustCompile(`ok +link +connected since`).MatchString(doctor) {
		t.Error(doctor)
	}
	if got := g.call(t.Context(), "read_file", harness.Args{"path": m.State + "/link/enrolment.json"}); got.Error == nil {
		t.Error("a tool read the credential")
	}
	connect(m, args...).exits(1, "already_connected")
	other := harness.NewMachine(t)
	connect(other, url, "--token-file", tokenFile(other, token)).exits(1, "join_token_refused")

	c.kill()
	if shown := m.Gangway("status").Stdout; !regexp.MustCompile(`link +stopped \(laptop at`).MatchString(shown) {
		t.Error(shown)
	}
	c = connect(m, args...).connected(1)
	g.reaches(m)
	harness.Check(t, c.process.Process.Signal(os.Interrupt))
	c.exits(0, "")

	connect(m, url, "--token-file", tokenFile(m, "mistyped")).exits(1, "join_token_refused")
	harness.Check(t, os.Remove(m.Path("../token")))
	connect(m, args...).connected(1)
	g.reaches(m)
}

// front passes requests on to a gateway, as a tunnel does.
func front(g *gateway) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = "http", g.addr, g.addr }}
}

func TestEnrolmentSurvivesALostReplyAndACrash(t *testing.T) {
	g, m := startGateway(t), harness.NewMachine(t)
	var mended atomic.Bool
	var lost atomic.Int32
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if mended.Load() {
			front(g).ServeHTTP(w, r)
			return
		}
		swallowed := httptest.NewRecorder()
		if front(g).ServeHTTP(swallowed, r); swallowed.Code == http.StatusOK {
			lost.Add(1)
		}
		http.Error(w, "<h1>Sign in to this network</h1>", http.StatusUnauthorized)
	}))
	t.Cleanup(lossy.Close)
	args := []string{lossy.URL, "--token-file", tokenFile(m, g.addMachine())}
	c := connect(m, args...)
	harness.Eventually(t, "two replies are lost", func() bool { return lost.Load() >= 2 })
	if doctor := m.Gangway("doctor"); doctor.Exit != 1 || !strings.Contains(doctor.Stdout, "status 401, and not as a gateway") {
		t.Error(doctor.Stdout)
	}
	c.kill()
	mended.Store(true)
	connect(m, args...).connected(1)
	g.reaches(m)
}

func TestARemovedMachineStopsAndCanJoinAgain(t *testing.T) {
	g, m := startGateway(t), harness.NewMachine(t)
	args := []string{"http://" + g.addr, "--token-file", tokenFile(m, g.addMachine())}
	c := connect(m, args...).connected(1)
	g.removeMachine()
	c.exits(1, "it was removed")
	if s := status(t, m); s.State != link.Refused || s.Problem.Details.Reason != "machine_removed" {
		t.Errorf("%+v", s)
	}
	connect(m, args...).exits(1, "machine_removed")

	// As PowerShell saves it.
	m.Write("../token", "\xff\xfe"+strings.Join(strings.Split(g.addMachine()+"\r\n", ""), "\x00")+"\x00")
	connect(m, args...).connected(1)
	g.reaches(m)
}

func TestBadCommandLines(t *testing.T) {
	g, m := startGateway(t), harness.NewMachine(t)
	url := "http://" + g.addr
	m.Write("empty", "\n")
	m.Write("chatty", "Added laptop.\ntoken\n")
	for want, args := range map[string][]string{
		"not_enrolled":   {url},
		"path_not_found": {url, "--token-file", "absent"},
		"token alone":    {url, "--token-file", "empty"},
		"token_file":     {url, "--token-file", "chatty"},
		"ca_file":        {url, "--ca-file", "chatty"},
		"gateway_url":    {g.addr},
		"command line":   {url, "--token-file", "gwj_laptop_PASTED"},
		"token_in_arg":   {url, "gwj_laptop_PASTED"},
		"tls_required":   {"http://" + asRemote(g.addr)},
	} {
		connect(m, args...).exits(1, want)
	}
	if s := status(t, m); s.State != "" {
		t.Errorf("%+v", s)
	}
}
