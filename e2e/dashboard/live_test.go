//go:build hosts && linux

package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestATaskAppearsWaitsAndFinishesWithoutAReload(t *testing.T) {
	t.Parallel()
	const goal = "Make the parser accept CRLF"
	m := harness.NewMachine(t).Delegating("[commands.unit]\nargv = [\"grep\", \"-q\", \"CRLF\", \"README.md\"]\n").Talking()
	s, b := m.Start(), newTab(t)
	b.watch(m)
	b.is("location.search", "")
	b.shows("footer", "default", m.State)
	b.shows("#running", "Nothing is running")
	b.eval("window.neverReloaded = true")

	id := delegate(s, goal, "hold; "+askToInstall+"; echo 'Reads CRLF' >README.md; finish 'It reads both endings.'", args{"checks": []string{"unit"}})
	b.shows("#running", goal)
	b.shows("#waiting", "Nothing needs you")
	s.Release(id)
	b.shows("#waiting", goal, "make install", "gangway approve")
	b.is("document.title", "(1) Overview · Gangway")

	// What the button copies shows the request in a terminal, where it is answered.
	b.eval(`navigator.clipboard.writeText = async (text) => { window.copied = text; }`)
	b.click("#waiting [data-copy]")
	b.until("window.copied")
	request := s.Await(id).Run.PendingRequest.ID
	if listed := m.Gangway(strings.Fields(b.eval("window.copied"))[1:]...); !strings.Contains(listed.Stdout, request) {
		t.Fatalf("the copied command gave %+v", listed)
	}
	run(m, "", "approve", request)
	b.shows("#waiting", "gangway task merge "+id)
	b.shows("#running", "Nothing is running")
	b.is(`$("#waiting").innerText.includes("gangway approve")`, "false")
	b.is("window.neverReloaded", "true")

	b.follow("#waiting a")
	b.shows("h1", goal)
	b.shows("#claims", "It reads both endings.")
	b.shows("#evidence", "unit", "passed")
	b.is(`$$("#diff del, #diff ins").map((line) => line.localName + " " + line.innerText)`, "del Start,ins Reads CRLF")

	b.follow(`.heading a[href*="/traces/"]`)
	b.shows("#timeline .depth-0", "create_task")
	b.is(`$$("#timeline rect").every((bar) => bar.getBoundingClientRect().width > 0)`, "true")
	b.until(fmt.Sprintf(`$("#timeline a[href$=%s]") && $$("#timeline .tag").some((kind) => kind.innerText == "approval")`, id))
}

func TestUpdatesLeaveTheReaderAlone(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	s, b := m.Start(), newTab(t)
	write := func(name string) { s.OK("write_file", args{"path": name, "content": "x"}) }
	for i := range 20 {
		write(fmt.Sprint("early-", i))
	}
	front := b.watch(m)
	b.open("events")
	b.shows("#rows", "early-19")

	// The reader has typed half a search, opened a row far down, and selected a word in it.
	b.search("half")
	b.eval(`(window.row = $$("#rows summary")[18]).focus()`)
	b.press("\r")
	b.until("row.parentElement.open")
	b.eval(`getSelection().setBaseAndExtent(row.nextElementSibling.firstChild, 4, row.nextElementSibling.firstChild, 12)`)
	state := `[document.activeElement == row, row.parentElement.open, scrollY > 0, Math.round(row.getBoundingClientRect().top / 4), $("#filters input").value, getSelection()]`
	before := b.eval(state)
	if !strings.HasPrefix(before, "true,true,true,") || !strings.Contains(before, ",half,") {
		t.Fatal(before)
	}
	write("late-1")
	b.shows("#rows", "late-1")
	b.is(state, before)

	// An edited page is the one that the server sent.
	b.open("")
	s.Call("read_file", args{"path": "missing"})
	write("late-2")
	b.shows("#calls", "late-2", "missing")
	b.eval(`window.outline = (root) => [...root.querySelectorAll(":not(time, svg *)")].map((e) => e.localName + e.className + (e.children.length ? "" : e.textContent)).join()`)
	b.is(`outline($("#calls")) == outline(new DOMParser().parseFromString(await (await fetch("")).text(), "text/html").querySelector("#calls"))`, "true")

	b.press("p")
	b.shows("#live", "Paused")
	write("while-paused")
	// The page sets one timer for each turn of polling.
	b.eval(`window.turns = 0, window.setTimeout = ((set) => (...given) => (turns++, set(...given)))(setTimeout)`)
	b.until("turns >= 2")
	b.is(`$("#calls").innerText.includes("while-paused")`, "false")
	b.press("p")
	b.shows("#calls", "while-paused")

	// A new process has a new token.
	harness.Check(t, front.Stop())
	b.shows("#live", "Offline")
	_, token, _ := strings.Cut(m.Listen("dashboard", "--listen", front.Listen).URL, "token=")
	b.until(`document.activeElement.name == "token"`)
	b.leaves(func() { b.press(token + "\r") })
	b.shows("#calls", "while-paused")
}

func TestOutputFollowsItsEndUntilSomebodyReads(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	s, b := m.Start(), newTab(t)
	id := s.OK("run_command", args{"wait_ms": 0, "command": `after() { until [ -e $1 ]; do sleep 0.02; done; }
		after a; seq 200; after b; seq 201 400; after c; seq 401 500; after d; seq 501 20000`}).Field("job_id")
	b.watch(m)
	b.open("jobs/" + id)
	b.shows("#stdout", "nothing yet")
	const atEnd = `(({scrollTop, scrollHeight, clientHeight}) => scrollTop > 0 && scrollHeight - scrollTop - clientHeight < 2)($(".output"))`
	for _, step := range [][2]string{{"a", "\n200"}, {"b", "\n400"}} {
		m.Write(step[0], "")
		b.shows(".output", step[1])
		b.is(atEnd, "true")
	}

	const place = `[$(".output").scrollTop, getSelection()]`
	b.eval(`$(".output").scrollTop = 100, getSelection().setBaseAndExtent($("samp").firstChild, 18, $("samp").firstChild, 20)`)
	m.Write("c", "")
	b.shows(".output", "\n500")
	b.is(place, "100,10")

	// Now the window on the output slides past what is being read.
	m.Write("d", "")
	b.shows(".heading", "succeeded")
	b.shows("#stdout", "Held while you read")
	b.is(place, "100,10")
	b.eval(`getSelection().removeAllRanges(), $(".output").scrollTop = 1e6`)
	b.shows(".output", "\n20000")
	b.is(atEnd, "true")
	b.is(`$("#live").hidden`, "true")
}
