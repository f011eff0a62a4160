//go:build hosts

package dashboard

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

type args = harness.Args

// viewer is one person's browser.
type viewer struct {
	t      testing.TB
	origin string
	client *http.Client
}

func stranger(t testing.TB, origin string) *viewer {
	jar, err := cookiejar.New(nil)
	harness.Check(t, err)
	connections := &http.Transport{}
	t.Cleanup(connections.CloseIdleConnections)
	return &viewer{t, origin, &http.Client{Jar: jar, Transport: connections}}
}

// watch starts `gangway dashboard` in a folder that is no workspace, and opens the address that it prints.
func watch(m *harness.Machine, flags ...string) (v *viewer, token string) {
	elsewhere := *m
	elsewhere.Work = m.Home
	address, err := url.Parse(elsewhere.Listen("dashboard", flags...).URL)
	harness.Check(m.T, err)
	v = stranger(m.T, "http://"+address.Host)
	v.open(address.RequestURI())
	return v, address.Query().Get("token")
}

type page struct {
	*http.Response
	t testing.TB
	// text is html without its tags, and with each run of white space as one.
	html, text string
}

var (
	tags  = regexp.MustCompile(`<[^>]*>`)
	links = regexp.MustCompile(`(?:href|src|action)="([^"#][^"]*)"`)
)

// send takes a path that is absolute or inside the dashboard, and headers as names and values.
func (v *viewer) send(method, path string, form url.Values, headers ...string) page {
	v.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/dashboard/" + path
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.origin+path, strings.NewReader(form.Encode()))
	harness.Check(v.t, err)
	request.Header.Set("Accept", "text/html")
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Origin", v.origin)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := v.client.Do(request)
	harness.Check(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Check(v.t, err)
	return page{response, v.t, string(body), strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(string(body), " "))), " ")}
}

func (v *viewer) get(path string, headers ...string) page {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil, headers...)
}

func (v *viewer) open(path string) page {
	v.t.Helper()
	return v.get(path).is(http.StatusOK)
}

// await opens a page until it shows all of some texts.
func (v *viewer) await(path string, texts ...string) (p page) {
	v.t.Helper()
	lacks := func(text string) bool { return !strings.Contains(p.text, text) }
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(25 * time.Millisecond) {
		if p = v.get(path); !slices.ContainsFunc(texts, lacks) || time.Now().After(deadline) {
			return p.shows(texts...)
		}
	}
}

func (v *viewer) signIn(account, password string) page {
	v.t.Helper()
	return v.send(http.MethodPost, "login", url.Values{"account": {account}, "password": {password}})
}

// crawl opens every page that can be reached from the first.
func (v *viewer) crawl() map[string]page {
	v.t.Helper()
	pages := map[string]page{}
	for queue := []string{"/dashboard/"}; len(queue) > 0; queue = queue[1:] {
		if path := queue[0]; pages[path].Response == nil && !strings.HasSuffix(path, "/logout") {
			if !strings.HasPrefix(path, "/dashboard/") {
				v.t.Fatalf("a page refers to %s", path)
			}
			pages[path] = v.open(path)
			if strings.HasPrefix(pages[path].Header.Get("Content-Type"), "text/html") {
				queue = append(queue, pages[path].links("")...)
			}
		}
	}
	return pages
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.StatusCode != status {
		p.t.Fatalf("%s: status %d, not %d: %.2000s", p.Request.URL, p.StatusCode, status, p.text)
	}
	return p
}

func (p page) shows(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.text, text) {
			p.t.Fatalf("%s lacks %q: %.4000s", p.Request.URL, text, p.text)
		}
	}
	return p
}

// hides looks in attributes too.
func (p page) hides(texts ...string) page {
	p.t.Helper()
	whole := html.UnescapeString(p.html)
	for _, text := range texts {
		if at := strings.Index(whole, text); at >= 0 {
			p.t.Fatalf("%s shows %q: %.400s", p.Request.URL, text, whole[max(0, at-200):])
		}
	}
	return p
}

// links are the page's addresses that hold some text.
func (p page) links(part string) (found []string) {
	for _, match := range links.FindAllStringSubmatch(p.html, -1) {
		if address, _, _ := strings.Cut(html.UnescapeString(match[1]), "#"); strings.Contains(address, part) {
			found = append(found, address)
		}
	}
	return found
}

func (p page) link(part string) string {
	p.t.Helper()
	found := p.links(part)
	if len(found) == 0 {
		p.t.Fatalf("%s has no link with %q: %.4000s", p.Request.URL, part, p.text)
	}
	return found[0]
}

// run runs a command that must succeed.
func run(m *harness.Machine, stdin string, words ...string) {
	m.T.Helper()
	cmd := m.Command(harness.Binary(m.T), words...)
	cmd.Stdin = strings.NewReader(stdin)
	if output := m.Finish(cmd); output.Exit != 0 {
		m.T.Fatalf("gangway %v: %+v", words, output)
	}
}
