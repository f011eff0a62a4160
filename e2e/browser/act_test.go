//go:build hosts

package browser_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/fault"
)

// logPage gives a page log(), whose entries an action reports as changes.
const logPage = `<ul id=entries></ul><script>function log(text) { entries.appendChild(document.createElement("li")).textContent = text }</script>`

// user acts in one tab, with patience enough for a loaded machine.
type user struct {
	*driver
	tab string
}

func (d *driver) use(html string) user { d.t.Helper(); return user{d, d.open(html)} }

func (u user) with(base, more args) args {
	base["tab_id"] = u.tab
	maps.Copy(base, more)
	return base
}

func (u user) do(action string, more args) *harness.Reply {
	u.t.Helper()
	return u.OK("browser_act", u.with(args{"action": action, "wait_ms": 40000}, more))
}

// causes acts, and expects texts among the changes.
func (u user) causes(action string, more args, texts ...string) (changes string) {
	u.t.Helper()
	changes = u.do(action, more).Field("changes")
	expectAll(u.t, action, changes, texts...)
	return changes
}

// refusal is an error's facts, which a test is free to ignore.
type refusal fault.Error

func (u user) refused(action string, more args, want string) *refusal {
	u.t.Helper()
	return (*refusal)(u.Fails("browser_act", u.with(args{"action": action, "wait_ms": 0}, more), want))
}

func (u user) waits(condition args) *harness.Reply {
	u.t.Helper()
	return u.OK("browser_wait", u.with(args{"wait_ms": 40000}, condition))
}

func (u user) sees(text string) { u.t.Helper(); u.waits(args{"text": text}) }

func (u user) lacks(text string) {
	u.t.Helper()
	u.waits(args{"text": text, "state": "detached", "wait_ms": 0})
}

func expectAll(t *testing.T, what, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%s lacks %q:\n%s", what, text, got)
		}
	}
}

func firstRef(line string) string { return regexp.MustCompile(`\be\d+\b`).FindString(line) }

// gate serves a path that answers only once it is opened.
func (s *site) gate(path, body string) (open func()) {
	opened := make(chan struct{})
	s.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-opened:
			_, _ = io.WriteString(w, body)
		case <-r.Context().Done():
		}
	})
	return func() { close(opened) }
}

// reactScript is React's own CommonJS builds, behind a require that a page can call.
func reactScript(t *testing.T) string {
	script := "const modules = {}, require = (name) => modules[name], process = {env: {NODE_ENV: 'production'}};\n"
	for _, module := range [][2]string{
		{"react", "react/cjs/react.production.js"},
		{"scheduler", "react-dom/node_modules/scheduler/cjs/scheduler.production.js"},
		{"react-dom", "react-dom/cjs/react-dom.production.js"},
		{"react-dom/client", "react-dom/cjs/react-dom-client.production.js"},
	} {
		source, err := os.ReadFile(filepath.Join(harness.Root(), "e2e", "hosts", "node_modules", module[1]))
		if err != nil {
			harness.Lacking(t, "React, from npm")
		}
		script += fmt.Sprintf("(function (exports) {\n%s\n})(modules[%q] = {});\n", source, module[0])
	}
	return script
}

const reactForm = `<div id=root></div><script src=/react.js></script><script>
const {createElement: h, useState} = require("react");
function Order() {
  const [order, setOrder] = useState({name: "old", notes: "old", size: "s", gift: false, speed: "slow", day: "", count: "1"});
  const [reply, setReply] = useState("");
  const set = (key, value) => setOrder((before) => ({...before, [key]: value}));
  const bind = (key) => ({value: order[key], onChange: (e) => set(key, e.target.value)});
  const field = (label, ...control) => h("p", null, h("label", null, label, h(...control)));
  const send = async (e) => { e.preventDefault(); setReply(await (await fetch("/order", {method: "POST", body: Object.values(order).join("|")})).text()) };
  return h("form", {onSubmit: send},
    field("Name", "input", bind("name")), field("Notes", "textarea", bind("notes")),
    field("Size", "select", bind("size"), h("option", {value: "s"}, "Small"), h("option", {value: "l"}, "Large")),
    field("Gift", "input", {type: "checkbox", checked: order.gift, onChange: (e) => set("gift", e.target.checked)}),
    order.gift && field("Day", "input", {type: "date", ...bind("day")}),
    field("Express", "input", {type: "radio", checked: order.speed === "fast", onChange: () => set("speed", "fast")}),
    field("Count", "input", {type: "number", ...bind("count")}),
    h("button", {disabled: !order.day}, "Order"), h("output", null, reply));
}
require("react-dom/client").createRoot(root).render(h(Order));
</script>`

