//go:build hosts

package browser_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/browser/act"
)

func (u user) result(action string, more args) (result act.Result) {
	u.t.Helper()
	u.do(action, more).Decode(&result)
	return result
}

func TestNavigationReportsTheNewPage(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		second := d.otherPage(`<title>Second</title><h1>Arrived</h1><a href=#part>Part</a>`)
		d.mux.Handle("/moved", http.RedirectHandler(second, http.StatusFound))
		u := d.use(`<title>First</title><a href=/moved>Onward</a>`)
		u.refused("forward", nil, "not_found/no_history")
		if got := u.result("click", args{"text": "Onward"}); got.URL != second || got.Title != "Second" || !strings.Contains(got.Changes, "Arrived") {
			t.Errorf("%+v", got)
		}
		if got := u.result("click", args{"text": "Part"}); got.URL != second+"#part" || got.Title != "" {
			t.Errorf("%+v", got)
		}
		if got := u.result("back", nil); got.URL != second {
			t.Errorf("%+v", got)
		}
		u.causes("back", nil, "Onward")
		u.causes("forward", nil, "Arrived")
		u.causes("reload", nil, "Arrived")
		if got := u.result("navigate", args{"url": strings.TrimPrefix(d.origin, "http://") + "/absent"}); got.Status != http.StatusNotFound {
			t.Errorf("%+v", got)
		}
		broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer broken.Close()
		u.refused("navigate", args{"url": broken.URL, "wait_ms": 40000}, "network_error/navigation_failed")
		u.causes("navigate", args{"url": second}, "Arrived")
	})
}

func TestASlowServerLeavesTheTabUsable(t *testing.T) {
	t.Parallel()
	d := oneWay(t)
	answer := d.gate("/slow", "Worth the wait")
	u := d.use(`<a href=/slow>Go</a>`)
	u.refused("navigate", args{"url": d.origin + "/slow", "wait_ms": 300}, "timeout/navigation_timeout")
	u.sees("Go")
	if got := u.result("click", args{"text": "Go", "wait_ms": 300}); !got.Loading {
		t.Errorf("%+v", got)
	}
	u.refused("click", args{"text": "Go"}, "timeout/page_loading")
	for _, look := range []string{"browser_read", "browser_screenshot"} {
		u.Fails(look, args{"tab_id": u.tab}, "timeout/page_loading")
	}
	answer()
	u.waits(args{"text": "Worth the wait", "url_contains": "/slow", "load_state": "load"})
}

func TestCallersCannotRunScriptsOrOpenFiles(t *testing.T) {
	u := oneWay(t).use(`<button>Stay</button>` + logPage)
	for _, url := range []string{"javascript:log('ran')", " JavaScript:log('ran')", "java\nscript:log('ran')", "data:text/html,ran", "blob:" + u.origin + "/1", "chrome://settings", "file://" + u.Machine.Path("page.html"), "view-source:" + u.origin} {
		u.refused("navigate", args{"url": url}, "policy_denied/url_scheme")
		u.refused("download", args{"url": url}, "policy_denied/url_scheme")
		u.Fails("browser_tabs", args{"action": "open", "url": url}, "policy_denied/url_scheme")
	}
	u.refused("click", args{"text": `"); log("ran`}, "not_found/no_match")
	u.lacks("ran")
	u.sees("Stay")
}

func TestDialogsAreReportedAndAnswered(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		next := d.page(`<script>alert("On load")</script>Next page`)
		u := d.use(`<button onclick="log('sure ' + confirm('Sure?'))">Ask</button><button onclick="alert('One'); log('named ' + prompt('Name?', 'nobody'))">Name</button>
			<a href="` + next + `">Leave</a><script>onbeforeunload = (e) => e.preventDefault()</script>` + logPage)
		opens := func(action string, more args, want act.Dialog) {
			t.Helper()
			if got := u.result(action, more); got.Dialog == nil || *got.Dialog != want {
				t.Fatalf("%s gave %+v, want %+v", action, got, want)
			}
		}
		u.refused("accept_dialog", nil, "not_found/no_dialog")
		opens("click", args{"text": "Ask"}, act.Dialog{Type: "confirm", Message: "Sure?"})
		u.refused("click", args{"text": "Name"}, "conflict/dialog_open")
		u.Fails("browser_wait", args{"tab_id": u.tab, "text": "sure"}, "conflict/dialog_open")
		u.causes("dismiss_dialog", nil, "+ ", "sure false")
		opens("click", args{"text": "Name"}, act.Dialog{Type: "alert", Message: "One"})
		opens("accept_dialog", nil, act.Dialog{Type: "prompt", Message: "Name?", Default: "nobody"})
		u.causes("accept_dialog", args{"value": "Zoë"}, "named Zoë")

		opens("click", args{"text": "Leave"}, act.Dialog{Type: "beforeunload"})
		if got := u.result("dismiss_dialog", nil); got.URL != "" || got.Loading {
			t.Errorf("%+v", got)
		}
		opens("navigate", args{"url": next}, act.Dialog{Type: "beforeunload"})
		opens("accept_dialog", nil, act.Dialog{Type: "alert", Message: "On load"})
		u.causes("accept_dialog", nil, "Next page")
	})
}

