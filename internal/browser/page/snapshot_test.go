//go:build hosts

package page_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"

	"gangway/e2e/harness"
	"gangway/internal/browser/page"
)

func snapshotIsCompact(l *lab) {
	l.open(`<title>Café</title><nav aria-label=Site><ul><li><a href="/1?a=b">Home</a><li><a href="#end"><img alt=End></a><li><a href=#>Menu</a></ul></nav>
<main><div><div><h1>Zoë <em>你好</em></h1></div></div><p>One <b>bold</b>word.<br>Say "e9 button"</p><h2><a href="https://example.com/">Out</a></h2>
<p hidden>no</p><p style="visibility:hidden">no <span style="visibility:visible">yes</span></p><p aria-hidden=true>no</p><script>"no"</script><noscript>no</noscript>
<form><label>Email <input name=role required value="a@b.c"></label><input name=children placeholder=Search type=search>
<label for=c>Country</label><select id=c><option>Peru<option selected>Chad</select>
<label><input type=checkbox checked> Agree</label><label><input type=checkbox checked hidden> Styled</label>
<textarea aria-label=Notes>a
b</textarea><fieldset disabled><legend>Later</legend><button>Go</button></fieldset><input type=hidden value=no></form>
<div contenteditable><p>Draft</p></div><div style="cursor:pointer"><span>Card</span></div>
<details><summary>More</summary>no</details><div role=alert>Saved</div><div role=status></div>
<div style="height:20px;overflow:auto"><p>Top</p><p>Bottom</p></div>
<table><tr><th>Name<th>Note<th>Age<tr><td>Ann<td><td>3<tr><td>Bo<td>x<td><button>Edit</button></table></main>`)
	l.run(`document.querySelector("textarea").focus()`)
	reading := l.read(page.Query{})
	l.equal(reading.Title+" "+reading.URL, "Café "+l.origin+"/0")
	l.equal(reading.Text, `
e1 navigation "Site"
 e2 list
  e3 link "Home" /1?a=b
  e4 link "End" #end
  e5 link "Menu"
e6 main
 e7 heading "Zoë 你好" h1
 "One boldword."
 "Say \"e9 button\""
 e8 heading h2
  e9 link "Out" https://example.com/
 "yes"
 e10 form
  e11 textbox "Email" value="a@b.c" required
  e12 searchbox "Search"
  e13 combobox "Country" value="Chad" options="Peru","Chad"
  e14 checkbox "Agree" checked
  e15 generic "Styled" clickable checked
  e16 textbox "Notes" value="a\nb" focused
  e17 group "Later"
   e18 button "Go" disabled
 e19 textbox value="Draft"
 e20 generic "Card" clickable
 e21 button "More" collapsed
 e22 alert "Saved"
 e23 generic scrollable
  "Top"
  "Bottom"
 e24 table
  e25 row "Name | Note | Age"
  e26 row "Ann | | 3"
  e27 row
   "Bo | x"
   e28 button "Edit"`)
	l.equal(l.read(page.Query{Ref: "e17"}).Text, "e17 group \"Later\"\n e18 button \"Go\" disabled")
	l.equal(l.read(page.Query{Filter: "BO | X"}).Text, "e6 main\n e24 table\n  e27 row\n   \"Bo | x\"\n   e28 button \"Edit\"")
}