func TestAReactFormIsFilledAndSentInOneCall(t *testing.T) {
	react := reactScript(t)
	eachWay(t, func(t *testing.T, d *driver) {
		d.mux.HandleFunc("/react.js", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, react) })
		d.mux.HandleFunc("/order", func(w http.ResponseWriter, r *http.Request) {
			order, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "got %s", order)
		})
		u := d.use(reactForm)
		sent := u.result("fill_form", args{"submit": true, "fields": []args{
			{"label": "Name", "value": "Zoë 你好"}, {"role": "textbox", "label": "Notes", "value": ""}, {"css": "select", "value": "Large"},
			{"label": "Gift", "value": "true"}, {"label": "Day", "value": "2030-02-03"}, {"text": "Express", "value": "true"}, {"label": "Count", "value": "12"},
		}})
		const want = "got Zoë 你好||l|true|fast|2030-02-03|12"
		if sent.Loading {
			u.sees(want)
		} else {
			expectAll(t, "the changes", sent.Changes, want)
		}
	})
}

func TestInputReachesFramesAndShadowRoots(t *testing.T) {
	eachWay(t, func(_ *testing.T, d *driver) {
		controls := func(name string) string {
			return fmt.Sprintf(`<input aria-label="%[1]s field"><button onclick="log('%[1]s ' + this.previousSibling.value + ' ' + event.isTrusted)">%[1]s button</button>`, name)
		}
		inner := d.page(controls("Nested") + logPage)
		outer := d.otherPage(controls("Foreign") + logPage + `<div style="height:900px"></div><iframe src="` + inner + `"></iframe>`)
		u := d.use(`<div><template shadowrootmode=open>` + controls("Open") + `<p><template shadowrootmode=closed>` + controls("Closed") + `</template></p></template></div>
			<div onclick="log('slot clicked')"><template shadowrootmode=closed><button><slot></slot></button></template>Slotted</div>` + logPage + `
			<div style="height:2000px"></div><iframe style="border:9px solid; padding:20px; transform:scale(.7); width:500px; height:300px" src="` + outer + `"></iframe>`)
		for _, name := range []string{"Foreign", "Nested", "Open", "Closed"} {
			u.do("fill", args{"label": name + " field", "value": "é"})
			u.do("type", args{"value": "x"})
			u.causes("click", args{"text": name + " button"}, name+" éx true")
		}
		u.causes("click", args{"role": "button", "text": "Slotted"}, "slot clicked")
	})
}

func TestNothingIsClickedOnAGuess(t *testing.T) {
	eachWay(t, func(t *testing.T, d *driver) {
		u := d.use(`<body onclick="log('clicked ' + event.target.id)"><button id=a>Delete</button><button id=b onclick="this.remove()">Delete</button>
			<button hidden>Delete</button><button id=all>Delete all</button><button disabled>Locked</button><button hidden>Unseen</button>
			<p style="position:relative"><button>Under</button><a href=# style="position:absolute; inset:-5px">Banner</a></p>
			` + logPage)
		ambiguous := u.refused("click", args{"text": "Delete"}, "conflict/ambiguous_target")
		if len(ambiguous.Details.Candidates) != 2 || ambiguous.SideEffectsStarted {
			t.Fatalf("%+v", ambiguous)
		}
		expectAll(t, "the near misses", fmt.Sprint(u.refused("click", args{"text": "Delet al"}, "not_found/no_match").Details.Candidates), `"Delete all"`)
		expectAll(t, "the cover", fmt.Sprint(u.refused("click", args{"text": "Under"}, "timeout/element_covered").Details.Candidates), `"Banner"`)
		u.refused("click", args{"text": "Locked"}, "timeout/element_disabled")
		u.refused("click", args{"text": "Unseen"}, "timeout/element_hidden")
		u.refused("click", args{"text": "Delete", "index": 2}, "not_found/no_match")
		u.refused("click", args{"css": "button:has-text(x)"}, "invalid_request/invalid_selector")
		u.lacks("clicked")

		second := firstRef(ambiguous.Details.Candidates[1])
		u.causes("click", args{"ref": second}, "clicked b", "- "+second)
		u.refused("click", args{"ref": second}, "conflict/stale_ref")
		u.causes("click", args{"css": "button", "index": 1}, "clicked all")
		u.causes("click", args{"text": "delete"}, "clicked a")
	})
}