func TestANewWindowGetsATab(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		popup := d.page(`<button onclick="opener.log('signed in'); window.close()">Allow</button>`)
		u := d.use(`<button onclick="window.open('` + popup + `', '', 'width=400,height=300')">Sign in</button><a target=_blank href="` + popup + `">Help</a>` + logPage)
		opened := func(text string) user {
			got := u.result("click", args{"text": text})
			if len(got.NewTabs) != 1 {
				t.Fatalf("%+v", got)
			}
			d.closeLater(got.NewTabs[0])
			return user{d, got.NewTabs[0]}
		}
		opened("Help").sees("Allow")
		window := opened("Sign in")
		window.sees("Allow")
		if listed := d.tabs(popup); len(listed) != 2 || listed[1].ID != window.tab || listed[1].Opener != u.tab {
			t.Errorf("listed %+v, opened by %s", listed, u.tab)
		}
		if got := window.result("click", args{"text": "Allow"}); !got.Closed {
			t.Errorf("%+v", got)
		}
		d.Fails("browser_read", args{"tab_id": window.tab}, "not_found/tab_closed")
		u.sees("signed in")
	})
}

func TestFilesAreUploaded(t *testing.T) {
	eachWay(t, func(_ *testing.T, d *driver) {
		d.Machine.Write("Zoë's notes.txt", "first")
		d.Machine.Write("folder/b.txt", "second")
		const show = `async function show() { for (const file of this.files) log(file.name + " holds " + await file.text()) }`
		frame := d.otherPage(`<button onclick="Object.assign(document.createElement('input'), {type: 'file', onchange: show}).click()">Attach</button><script>` + show + `</script>` + logPage)
		u := d.use(`<input type=file multiple hidden id=files><script>files.onchange = ` + show + `</script><iframe src="` + frame + `"></iframe>` + logPage)
		both := []string{"Zoë's notes.txt", "folder/b.txt"}
		u.do("upload", args{"css": "#files", "paths": both[:1]})
		u.sees("Zoë's notes.txt holds first")
		u.do("upload", args{"text": "Attach", "paths": both[1:]})
		u.sees("b.txt holds second")
		u.refused("upload", args{"text": "Attach", "paths": both, "wait_ms": 40000}, "invalid_request/invalid_value")
		u.refused("upload", args{"css": "#files", "paths": []string{"folder"}}, "invalid_request/not_a_file")
		u.refused("upload", args{"css": "#files", "paths": []string{filepath.Join(d.Machine.State, "browser", "tabs.json")}}, "policy_denied/reserved_path")
	})
}

func TestDownloadsAreSavedInTheWorkspace(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		d.mux.HandleFunc("/report", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Disposition", `attachment; filename*=UTF-8''r%C3%A9sum%C3%A9.csv`)
			fmt.Fprintf(w, "rows %s", r.URL.RawQuery)
		})
		u := d.use(`<a href=/report?1>Export</a><button onclick="Object.assign(document.createElement('a'), {download: 'made.txt', href: window.URL.createObjectURL(new Blob(['blob']))}).click()">Make</button>`)
		saves := func(more args, path, content string) {
			t.Helper()
			if got := u.do("download", more).Field("path"); got != path {
				t.Errorf("saved as %q, want %q", got, path)
			}
			d.Machine.Expect(path, content)
		}
		u.refused("download", nil, "not_found/no_download")
		saves(args{"text": "Export"}, "downloads/résumé.csv", "rows 1")
		saves(args{"url": d.origin + "/report?2"}, "downloads/résumé (2).csv", "rows 2")
		u.refused("download", args{"text": "Make", "path": "downloads/résumé.csv"}, "conflict/already_exists")
		saves(args{"text": "Make", "path": "out/kept.txt"}, "out/kept.txt", "blob")

		expectAll(t, "the note", u.result("click", args{"text": "Export"}).Note, "action=download")
		last := u.do("download", args{"path": "late.csv"})
		d.Machine.Expect("late.csv", "rows 1")
		d.OK("undo_change", args{"change_id": last.Field("change_id")})
		if d.Machine.Exists("late.csv") {
			t.Error("undo left the download")
		}
	})
}

func TestAFileThatTheBrowserWouldShowIsDownloadedToo(t *testing.T) {
	eachWay(t, func(_ *testing.T, d *driver) {
		d.mux.HandleFunc("POST /invoice", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Disposition", `inline; filename="May 1.pdf"`)
			_, _ = io.WriteString(w, "%PDF-1.1")
		})
		d.mux.HandleFunc("/notes.txt", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Zoë's notes") })
		d.mux.Handle("/moved", http.RedirectHandler(d.page(`<meta http-equiv=refresh content="0; /notes.txt">
			<form method=post action=/invoice><button>Invoice</button></form>`), http.StatusFound))
		u := d.use("")
		u.do("download", args{"url": d.origin + "/moved"})
		d.Machine.Expect("downloads/notes.txt", "Zoë's notes")
		u.do("download", args{"text": "Invoice"})
		d.Machine.Expect("downloads/May 1.pdf", "%PDF-1.1")
		u.causes("navigate", args{"url": d.origin + "/notes.txt"}, "Zoë's notes")
	})
}