// The browser's own accessibility tree is the judge of roles and names.
func namesAgreeWithChromium(l *lab) {
	l.open(`<style>.star::before{content:"Star "} .gone{display:none}</style>
<button class=star>this</button><button><span class=gone>no</span>Shown <span aria-hidden=true>no</span></button><button title=Tip></button>
<button aria-label=" Close ">x</button><button><svg width=9 height=9><title>Drawn</title></svg></button><button><div>Two</div><div>blocks</div></button>
<span id=a>First</span><span id=b hidden>Second</span><input aria-labelledby="b missing a" aria-label=no><input aria-labelledby=missing aria-label=Fallback>
<label for=x>Outer</label><label>Inner <input id=x></label><input title=Title placeholder=no><input placeholder=Hint><input type=number aria-label=N>
<label><input type=checkbox> Every <select aria-label=Unit><option>day</select> at <input value=9 aria-label=Hour></label><label><input type=radio>R</label>
<input type=submit><input type=reset><input type=button value=Push><input type=image alt=Map><input type=range aria-label=Level><input type=search title=Find>
<input list=l aria-label=Pick><datalist id=l><option>a</datalist><select multiple aria-label=Many></select><textarea placeholder=Say></textarea>
<a href=/1>In<b>line</b> <img alt=picture src=/1></a><a href=/1 role=button>As button</a><a href=/1 role=none>Still a link</a><div role="unknown switch" aria-checked=true>Power</div>
<h3>Head <span aria-label=ing>x</span></h3><div role=tablist><div role=tab>Tab</div></div><fieldset><legend>Set</legend></fieldset>
<table><caption>Sums</caption><tr><th scope=col>Col<tr><td>Cell</table><section aria-label=Part>x</section><header>x</header><footer>x</footer><nav>x</nav><aside>x</aside>
<label for=own>Stars</label><x-stars id=own role=slider></x-stars><script>customElements.define("x-stars", class extends HTMLElement { static formAssociated = true })</script>
<progress value=1 aria-label=Done></progress><dialog open aria-label=Ask>x</dialog>
<button><span id=host>slotted</span></button><script>host.attachShadow({mode:"open"}).innerHTML="before <slot></slot> after"</script>`)
	elements, err := l.tab.Main().Elements(l.Context(), `() => [...document.querySelectorAll(
		"button, input, select, textarea, a, h3, [role], fieldset, table, th, td, section, header, footer, nav, aside, progress, dialog")]`)
	harness.Check(l, err)
	if len(elements) < 40 {
		l.Fatalf("only %d elements", len(elements))
	}
	for _, element := range elements {
		var ours string
		harness.Check(l, element.Eval(l.Context(), &ours, `function (element) { return this.role(element) + " " + this.name(element); }`))
		node, err := element.Node(l.Context())
		harness.Check(l, err)
		tree, err := cdp.Call(l.Context(), l.tab.Session, accessibility.GetPartialAXTree, accessibility.GetPartialAXTreeParams{BackendNodeID: node, FetchRelatives: new(false)})
		harness.Check(l, err)
		var role, name string
		harness.Check(l, json.Unmarshal(tree.Nodes[0].Role.Value, &role))
		harness.Check(l, json.Unmarshal(tree.Nodes[0].Name.Value, &name))
		l.equal(ours, strings.Join(strings.Fields(role+" "+name), " "))
	}
}

func ownedElementsStandUnderTheirOwners(l *lab) {
	l.open(`<p role=option id=early>Early</p><div role=listbox aria-owns="late missing early unseen shut"></div><div role=menu aria-label=Second aria-owns=late></div>
<section aria-label=Portal><p role=option id=late>Late</p><p id=stays>Stays</p></section><div hidden><p id=unseen>no</p></div><div aria-hidden=true><p id=shut>no</p></div>
<div role=tree hidden aria-owns=stays></div><input aria-owns=stays><nav id=top><button aria-owns="top self" id=self>Up</button></nav>
<div role=toolbar id=a aria-owns=b>A</div><div role=toolbar id=b aria-owns=a>B</div>`)
	l.equal(l.as("snapshot"), `
e1 listbox
 e2 option "Late"
 e3 option "Early"
e4 menu "Second"
e5 region "Portal"
 "Stays"
e6 textbox
e7 navigation
 e8 button "Up"
e9 toolbar "A"
 e10 toolbar "B"`)
	l.equal(l.read(page.Query{Ref: "e1"}).Text, "e1 listbox\n e2 option \"Late\"\n e3 option \"Early\"")
	l.equal(l.read(page.Query{Ref: "e5"}).Text, "e5 region \"Portal\"\n \"Stays\"\ne2 option \"Late\"")
	l.equal(l.read(page.Query{Ref: "e10"}).Text, "e10 toolbar \"B\"\n e9 toolbar \"A\"")
}