func TestWhatAModalDialogShutsOutIsNoRivalToItsButton(t *testing.T) {
	u := oneWay(t).use(`<main id=rest><button onclick="ask.showModal()">Delete</button><button onclick="rest.inert = true; drawn.hidden = false">Send</button></main>
		<dialog id=ask><button onclick="log('deleted'); ask.close()">Delete</button></dialog><p id=drawn hidden><button onclick="log('sent')">Send</button></p>` + logPage)
	for _, step := range [][2]string{{"Delete", "dialog modal"}, {"Delete", "deleted"}, {"Send", "+ "}, {"Send", "sent"}} {
		u.causes("click", args{"text": step[0]}, step[1])
	}
}

func TestAPasswordThatIsSentAtOnceIsNotRepeated(t *testing.T) {
	d := oneWay(t)
	form := d.page(`<form><input type=password name=word aria-label=Password></form>`)
	u := user{d, d.openURL(form)}
	for _, action := range []string{"fill", "type"} {
		if got := u.result(action, args{"label": "Password", "value": "hunter-" + action, "submit": true}); got.URL != "" && got.URL != form+"?word=••••" {
			t.Errorf("after %s, the address is %s", action, got.URL)
		}
	}
	u.do("focus", args{"label": "Password"})
	u.do("type", args{"value": "hunter-focused\n"})
	u.waits(args{"url_contains": "?word=••••"})

	shown := u.result("navigate", args{"url": strings.Replace(form, "//", "//ann:hunter@", 1)}).URL
	if listed := d.tabs("ann:"); shown != strings.Replace(form, "//", "//ann:••••@", 1) || len(listed) != 1 || listed[0].URL != shown || listed[0].Title != "" {
		t.Errorf("a login in the address shows as %s, and is listed as %+v", shown, listed)
	}
}

func TestAFrameWithoutScriptsIsUsedAndGetsNoErrorsOfOurs(t *testing.T) {
	u := oneWay(t).use(`<iframe sandbox srcdoc="<label><input type=checkbox>Box</label>"></iframe><button onclick="setTimeout(() => log('later'), 200)">Wait</button>` + logPage)
	u.causes("check", args{"label": "Box"}, "checked")
	u.do("click", args{"text": "Wait"})
	u.sees("later")
	if console := u.OK("browser_read", args{"tab_id": u.tab, "format": "console"}).Text; console != "" {
		t.Errorf("the console has %s", console)
	}
}

func TestAPressThatWouldLandElsewhereIsKeptFromThePage(t *testing.T) {
	u := oneWay(t).use(`<button onpointerenter="trap.hidden = false" onclick="log('meant')">Pay</button>
		<div id=trap hidden onmousedown="log('trapped')" onclick="log('trapped')" style="position:fixed; inset:0"></div>` + logPage)
	if err := u.refused("click", args{"text": "Pay"}, "timeout/element_covered"); err.SideEffectsStarted {
		t.Errorf("%+v", err)
	}
	u.lacks("trapped")
	u.lacks("meant")
}

func TestAClickWaitsUntilItsElementCanTakeIt(t *testing.T) {
	u := oneWay(t).use(`<button onclick="start()">Start</button><div style="height:2000px"></div><div id=place></div><div style="height:2000px"></div>
		<header style="position:fixed; top:30%; height:40%; left:0; right:0"></header>` + logPage + `<script>
		const later = () => new Promise((resolve) => setTimeout(resolve, 150));
		async function start() {
			await later(); place.innerHTML = "<button disabled style='position:relative; left:0'>Late</button>";
			const late = place.firstChild;
			await later(); late.disabled = false;
			const slide = late.animate({left: ["0px", "400px"]}, {duration: 1100, fill: "forwards"});
			late.onclick = () => log("when " + slide.playState);
		}</script>`)
	u.do("click", args{"text": "Start"})
	u.causes("click", args{"text": "Late"}, "when finished")
}

