//go:build hosts

package oauth_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"gangway/e2e/harness"
)

// browser is Chromium, for which every name leads to one mock of the apps' sites.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// appSites passes a visitor on to the URL in the parameter "then", as hosts' callbacks do.
func appSites(w http.ResponseWriter, r *http.Request) {
	if then := r.URL.Query().Get("then"); then != "" {
		http.Redirect(w, r, then, http.StatusFound)
	}
	fmt.Fprintf(w, "%s with the referrer %q", r.Method, r.Referer())
}

func newBrowser(t *testing.T, m *harness.Machine) browser {
	sites := httptest.NewUnstartedServer(http.HandlerFunc(appSites))
	sites.Config.ErrorLog = log.New(io.Discard, "", 0) // Chromium's own errands end here too.
	sites.StartTLS()
	t.Cleanup(sites.Close)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Need(t, "chromium")), chromedp.NoInheritEnv, chromedp.Env(m.Env...),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.DisableGPU, chromedp.WindowSize(640, 860),
		chromedp.Flag("no-proxy-server", true), chromedp.IgnoreCertErrors,
		chromedp.Flag("host-resolver-rules", "MAP * "+sites.Listener.Addr().String()+", EXCLUDE 127.0.0.1, EXCLUDE ::1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	harness.Check(b.t, chromedp.Do(b.ctx, actions...))
}

func (b browser) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	harness.Check(b.t, err)
	return value
}

func (b browser) fill(name, password string) {
	b.do(chromedp.SendKeys(chromedp.ID("account"), name), chromedp.SendKeys(chromedp.ID("password"), password))
}

// press returns where a button leads.
func (b browser) press(id string) *url.URL {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.ID(id)))
	harness.Check(b.t, err)
	location, err := url.Parse(b.eval("location.href"))
	harness.Check(b.t, err)
	return location
}

// look returns the page's colour, and leaves a screenshot for go test -artifacts.
func (b browser) look(scheme string) string {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	harness.Check(b.t, err)
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	harness.Check(b.t, err)
	harness.Check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), scheme+".png"), picture, 0o644))
	return b.eval("getComputedStyle(document.body).backgroundColor")
}

func TestFormInChromium(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	b := newBrowser(t, s.Machine)

	const name = `"></bdi><script>document.title='x'</script><img src=x> Zoë & Co`
	a := s.register(fields{"client_name": name, "redirect_uris": []string{callback + `?x="><img>`}})
	b.do(chromedp.Navigate(a.authorizeURL()))
	light := b.look("light")
	b.fill(`"><img>`, "guess")
	b.press("allow")
	if dark := b.look("dark"); light == dark {
		t.Errorf("the page is %s in both schemes, so its style is not applied", dark)
	}
	for expression, want := range map[string]string{
		"client.textContent": name, "redirect.textContent": a.redirect, "account.value": `"><img>`, "password.value": "",
		"document.querySelectorAll('script, img').length":    "0",
		"document.querySelector('[role=alert]').textContent": "The account or the password is wrong.",
		"document.documentElement.scrollWidth <= innerWidth": "true",
	} {
		if got := b.eval(expression); got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
	b.eval("account.value = ''")
	b.fill(account, password)
	back := b.press("allow")
	if arrival := b.eval("document.body.textContent"); back.Host != "app.example" || back.Query().Get("state") != state || arrival != `GET with the referrer ""` {
		t.Fatalf("arrived at %s: %s", back, arrival)
	}
	s.accepts(a.redeem(back.Query().Get("code")).expect(200))

	b.do(chromedp.Navigate(a.authorizeURL()))
	if back := b.press("deny"); back.Query().Get("error") != "access_denied" {
		t.Errorf("Deny led to %s", back)
	}
	followRedirects(s, b)
}

// followRedirects checks how far the content policy lets the form go.
func followRedirects(s *site, b browser) {
	desktop := httptest.NewServer(http.HandlerFunc(appSites))
	defer desktop.Close()
	via := func(host, then string) string { return "https://" + host + "/?then=" + url.QueryEscape(then) }
	open := func(redirect string) {
		b.do(chromedp.Navigate(s.register(fields{"redirect_uris": []string{redirect}}).authorizeURL()))
		b.fill(account, password)
	}
	const studio = "https://copilotstudio.microsoft.com/done"
	ends := map[string]string{
		desktop.URL + "/cb": desktop.URL + "/cb?code=",
		via("global.consent.azure-apim.net", via("europe-002.consent.azure-apim.net", studio)): studio,
	}
	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil { // Not every machine has IPv6.
		go func() { _ = desktop.Config.Serve(listener) }()
		defer listener.Close()
		ends["http://"+listener.Addr().String()+"/cb"] = "http://" + listener.Addr().String() + "/cb?code="
	}
	for redirect, end := range ends {
		open(redirect)
		if back := b.press("allow"); !strings.HasPrefix(back.String(), end) {
			b.t.Errorf("%s ended at %s", redirect, back)
		}
	}
	open(via("app.example", studio))
	b.eval("addEventListener('securitypolicyviolation', event => { window.violated = event.violatedDirective })")
	b.do(chromedp.Click(chromedp.ID("allow")))
	harness.Eventually(b.t, "the policy stops a redirect to a third site", func() bool { return b.eval("window.violated") == "form-action" })
}