func TestTransfersKeepToTheRulesOfTheFileTools(t *testing.T) {
	d := oneWay(t)
	m := d.Machine
	m.Write("private/key", "kept")
	harness.Check(t, os.Symlink(m.State, m.Path("link")))
	m.Configure(fmt.Sprintf("profile = 'full'\ntoolsets = ['browser']\n[workspaces.app]\npath = %q\ndeny = ['private/**']\n[workspaces.shelf]\npath = %q\nread_only = true\n[browser]\n%s",
		m.Path("."), t.TempDir(), managedKeys()))
	d.Server = m.Start()
	u := d.use(`<body onclick="log('touched')" onchange="log('touched')"><input type=file><a download href="data:,x">Get</a>` + logPage)
	for path, want := range map[string]string{"private/key": "denied_path", "link/browser/tabs.json": "reserved_path"} {
		u.refused("upload", args{"css": "input", "paths": []string{path}, "workspace": "app"}, "policy_denied/"+want)
		u.refused("download", args{"text": "Get", "path": path + ".new", "workspace": "app"}, "policy_denied/"+want)
	}
	u.refused("download", args{"text": "Get", "workspace": "shelf"}, "policy_denied/workspace_read_only")
	u.lacks("touched")
}

func TestAPageThatCannotBeOpenedSaysWhatToDo(t *testing.T) {
	u := oneWay(t).use("")
	untrusted := httptest.NewUnstartedServer(u.mux)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	u.mux.HandleFunc("/private", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		http.Error(w, "Who is it?", http.StatusUnauthorized)
	})
	for url, want := range map[string]string{untrusted.URL: "certificate", "https" + strings.TrimPrefix(u.origin, "http"): "scheme", u.origin + "/private": "login"} {
		expectAll(t, "the hint", u.refused("navigate", args{"url": url, "wait_ms": 40000}, "network_error/navigation_failed").Hint, want)
	}
}

func TestALongDownloadCanBeAwaitedAgain(t *testing.T) {
	d := oneWay(t)
	rest, start := make(chan bool, 1), strings.Repeat("x", 4096)
	d.mux.HandleFunc("/big.bin", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = io.WriteString(w, start)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-rest:
			_, _ = io.WriteString(w, "end")
		case <-r.Context().Done():
		}
	})
	u := d.use(`<a href=/big.bin>Get</a>`)
	u.do("click", args{"text": "Get"})
	u.refused("download", nil, "timeout/download_unfinished")
	rest <- true
	u.do("download", nil)
	d.Machine.Expect("downloads/big.bin", start+"end")
}

func TestNetworkIdleWaitsForWhatATabAskedForAsItOpened(t *testing.T) {
	eachWay(t, func(_ *testing.T, d *driver) {
		answer := d.gate("/early", "")
		u := d.use(`<script>fetch("/early").then((r) => r.text())</script>`)
		idle := args{"load_state": "networkidle"}
		// Twice the half second that counts as idle.
		u.Fails("browser_wait", u.with(args{"wait_ms": 1000}, idle), "timeout/wait_timeout")
		answer()
		u.waits(idle)
	})
}

func TestWaitsEndWhenTheirConditionHolds(t *testing.T) {
	eachWay(t, func(_ *testing.T, d *driver) {
		begin, answer := d.gate("/begin", ""), d.gate("/data", "Fresh data")
		u := d.use(`<p id=spinner>Loading</p><button id=next disabled>Next</button><input type=checkbox id=done><script>
			fetch("/begin").then(() => { const data = fetch("/data"); document.body.append("Asked"); return data })
			.then((r) => r.text()).then((text) => { spinner.replaceWith(text); next.disabled = false; done.click(); history.pushState(0, "", "/ready") })</script>`)
		spinner := firstRef(u.waits(args{"text": "Loading"}).Field("found"))
		// Requests are followed from a tab's first wait or action on.
		begin()
		u.waits(args{"text": "Asked"})
		conditions := []args{
			{"text": "fresh DATA"}, {"text": "Loading", "state": "hidden"}, {"ref": spinner, "state": "detached"},
			{"role": "button", "state": "enabled"}, {"css": "#done", "state": "checked"}, {"url_contains": "/ready"}, {"load_state": "networkidle"},
		}
		for _, condition := range conditions {
			u.Fails("browser_wait", u.with(args{"wait_ms": 0}, condition), "timeout/wait_timeout")
		}
		answer()
		for _, condition := range conditions {
			u.waits(condition)
		}
		u.Fails("browser_wait", args{"tab_id": u.tab, "ref": spinner}, "conflict/stale_ref")
		u.Fails("browser_wait", args{"tab_id": u.tab}, "invalid_request/invalid_arguments")
	})
}
