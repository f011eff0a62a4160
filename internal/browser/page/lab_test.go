//go:build hosts

package page_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"gangway/e2e/harness"
	"gangway/internal/browser/devtools"
	"gangway/internal/browser/devtools/devtoolstest"
	"gangway/internal/browser/page"
	"gangway/internal/fault"
)

// TestPage shares one browser, which takes longer to start than most cases take to run.
func TestPage(t *testing.T) {
	conn := devtoolstest.Launch(t, "--site-per-process", "--window-size=800,600")
	for name, test := range map[string]func(*lab){
		"snapshot": snapshotIsCompact, "names": namesAgreeWithChromium, "frames": framesAndShadowRoots, "refs": refsAreStable,
		"history": framesSurviveHistory, "hung frame": hungFrameIsLeftOut, "dialog": dialogFailsReads, "tampering": pageCannotTamper,
		"text": textAndSource, "passwords": passwordsStayInThePage, "secrets": secretsAreMasked, "console": consoleIsKept,
		"large": largePageIsPaged, "changes": changesAreReported, "screenshot": screenshots, "kinds": otherKindsOfDocument,
		"clobbering": namesHideNoMember, "owners": ownedElementsStandUnderTheirOwners,
	} {
		t.Run(name, func(t *testing.T) {
			l := &lab{T: t, shared: &page.Shared{}}
			id, session := devtoolstest.NewTab(t, conn)
			defer devtools.Send(conn.Browser(), target.CloseTarget, target.CloseTargetParams{TargetID: id})
			l.tab = page.New(id, session, l.shared)
			harness.Check(t, l.tab.Ready(t.Context()))
			test(l)
		})
	}
}

type lab struct {
	*testing.T
	tab    *page.Tab
	shared *page.Shared
	origin string
}

// open serves bodies as /0, /1 and so on, and shows the first. In them, OTHER is the server as another site.
// One that is not HTML starts with its type and a NUL.
func (l *lab) open(bodies ...string) {
	l.Helper()
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	l.Cleanup(server.Close)
	l.origin = server.URL
	sites := strings.NewReplacer("OTHER", strings.Replace(server.URL, "127.0.0.1", "localhost", 1), "FIRST", server.URL)
	for i, body := range bodies {
		mux.HandleFunc(fmt.Sprint("/", i), func(w http.ResponseWriter, _ *http.Request) {
			if kind, content, typed := strings.Cut(body, "\x00"); typed {
				w.Header().Set("Content-Type", kind)
				fmt.Fprint(w, content)
				return
			}
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprint(w, "<!doctype html>"+sites.Replace(body))
		})
	}
	l.visit("/0")
}

func (l *lab) visit(path string) {
	l.Helper()
	loaded := cdp.Events(l.Context(), l.tab.Session, cdppage.LoadEventFired)
	harness.Check(l, devtools.Do(l.Context(), l.tab.Session, cdppage.Navigate, cdppage.NavigateParams{URL: l.origin + path}))
	for range loaded {
		if l.tab.URL() == l.origin+path {
			break
		}
	}
}

// run is the page's own script.
func (l *lab) run(script string) {
	l.Helper()
	result, err := cdp.Call(l.Context(), l.tab.Session, runtime.Evaluate, runtime.EvaluateParams{Expression: script, AwaitPromise: new(true)})
	harness.Check(l, err)
	if result.ExceptionDetails != nil {
		l.Fatal(result.ExceptionDetails.Exception.Description)
	}
}

func (l *lab) read(q page.Query) page.Reading {
	l.Helper()
	if q.Limit == 0 {
		q.Limit = 64 << 10
	}
	reading, err := l.tab.Read(l.Context(), q)
	harness.Check(l, err)
	return reading
}

func (l *lab) as(format string) string { l.Helper(); return l.read(page.Query{Format: format}).Text }

// ref is that of the first line of the snapshot that has a text.
func (l *lab) ref(text string) string {
	l.Helper()
	snapshot := l.as("snapshot")
	found := regexp.MustCompile(`(e\d+) .*` + regexp.QuoteMeta(text)).FindStringSubmatch(snapshot)
	if found == nil {
		l.Fatalf("no %q in\n%s", text, snapshot)
	}
	return found[1]
}

func (l *lab) equal(got, want string) {
	l.Helper()
	if got, want = strings.TrimSpace(got), strings.TrimSpace(want); got != want {
		l.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func (l *lab) has(text string, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			l.Errorf("no %q in\n%.3000s", part, text)
		}
	}
}

func (l *lab) lacks(text string, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			l.Errorf("%q is in\n%.3000s", part, text)
		}
	}
}

func (l *lab) fails(err error, reason string) {
	l.Helper()
	if err == nil || fault.From(err).Details.Reason != reason {
		l.Errorf("got %v, want %s", err, reason)
	}
}
