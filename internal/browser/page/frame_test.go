//go:build hosts

package page_test

import (
	"strings"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"gangway/e2e/harness"
	"gangway/internal/browser/devtools"
	"gangway/internal/browser/page"
)

const closedRoot = `<div id=shut><i slot=s>Slotted</i><i>no</i></div><script>{
const root = shut.attachShadow({mode: "closed"}); root.innerHTML = "<button><slot name=s></slot></button><p></p>";
root.lastChild.attachShadow({mode: "closed"}).innerHTML = "Deep"; }</script>`

func (l *lab) awaitSnapshot(text string) {
	l.Helper()
	harness.Eventually(l, text, func() bool { return strings.Contains(l.as("snapshot"), text) })
}

func framesAndShadowRoots(l *lab) {
	l.open(`<div><template shadowrootmode=open><iframe title=Other src="OTHER/1"></iframe></template></div>
<iframe sandbox srcdoc="<button>Boxed</button>"></iframe><iframe hidden src=/2></iframe><div id=late></div>`,
		closedRoot+`<iframe src="FIRST/2"></iframe>`, `<button>Inner</button>`)
	harness.Eventually(l, "all frames", func() bool {
		frames, err := l.tab.Frames(l.Context())
		harness.Check(l, err)
		return len(frames) == 5 && strings.Contains(l.as("text"), "Inner")
	})
	const want = `
e1 iframe "Other"
 e2 button "Slotted"
 "Deep"
 e3 iframe
  e4 button "Inner"
e5 iframe
 e6 button "Boxed"`
	l.equal(l.as("snapshot"), want)
	l.equal(l.as("text"), "Slotted\nDeep\nInner\nBoxed")
	l.has(l.as("source"), `<template shadowrootmode="closed">Deep</template>`, "<!-- frame e3 -->", "<button>Inner</button>")
	l.equal(l.read(page.Query{Ref: "e3"}).Text, "e3 iframe\n e4 button \"Inner\"")

	inner, err := l.tab.Resolve(l.Context(), "e4")
	harness.Check(l, err)
	owner, err := inner.Frame().Owner(l.Context())
	harness.Check(l, err)
	if owner.Ref() != "e3" || owner.Frame().Session == l.tab.Session || owner.Frame().Parent() != l.tab.Main() {
		l.Errorf("the frame's owner is %s, which should be in another process", owner.Ref())
	}

	l.run(`late.attachShadow({mode: "closed"}).innerHTML = "Late"`)
	l.equal(l.as("snapshot"), want+"\n\"Late\"")
	// The frame comes back into the page's own process.
	l.run(`document.querySelector("div").shadowRoot.firstChild.src = "/2"`)
	l.awaitSnapshot("e1 iframe \"Other\"\n e8 button \"Inner\"")
	_, err = l.tab.Resolve(l.Context(), "e4")
	l.fails(err, page.ReasonStale)
}

func framesSurviveHistory(l *lab) {
	l.open(`<iframe src=/2></iframe><iframe src="OTHER/3"></iframe>`, "Away", "Near", `<iframe srcdoc=Far></iframe>`)
	l.awaitSnapshot("Far")
	l.visit("/1")
	l.equal(l.as("snapshot"), `"Away"`)
	l.run("history.back()")
	l.awaitSnapshot("Near")
	l.awaitSnapshot("Far")
}

func refsAreStable(l *lab) {
	l.open(`<button id=a>A</button><button id=b>B</button>`)
	l.equal(l.as("snapshot"), "e1 button \"A\"\ne2 button \"B\"")
	l.run(`a.before(a.cloneNode(true)); document.body.lastChild.previousSibling.remove(); b.textContent = "C"`)
	l.equal(l.as("snapshot"), "e3 button \"A\"\ne2 button \"C\"")
	refuses := func(ref, reason string) {
		l.Helper()
		_, err := l.tab.Resolve(l.Context(), ref)
		l.fails(err, reason)
	}
	refuses("e1", page.ReasonStale)
	for _, ref := range []string{"e4", "2", "e0", "e-1", "", "button"} {
		refuses(ref, "unknown_ref")
	}
	kept, err := l.tab.Resolve(l.Context(), "e2")
	harness.Check(l, err)

	l.visit("/0?again")
	l.equal(l.as("snapshot"), "e4 button \"A\"\ne5 button \"B\"")
	refuses("e2", page.ReasonStale)
	_, err = kept.Describe(l.Context())
	l.fails(err, page.ReasonStale)

	session, err := l.tab.Session.Conn().Attach(l.Context(), l.tab.ID)
	harness.Check(l, err)
	l.tab = page.New(l.tab.ID, session, l.shared)
	l.equal(l.as("snapshot"), "e6 button \"A\"\ne7 button \"B\"")
	refuses("e4", page.ReasonStale)
}

func hungFrameIsLeftOut(l *lab) {
	l.open(`<iframe src="OTHER/1"></iframe>Outside`, "Inside")
	l.awaitSnapshot("Inside")
	frames, err := l.tab.Frames(l.Context())
	harness.Check(l, err)
	devtools.Send(frames[1].Session, runtime.Evaluate, runtime.EvaluateParams{Expression: "for (;;);"})
	l.equal(l.as("snapshot"), "e1 iframe unreadable\n\"Outside\"")
	harness.Check(l, frames[1].Session.Call(l.Context(), runtime.CommandTerminateExecution, nil, nil))
	l.awaitSnapshot("Inside")
}

func dialogFailsReads(l *lab) {
	l.open("Behind")
	l.fails(l.tab.Main().Eval(l.Context(), nil, `() => confirm("Sure?")`), page.ReasonDialog)
	_, err := l.tab.Read(l.Context(), page.Query{Limit: 100})
	l.fails(err, page.ReasonDialog)
	l.has(err.Error(), `(confirm): "Sure?"`)
	harness.Check(l, devtools.Do(l.Context(), l.tab.Dialog().Session, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{}))
	harness.Eventually(l, "the dialog closes", func() bool { return l.tab.Dialog() == nil })
	l.equal(l.as("text"), "Behind")
}

// Libraries replace built-ins, and pages forbid scripts. Neither may break a read.
func pageCannotTamper(l *lab) {
	l.open(`<script>JSON.stringify = getComputedStyle = Element.prototype.getAttribute = Array.prototype.map = null;</script>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; require-trusted-types-for 'script'"><button aria-label=Fine></button><p id=odd></p>`)
	l.run(`odd.textContent = "half \ud83d and \x1b[0m"`)
	l.equal(l.as("snapshot"), "e1 button \"Fine\"\n\"half \ufffd and \\x1b[0m\"")
	l.has(l.as("source"), `<button aria-label="Fine">`)
}