func TestThePointerAndKeysAreReal(t *testing.T) {
	eachWay(t, func(_ *testing.T, d *driver) {
		u := d.use(`<style>nav a { display: none } nav:hover a { display: inline }</style><nav>Menu <a href=#>Hidden link</a></nav>
			<p ondblclick="log('double')" oncontextmenu="log('context'); return false" onclick="event.shiftKey && log('shifted')">Pad</p>
			<input type=email aria-label=Mail value=a@b onkeyup="keys.textContent += ' ' + event.code"><input aria-label=Next><p id=keys></p>
			<div id=box style="height:60px; overflow:auto" onscrollend="log('box at ' + this.scrollTop)"><div style="height:900px"></div></div>
			<b draggable=true ondragstart="event.dataTransfer.setData('text', 'cargo')">Crate</b>
			<p ondragover="return false" ondrop="log('dropped ' + event.dataTransfer.getData('text'))">Dock</p>
			<p style="user-select:none" onpointerdown="window.held = true">Knob</p><p onpointerup="log('slid ' + held)">Track</p>` + logPage + `
			<div style="height:3000px"></div><p id=last>Footer</p><script>new IntersectionObserver(([e]) => e.isIntersecting && log("bottom")).observe(last)</script>`)
		u.causes("hover", args{"text": "Menu"}, "Hidden link")
		u.causes("double_click", args{"text": "Pad"}, "double")
		u.causes("click", args{"text": "Pad", "key": "Shift"}, "shifted")
		u.causes("click", args{"text": "Pad", "button": "right"}, "context")
		u.causes("type", args{"label": "Mail", "value": ".Cz"}, `value="a@b.Cz"`, "Period KeyC KeyZ")
		u.causes("press", args{"key": "Backspace Home Delete Tab Shift+1 Control+a q"}, `value="@b.C"`, `"Next" value="q"`)
		u.causes("drag", args{"text": "Crate", "to": args{"text": "Dock"}}, "dropped cargo")
		u.causes("drag", args{"text": "Knob", "to": args{"text": "Track"}}, "slid true")
		u.do("scroll", args{"css": "#box", "delta_y": 120})
		u.sees("box at 120")
		u.do("scroll", args{"text": "Footer"})
		u.sees("bottom")
	})
}

func TestADragIntoAnotherSitesFrameLeavesThePageUsable(t *testing.T) {
	d := oneWay(t)
	frame := d.otherPage(`<p ondragover="return false" ondrop="log('dropped ' + event.dataTransfer.getData('text'))">Dock</p>` + logPage)
	u := d.use(`<b draggable=true ondragstart="event.dataTransfer.setData('text', 'cargo')" onclick="log('clicked')">Crate</b><input type=file><iframe src="` + frame + `"></iframe>` + logPage)
	u.causes("drag", args{"text": "Crate", "to": args{"text": "Dock"}}, "dropped cargo")
	u.causes("click", args{"text": "Crate"}, "clicked")
	expectAll(t, "the note", u.result("click", args{"css": "input"}).Note, "action=upload")
}

func TestControlsTakeOnlyWhatFitsThem(t *testing.T) {
	u := oneWay(t).use(`<form onsubmit="log('sent by ' + event.submitter?.textContent); return false">
		<input name=requestSubmit required placeholder="Your name"><input type=number aria-label=Age><input readonly aria-label=Fixed>
		<select multiple aria-label=Colours onchange="log('picked ' + [...this.selectedOptions].map((o) => o.value))"><option value=r>Red<option value=g>Green<option value=b>Blue</select>
		<label><input type=checkbox hidden onchange="log('styled ' + this.checked)">Styled</label><input type=checkbox aria-label=Stuck onclick="return false">
		<button>Draft</button><button>Publish</button></form>
		<form onsubmit="log('bare'); return false"><input name=requestSubmit aria-label=One><input></form>
		<input aria-label=Chat onkeydown="event.key === 'Enter' && log('said ' + this.value)"><div contenteditable aria-label=Editor><p>old <b>text</b></p></div>
		<div role=combobox aria-label=City tabindex=0 onclick="cities.hidden = false">None</div>
		<div role=listbox id=cities hidden onclick="log('city ' + event.target.textContent)"><p role=option>Oslo<p role=option>Lima</div>` + logPage)
	expectAll(t, "the invalid fields", fmt.Sprint(u.refused("submit", args{"label": "Age"}, "invalid_request/form_invalid").Details.Candidates), "Your name")
	expectAll(t, "the options", fmt.Sprint(u.refused("select", args{"label": "Colours", "value": "Pink"}, "not_found/no_option").Details.Candidates), "Green")
	u.refused("fill", args{"label": "Age", "value": "ten"}, "invalid_request/invalid_value")
	u.refused("fill", args{"label": "Fixed", "value": "x"}, "timeout/element_readonly")
	u.refused("fill", args{"text": "Draft", "value": "x"}, "invalid_request/wrong_element")
	u.refused("check", args{"label": "Age"}, "invalid_request/wrong_element")
	u.refused("check", args{"label": "Stuck"}, "execution_failed/state_unchanged")
	partial := u.refused("fill_form", args{"fields": []args{{"placeholder": "your name", "value": "Zoë"}, {"label": "Absent", "value": "x"}}}, "not_found/no_match")
	if !partial.SideEffectsStarted || !strings.Contains(partial.Message, "field 2 of 2") {
		t.Errorf("%+v", partial)
	}
	u.causes("select", args{"label": "Colours", "values": []string{"Red", "b"}}, "picked r,b")
	u.causes("check", args{"label": "Styled"}, "styled true")
	if changes := u.causes("check", args{"label": "Styled"}); changes != "" {
		t.Errorf("checking twice changed %s", changes)
	}
	u.causes("uncheck", args{"text": "Styled"}, "styled false")
	u.causes("submit", args{"text": "Publish"}, "sent by Publish")
	u.causes("submit", args{"label": "One"}, "bare")
	u.causes("type", args{"label": "Chat", "value": "hi 🙂", "submit": true}, "said hi 🙂")
	u.do("fill", args{"label": "Editor", "value": "new words"})
	u.sees("new words")
	u.lacks("old text")
	u.causes("select", args{"label": "City", "value": "Lima"}, "city Lima")
}

