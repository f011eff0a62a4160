//go:build hosts

package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/internal/store"
)

func TestCallsAreSearchedFilteredAndPaged(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	s := m.Start()
	v, _ := watch(m)
	tag := v.open("calls").Header.Get("ETag")
	v.get("calls", "If-None-Match", tag).is(http.StatusNotModified)

	s.Fails("read_file", args{"path": "100%_missing.txt"}, "not_found/path_not_found")
	s.Call("git_diff", args{"path": "real.txt", "payload": args{"path": "decoy.txt"}})
	v.await("calls", "real.txt")
	for i := range 60 {
		s.OK("list_files", args{"glob": fmt.Sprintf("glob-%02d", i)})
	}
	first := v.await("calls", "glob-59", "glob-10").hides("glob-09")
	v.get("calls", "If-None-Match", tag).is(http.StatusOK)
	if last := v.open(first.link("before=")).shows("glob-09", "glob-00", "missing.txt").hides("glob-10"); len(last.links("before=")) > 0 {
		t.Error("the last page has a next one")
	}
	for _, query := range []string{"tool=read_file", "status=failed", "q=" + url.QueryEscape("%_MISSING")} {
		v.open("calls?" + query).shows("100%_missing.txt").hides("glob-")
	}
	v.open(v.open("calls?tool=list_files").link("before=")).shows("glob-00").hides("missing.txt")
	v.open("calls?account=nobody").hides("glob-")
	v.open("").shows("list_files", "read_file", "glob-59")

	trace := v.open("search?q=missing.txt").shows("tool.failed").link("/traces/")
	v.open("search?q="+strings.TrimPrefix(trace, "/dashboard/traces/")).shows("read_file", "not_found", "missing.txt")
}

func TestASearchReachesOldEvents(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	events := make([]store.Event, 20_010)
	for i := range events {
		events[i] = store.Event{Type: "job.finished", Time: time.Now(), Data: []byte(`{}`)}
		if i < 20 {
			events[i].Data = fmt.Appendf(nil, `{"label":"needle-%02d"}`, i)
		}
	}
	ledger := store.New(m.State)
	harness.Check(t, ledger.AppendEvents(t.Context(), events...))
	harness.Check(t, ledger.Close())
	v, _ := watch(m)
	// On a slow machine it takes more than one page.
	found := v.open("events?q=needle&trace=uncorrelated")
	text := found.text
	for len(found.links("before=")) > 0 {
		found = v.open(found.link("before="))
		text += found.text
	}
	for i := range 20 {
		if needle := fmt.Sprintf("needle-%02d", i); strings.Count(text, needle) != strings.Count(text, "needle-00") || !strings.Contains(text, needle) {
			t.Fatalf("%s is missing or repeated: %s", needle, text)
		}
	}
}

func TestAChangeShowsItsDiffAndItsUndo(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	s := m.Start()
	v, _ := watch(m)
	change := func(tool string, a args) string { return "changes/" + s.OK(tool, a).Field("change_id") }
	edit := func(path, old, now string) string {
		return change("edit_file", args{"path": path, "edits": []args{{"old_text": old, "new_text": now}}})
	}
	created := change("write_file", args{"path": "naïve.txt", "content": "keep\nalpha\n"})
	first, second := edit("naïve.txt", "alpha", "bravo"), edit("naïve.txt", "bravo", "charlie")
	moved := change("manage_files", args{"action": "move", "path": "naïve.txt", "destination": "moved.txt"})
	v.open(created).shows("naïve.txt", "alpha").hides("bravo")
	v.open(first).shows("alpha", "bravo").hides("charlie")
	v.open(second).shows("bravo", "charlie").hides("alpha", "Something else")
	v.open(moved).shows("naïve.txt", "moved.txt")

	m.Write("wide.txt", "\xff\xfeo\x00l\x00d\x00e\x00r\x00\r\x00\n\x00")
	v.open(edit("wide.txt", "older", "später")).shows("older", "später").hides(`\r`, `\x00`)
	v.open(change("write_file", args{"path": "blob", "content_base64": "AAEC"})).shows("not text")
	v.open(change("write_file", args{"path": "long", "content": strings.Repeat("line\n", 100_000)})).shows("too long")
	m.Write("folder/inner/leaf.txt", "fallen\n")
	v.open(change("manage_files", args{"action": "delete", "path": "folder", "recursive": true})).shows("folder/inner/leaf.txt", "fallen")
	overtaken := edit("moved.txt", "charlie", "delta")
	m.Write("moved.txt", "keep\necho\n")
	v.open(overtaken).shows("charlie", "echo", "Something else has edited")

	// The command works as it is shown, with nothing else to say where the state is.
	last := edit("moved.txt", "echo", "foxtrot")
	command := "gangway undo " + strings.TrimPrefix(last, "changes/") + " --state-dir " + m.State
	v.open(last).shows(command)
	undo := m.Command(harness.Binary(t), strings.Fields(command)[1:]...)
	undo.Dir, undo.Env = m.Home, []string{"HOME=" + m.Home}
	if output := m.Finish(undo); output.Exit != 0 {
		t.Fatalf("%+v", output)
	}
	m.Expect("moved.txt", "keep\necho\n")
	v.open(last).shows("undone").hides(command)
	if undone := v.open("changes?status=undone").hides(first); undone.link("changes/") != "/dashboard/"+last {
		t.Errorf("undone: %s", undone.text)
	}
	v.open("changes?q=WIDE").shows("wide.txt").hides("moved.txt")
	for i := range 45 {
		change("write_file", args{"path": fmt.Sprint("more", i), "content": "x"})
	}
	v.open(v.open("changes").hides(created).link("before=")).link(created)
}

func TestSuggestedCommandsReachTheSameState(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	v, _ := watch(m, "--env", "dev")
	for path, command := range map[string]string{"events": "events --follow", "jobs": `status"}'`, "tasks": "test'", "machines": "machine add NAME"} {
		v.open(path).shows(command + " --env dev --state-dir " + m.State)
	}
}

func TestARemoteCallWaitsOnTheFirstPage(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure("[approval]\nremote = [\"writes\"]\nwait_seconds = 0\n")
	front := m.Serve()
	refusal := m.Dial(front.URL, m.Token("owner")).Fails("write_file", args{"path": "asked.txt", "content": "x"}, "policy_denied/approval_pending")
	v := stranger(t, front.Origin)
	v.signIn("owner", front.Password).is(http.StatusOK)
	command := "gangway approve --config " + m.Path("../config.toml") + " --state-dir " + m.State
	trace := v.await("", command, "asked.txt").link("/traces/")
	run(m, "", "approve", regexp.MustCompile(`ask_\w+`).FindString(refusal.Hint))
	v.open("").hides(command)
	v.await(trace, "approved")
}

func TestAPluginThatDiedIsShown(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fmt.Sprintf("[plugins.broken]\ncommand = [%q, \"no-such-command\"]\nprofile = \"agent\"\n", harness.Binary(t)))
	v, _ := watch(m)
	v.open("plugins").shows("broken", "idle")
	run(m, "", "tools")
	v.await("plugins", "failed", "no-such-command")
}
