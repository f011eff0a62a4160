//go:build hosts

package hosts_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// The suite's other scenarios call fixture tools of its own.
func TestServerConformance(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	// The suite sends no token, so a proxy adds one. Host and Origin pass unchanged.
	public := httptest.NewUnstartedServer(nil)
	defer public.Close()
	front := m.Serve("--public-url", "http://"+public.Listener.Addr().String())
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: front.Listen})
	proxy.Transport = harness.Bearer{Token: m.Token("owner"), Next: &http.Transport{}}
	public.Config.Handler = proxy
	public.Start()
	scenario := func(name string) harness.Output {
		return m.Finish(m.Command(node(t), installed(t, ".bin/conformance"), "server", "--url", front.URL, "--spec-version", "2026-07-28", "--scenario", name))
	}
	for _, name := range []string{"tools-list", "caching", "http-header-validation", "dns-rebinding-protection", "server-sse-multiple-streams"} {
		if output := scenario(name); output.Exit != 0 || !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`).MatchString(output.Stdout) {
			t.Errorf("%s: %+v", name, output)
		}
	}
	// Two of its checks need the fixture tool test_missing_capability.
	report := scenario("server-stateless").Stdout
	failures := regexp.MustCompile(`(?m)^\s+Error: .*`).FindAllString(report, -1)
	failures = slices.DeleteFunc(failures, func(line string) bool { return strings.Contains(line, "'test_missing_capability'") })
	if len(failures) > 0 || !strings.Contains(report, "Passed: 26/28, 2 failed") {
		t.Error(report)
	}
}