func largePageIsPaged(l *lab) {
	var rows strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&rows, "<tr><td>Row %d<td>Zoë<td><button>Open</button>", i)
	}
	l.open("<table>" + rows.String() + "</table>")
	first := l.read(page.Query{})
	if len(first.Text) > 64<<10 || first.Next != len(first.Text) || !strings.HasSuffix(first.Text, "\n") {
		l.Fatalf("%d bytes, and next is %d", len(first.Text), first.Next)
	}
	rest := l.read(page.Query{Offset: first.Next, Limit: 1 << 20})
	whole := first.Text + rest.Text
	if rest.Next != 0 || len(whole) != first.Total || strings.Count(whole, `button "Open"`) != 5000 {
		l.Errorf("the two pages have %d of %d bytes", len(whole), first.Total)
	}
	l.equal(l.read(page.Query{Filter: "row 4321"}).Text, "e1 table\n e8644 row\n  \"Row 4321 | Zoë\"\n  e8645 button \"Open\"")
}

func changesAreReported(l *lab) {
	l.open(`<title>A</title><input aria-label=Name><p id=note>Old</p><ul id=list><li>a<li>b<li>c</ul><form id=form><button>Send</button></form>`,
		"<h1>Next</h1>"+strings.Repeat("<p>Some words</p>", 2000),
		`<nav><a href=/0>Home</a></nav><main><a href=/1>More</a></main><p role=alert>Saved</p><footer>Terms</footer>`)
	l.as("snapshot")
	after := func(script string) page.Change {
		l.Helper()
		before, err := l.tab.Mark(l.Context())
		harness.Check(l, err)
		if l.run(script); script == "" {
			l.visit("/1")
		}
		change, err := l.tab.Changes(l.Context(), before)
		harness.Check(l, err)
		return change
	}
	if change := after(`document.querySelector("input").focus()`); change != (page.Change{}) {
		l.Errorf("nothing changed, but got %+v", change)
	}
	l.equal(after(`document.querySelector("input").value = "Zoë"; note.textContent = "New"; form.remove();
		document.body.insertAdjacentHTML("beforeend", "<dialog open>Sure?<button>Yes</button></dialog>")`).Text, `
~ e1 textbox "Name" value="Zoë"
+ "New"
+ e8 dialog
+  "Sure?"
+  e9 button "Yes"
- "Old"
- e6 form`)
	l.equal(after(`list.append(list.firstChild)`).Text, `~ e3 listitem "a" now after e5`)
	if change := after(`document.title = "B"; history.pushState(0, "", "?q"); console.error("x")`); change != (page.Change{URL: l.origin + "/0?q", Title: "B", Errors: 1}) {
		l.Errorf("got %+v", change)
	}
	flood := after(`for (let i = 0; i < 3000; i++) list.insertAdjacentHTML("beforeend", "<li>Item " + i)`).Text
	l.has(flood, `"Item 0"`, "more lines")
	l.has(after(`list.replaceChildren(list.firstChild)`).Text, "- 2997 more")
	next := after("")
	l.has(next.URL+next.Text, "/1e", `heading "Next"`, "more lines")
	if len(flood) > 2100 || len(next.Text) > 200 {
		l.Errorf("changes of %d and %d bytes", len(flood), len(next.Text))
	}
	l.visit("/2")
	small, err := l.tab.Changes(l.Context(), nil)
	harness.Check(l, err)
	l.equal(regexp.MustCompile(`e\d+`).ReplaceAllString(small.Text, "e"), "e link \"More\"\ne alert \"Saved\"\n… not shown: e navigation, e contentinfo \"Terms\"")
}
