//go:build hosts

package dashboard

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const password = "a long enough password"

func everyPage() []string {
	return []string{
		"", "calls", "events", "jobs", "jobs/x", "tasks", "tasks/x", "changes", "changes/x", "traces/x", "leases", "machines", "plugins", "search?q=x", "nowhere",
	}
}

func TestTheTokenOpensThePages(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	v, token := watch(m, "--env", "dev")
	other := stranger(t, v.origin)
	for _, path := range everyPage() {
		other.get(path).is(http.StatusUnauthorized).hides(m.State, token)
	}
	other.get("?token=" + token + "x").is(http.StatusUnauthorized).shows("token is wrong").hides(token)
	other.get("", "Authorization", "Bearer "+token).is(http.StatusOK)
	other.get("?token="+token, "Host", "elsewhere.example").is(http.StatusForbidden)
	other.send(http.MethodPost, "login", url.Values{"token": {token}}, "Origin", "https://claude.ai").is(http.StatusForbidden)

	// A shared link leads through the form to its page.
	form := other.get("calls?status=failed").is(http.StatusUnauthorized).link("login")
	other.send(http.MethodPost, form, url.Values{"token": {"wrong"}}).is(http.StatusForbidden)
	if at := other.send(http.MethodPost, form, url.Values{"token": {token}}).is(http.StatusOK).Request.URL; at.RequestURI() != "/dashboard/calls?status=failed" {
		t.Errorf("signing in led to %s", at)
	}
	for _, next := range []string{"//127.0.0.1:1/", "/mcp", "/dashboard/../mcp"} {
		if at := other.open("login?next=" + url.QueryEscape(next)).Request.URL; at.String() != v.origin+"/dashboard/" {
			t.Errorf("next=%s led to %s", next, at)
		}
	}
	other.send(http.MethodPost, "logout", url.Values{}).is(http.StatusUnauthorized)

	first := stranger(t, v.origin).open("/?token="+token).shows("dev", m.State).hides(token)
	if at := first.Request.URL.RequestURI(); at != "/dashboard/" {
		t.Errorf("the address bar reads %s", at)
	}
	if cookie := first.Request.Response.Cookies()[0]; !cookie.HttpOnly || cookie.Path != "/dashboard/" || strings.Contains(cookie.Value, token) {
		t.Errorf("the cookie is %s", cookie)
	}
}

func TestPagesAreReadOnlyAndLoadNothingFromElsewhere(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	v, _ := watch(m)
	pages := v.crawl()
	if len(pages) < 10 {
		t.Errorf("only %d pages are linked", len(pages))
	}
	for path, p := range pages {
		if policy := p.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		for _, method := range []string{http.MethodPost, http.MethodDelete} {
			v.send(method, path, url.Values{}).is(http.StatusMethodNotAllowed)
		}
	}
	for _, path := range []string{"jobs/x", "jobs/..%2F..%2Fx", "tasks/x", "changes/x", "traces/x", "nowhere", "static/x.js", "static/..%2Ftemplates%2Flayout.html"} {
		v.get(path).is(http.StatusNotFound)
	}
	for _, path := range []string{"calls?before=x", "jobs?before=-1", "tasks?before=1e9", "events?q=" + strings.Repeat("x", 3000)} {
		v.get(path).is(http.StatusBadRequest)
	}
	if refused := m.Gangway("dashboard", "--listen", ":0"); refused.Exit != 1 || !strings.Contains(refused.Stderr, "--public-url") {
		t.Errorf("beyond loopback: %+v", refused)
	}
}

func TestOnlyAnOwnerSignsIn(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"serve", "gateway"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			m.Configure("[oauth]\nmax_failed_logins = 1\n")
			front := m.Listen(command)
			run(m, password, "account", "add", "operator", "--role", "operator", "--password-stdin")
			v, token := stranger(t, front.Origin), m.Token("owner")
			for _, path := range everyPage() {
				v.get(path, "Authorization", "Bearer "+token).is(http.StatusUnauthorized).hides(m.State)
			}
			v.signIn("operator", password).is(http.StatusForbidden).shows("only an owner")
			v.get("?token=" + token).is(http.StatusUnauthorized).hides(token)
			v.signIn("owner", front.Password).is(http.StatusOK).shows(m.State)

			guesser := stranger(t, front.Origin)
			guesser.signIn("owner", password).is(http.StatusForbidden).shows("wrong")
			guesser.signIn("owner", front.Password).is(http.StatusTooManyRequests)

			cookie := v.open("jobs").Request.Header.Get("Cookie")
			guesser.get("", "Cookie", cookie).is(http.StatusOK)
			v.send(http.MethodPost, "logout", url.Values{}).is(http.StatusUnauthorized)
			guesser.get("", "Cookie", cookie).is(http.StatusUnauthorized)

			// A browser that has signed in before is not kept out by the guesser.
			v.signIn("owner", front.Password).is(http.StatusOK)
			run(m, "", "account", "rotate-password", "owner")
			v.get("").is(http.StatusUnauthorized)
		})
	}
}

func TestAnOwnerSignsInOnLoopbackBehindATunnel(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	front := m.Serve("--public-url", "https://gangway.example")
	v := stranger(t, "http://"+front.Listen)
	form := url.Values{"account": {"owner"}, "password": {front.Password}}
	v.send(http.MethodPost, "login", form, "Origin", "http://127.0.0.1:1").is(http.StatusForbidden)
	v.signIn("owner", front.Password).is(http.StatusOK)
}

func TestAGatewayShowsItsMachines(t *testing.T) {
	t.Parallel()
	hub, laptop := harness.NewMachine(t), harness.NewMachine(t)
	gateway := hub.Gateway()
	run(hub, password, "account", "add", "second", "--role", "owner", "--password-stdin")
	link := gateway.Enrol("laptop", laptop)
	v := stranger(t, gateway.Origin)
	v.signIn("second", password).is(http.StatusOK)
	v.await("machines", "laptop", "online", "work")
	v.open("").shows("This is a gateway")
	local, _ := watch(laptop)
	local.await("machines", gateway.Origin, "connected")

	gateway.Dial(gateway.Token("second")).OK("list_files", args{"glob": "relayed*"})
	local.await("calls?account=second", "relayed*")
	local.open("calls?account=owner").hides("relayed*", "This is a gateway")
	link.Kill()
	v.await("machines", "offline")
}