func TestASecretReachesThePageButNeverTheCaller(t *testing.T) {
	const token = "s3cret <token>&more"
	d := oneWay(t)
	add := d.Machine.Command(harness.Binary(t), "resource", "add", "act-token")
	add.Stdin = strings.NewReader(token + "\n")
	harness.Check(t, add.Run())
	t.Cleanup(func() { d.Machine.Gangway("resource", "remove", "act-token") })
	received := make(chan string, 2)
	d.mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		received <- r.FormValue("token")
		fmt.Fprintf(w, "Welcome, %s", r.FormValue("token"))
	})
	u := d.use(`<form action=/login><input name=token aria-label=Token></form><input type=file onchange="this.files[0].text().then((text) => log(this.files[0].name + ' holds ' + text))">` + logPage)
	u.refused("fill", args{"label": "Token", "value_resource": "absent"}, "not_found/resource_not_found")
	u.do("upload", args{"css": "[type=file]", "value_resource": "act-token", "value": "key.txt"})
	expectAll(t, "the upload", u.waits(args{"text": "key.txt holds"}).Field("found"), "key.txt holds [resource:act-token]")
	filled := u.do("fill", args{"label": "Token", "value_resource": "act-token"}).Field("changes")
	sent := u.do("submit", args{"label": "Token"})
	if got := <-received; got != token {
		t.Errorf("the site got %q", got)
	}
	shown := fmt.Sprint(filled, sent.Field("url"), sent.Field("changes"), u.waits(args{"url_contains": "/login"}).Field("url"), d.tabs("/login"))
	for _, format := range []string{"snapshot", "text", "source"} {
		shown += d.OK("browser_read", args{"tab_id": u.tab, "format": format}).Text
	}
	if strings.Contains(shown, "s3cret") || !strings.Contains(shown, "Welcome, [resource:act-token]") {
		t.Errorf("the caller saw %s", shown)
	}
}

func TestAFormWhoseFieldsHideItsMembersCanBeUsed(t *testing.T) {
	u := oneWay(t).use(`<div style="height:2000px"></div><form aria-label=Order tabindex=0 style="padding-bottom:300px" onclick="event.target === this && log('form clicked')"
		onsubmit="log('sent'); return false"><label>Name <input></label><input type=checkbox aria-label=Gift><p contenteditable aria-label=Note></p><input></form>
		<form contenteditable aria-label=Editor><p id=line>old</p></form>` + logPage + `<script>
		const blank = document.createElement("form");
		for (const form of document.forms) for (const name in blank) {
			Node.prototype.appendChild.call(form, Object.assign(document.createElement("input"), {type: "hidden", name}));
		}</script>`)
	u.causes("fill_form", args{"submit": true, "fields": []args{{"label": "Gift", "value": "true"}, {"label": "Note", "value": "é"}, {"label": "Name", "value": "Zoë"}}},
		"checked", `value="é"`, `value="Zoë"`, "sent")
	form := args{"role": "form", "label": "Order"}
	for _, action := range []string{"scroll", "hover", "focus"} {
		u.do(action, form)
	}
	u.causes("click", form, "form clicked")
	u.causes("submit", form, "sent")
	u.waits(args{"css": "form", "text": "Name", "state": "enabled"})
	u.refused("fill", args{"label": "Order", "value": "x"}, "invalid_request/wrong_element")
	expectAll(t, "the near misses", fmt.Sprint(u.refused("click", args{"text": "Editer"}, "not_found/no_match").Details.Candidates), "Editor")
	u.causes("fill", args{"css": "#line", "value": "new"}, `value="new"`)
}
