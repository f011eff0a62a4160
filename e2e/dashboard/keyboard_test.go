//go:build hosts && linux

package dashboard

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"gangway/e2e/harness"
)

func TestAnOwnerGetsAboutByKeyboard(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	s, b := m.Start(), newTab(t)
	s.OK("write_file", args{"path": "first.txt", "content": "one\n"})
	change := s.OK("write_file", args{"path": "second.txt", "content": "two\n"}).Field("change_id")
	front := m.Serve()
	b.visit(front.Origin + "/dashboard/")
	b.until(`document.activeElement.name == "account"`)
	b.leaves(func() { b.press("owner\t" + front.Password + "\r") })
	b.press("\t")
	b.is("document.activeElement.innerText", "Skip to the content")

	b.leaves(func() { b.press("6") })
	b.is(`$("[aria-current]").innerText`, "Changes")
	b.leaves(func() { b.press("jjk\r") })
	b.shows("#undo", "gangway undo "+change)
	b.shows("#diff", "second.txt", "two")

	// In a field, keys are text. The address that results holds only what was asked.
	b.leaves(func() { b.press("6") })
	b.leaves(func() { b.search("first.txt\r") })
	b.is("location.search", "?q=first.txt")
	b.is(`$$("#rows tbody tr").length`, "1")
	b.leaves(func() { b.press("1") })
	b.leaves(func() { b.search(change + "\r") })
	b.is("location.pathname", "/dashboard/changes/"+change)

	const dark = `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`
	b.is(dark, "false")
	b.press("t")
	b.open("calls")
	b.is(dark, "true")
	b.press("t")
	b.is(dark, "false")
	b.prefer("dark")
	b.is(dark, "true")

	b.press("?")
	b.shows("dialog[open]", "Next or previous row")
	b.press("\t " + kb.Escape)
	b.until(`!$("dialog").open && !$("#single-keys").checked`)
	b.open("calls")
	b.press("t")
	b.is(dark, "true")

	b.follow("footer button")
	b.open("calls")
	b.until(`$("input[name=password]")`)
}
