//go:build hosts && unix

package remote

import (
	"encoding/pem"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"gangway/e2e/harness"
)

func expectURLCheck(m *harness.Machine, status, detail string, flags ...string) {
	m.T.Helper()
	output := m.Gangway(append([]string{"doctor", "--json"}, flags...)...)
	harness.Contains(m.T, output.Stdout[max(0, strings.Index(output.Stdout, `"name":"url"`)):], `"name":"url","status":"`+status+`"`, detail)
	if status == "fail" && output.Exit != 1 {
		m.T.Errorf("doctor exited with %d", output.Exit)
	}
}

func TestDoctorFollowsTheURLThroughAProxy(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"serve", "gateway"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			public := httptest.NewUnstartedServer(nil)
			defer public.Close()
			front := m.Listen(command, "--public-url", "https://"+public.Listener.Addr().String(), "--allow-host", "upstream.example")
			var mistake atomic.Pointer[func(*http.Request)]
			public.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(&url.URL{Scheme: "http", Host: front.Listen})
				r.Out.Host = "upstream.example"
				if change := mistake.Load(); change != nil {
					(*change)(r.Out)
				}
			}}
			public.Config.ErrorLog = log.New(t.Output(), "", 0)
			public.StartTLS()
			m.Write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public.Certificate().Raw})))
			expectURLCheck(m, "fail", "check the certificate", "--public-url", front.URL)
			trust(m, m.Path("../ca.pem"))
			expectURLCheck(m, "ok", front.URL)
			if tokens := m.Gangway("token", "list", "--json"); tokens.Exit != 0 || strings.Contains(tokens.Stdout, "doctor") {
				t.Errorf("doctor left a token: %+v", tokens)
			}
			if command == "gateway" {
				return
			}
			for _, c := range []struct {
				status, detail string
				change         func(*http.Request)
			}{
				{"fail", "--allow-host", func(r *http.Request) { r.Host = "other.example" }},
				{"fail", "lacks /.well-known/", func(r *http.Request) { r.URL.Path = strings.TrimPrefix(r.URL.Path, "/.well-known") }},
				{"fail", "does not ask for a login", func(r *http.Request) { r.URL.Path = "/other" }},
				{"warn", "takes no token", func(r *http.Request) { r.Header.Del("Authorization") }},
			} {
				mistake.Store(&c.change)
				expectURLCheck(m, c.status, c.detail, "--public-url", front.URL)
			}
		})
	}
}

func TestDoctorNamesAWrongURL(t *testing.T) {
	s := serve(t, "")
	expectURLCheck(s.Machine, "fail", "calls itself", "--public-url", strings.Replace(s.Origin, "127.0.0.1", "localhost", 1))
	stranger := harness.NewMachine(t)
	stranger.Serve()
	expectURLCheck(stranger, "warn", "no token was sent", "--public-url", s.URL)
	harness.Check(t, s.Stop())
	expectURLCheck(s.Machine, "fail", "does not answer", "--public-url", s.Origin)
	if report := s.Gangway("doctor", "--json").Stdout; strings.Contains(report, `"name":"url"`) {
		t.Errorf("doctor still looks for the server: %s", report)
	}
}
