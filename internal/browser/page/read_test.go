//go:build hosts

package page_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"strings"

	"gangway/e2e/harness"
	"gangway/internal/browser/page"
)

func textAndSource(l *lab) {
	l.open(`<h1>Title</h1><p>One
	 <b>two</b><br>three</p><pre>  a

  b</pre><p hidden>no</p><table><tr><td>x <td>y</table><ul aria-label=List><li>Zoë</ul><!--` + strings.Repeat("é", 5000) + `needle` + strings.Repeat("é", 5000) + `-->`)
	l.equal(l.as("text"), "Title\nOne two\nthree\n  a\n\n  b\nx\ty\nZoë")
	l.equal(l.read(page.Query{Format: "text", Filter: "ZOË"}).Text, "Zoë")
	l.equal(l.read(page.Query{Format: "source", Ref: l.ref("List")}).Text, `<ul aria-label="List"><li>Zoë</li></ul>`)
	l.has(l.as("source"), "<!DOCTYPE html>\n<html><head></head><body><h1>Title</h1>", "</body></html>")
	around := strings.Repeat("é", 100)
	l.equal(l.read(page.Query{Format: "source", Filter: "needle"}).Text, "…"+around+"needle"+around+"…")
}

func passwordsStayInThePage(l *lab) {
	const typed = `hunter"2 & <ü>`
	l.open(`<label><input type=checkbox> Use <input type=password id=first aria-label=Password></label><input type=password value=abc id=short>
<input autocomplete=new-password value=xyz><input type=password hidden value=unseen><p id=echo></p><input type=hidden id=copy><iframe src="OTHER/1"></iframe>
<template><input type=password value=templated></template>`, `<div><template shadowrootmode=closed><input type=password value=framed aria-label=Far></template></div>`)
	l.awaitSnapshot("Far")
	l.run(`{ const v = ` + "`" + typed + "`" + `; first.value = v; first.setAttribute("value", v); copy.value = v; echo.textContent = v; document.title = v;
		console.error(v, JSON.stringify({v})); history.pushState(0, "", "?" + new URLSearchParams({v})); first.type = short.type = "text"; }`)
	for _, format := range []string{"console", "snapshot", "text", "source"} {
		reading := l.read(page.Query{Format: format})
		l.lacks(reading.Text+reading.Title+reading.URL, "hunter", "abc", "xyz", "unseen", "framed", "templated")
		l.equal(l.read(page.Query{Format: format, Filter: "hunter"}).Text, "")
	}
	l.has(l.as("snapshot"), `checkbox "Use"`, `textbox "Password" value="••••"`, `textbox "Far" value="••••" password`)

	l.open(`<input type=password id=field style="margin:40px">`)
	l.as("snapshot")
	shows := func(value string) []byte {
		l.run(`field.type = "text"; field.value = "` + value + `"`)
		return l.shoot(page.Shot{}).Data
	}
	if !bytes.Equal(shows("one"), shows("another")) {
		l.Error("a screenshot shows a revealed password")
	}
	l.run(`if (document.getAnimations().length) throw Error("the field stays covered")`)
}

func secretsAreMasked(l *lab) {
	const secret = `tok&en  "(1)"`
	l.open(`<input aria-label=Key id=key><p id=echo></p><a id=link>Link</a>`)
	l.tab.Conceal("api", secret)
	l.run(`{ const v = '` + secret + `'; key.value = v; echo.textContent = "x".repeat(1996) + v; link.href = "/?" + encodeURIComponent(v); link.title = document.title = v; console.warn({v}); }`)
	for _, format := range []string{"snapshot", "text", "source", "console"} {
		reading := l.read(page.Query{Format: format})
		l.lacks(reading.Text+reading.Title, "tok")
		l.has(reading.Text, "[resource:api]")
	}
}

func consoleIsKept(l *lab) {
	l.open(`<script>console.log("no"); console.warn("%c%s has %d%", "color:red", "Zoë", 3, {a: 1});
for (let i = 0; i < 3; i++) console.error("again");
null.x</script><img src=/missing><iframe src="OTHER/1"></iframe>`, `<script>Promise.reject("framed")</script>`, "Quiet")
	harness.Eventually(l, "six errors", func() bool { return l.read(page.Query{}).Errors == 6 })
	text := l.as("console")
	l.has(text, "warning: Zoë has 3% {a: 1} at "+l.origin+"/0:1\n", "/0:2 (3 times)", "error: Uncaught TypeError: Cannot read", "404", "/missing", "Uncaught (in promise) framed")
	l.lacks(text, ": no")
	l.visit("/2")
	if reading := l.read(page.Query{Format: "console"}); reading.Errors != 0 || !strings.HasPrefix(reading.Text, "(earlier page) ") {
		l.Errorf("on the next page: %+v", reading)
	}
	l.run(`for (let i = 0; i < 500; i++) console.error("flood " + i)`)
	if text = l.as("console"); strings.Count(text, "\n") != 200 || !strings.Contains(text, "flood 499") {
		l.Errorf("after a flood: %d lines", strings.Count(text, "\n"))
	}
}

func (l *lab) shoot(shot page.Shot) page.Picture {
	l.Helper()
	if shot.Limit == 0 {
		shot.Limit = 5 << 20
	}
	picture, err := l.tab.Screenshot(l.Context(), shot)
	harness.Check(l, err)
	return picture
}

func screenshots(l *lab) {
	l.open(`<body style="margin:0"><div style="height:8000px;background:#f00"></div><div style="height:900px;background:#00f"></div>`,
		`<canvas id=c width=600 height=400></canvas><script>const data = new ImageData(600, 400);
data.data.forEach((_, i) => data.data[i] = Math.random() * 256); c.getContext("2d").putImageData(data, 0, 0)</script>`)
	isBlue := func(picture page.Picture, format string) bool {
		l.Helper()
		decoded, found, err := image.Decode(bytes.NewReader(picture.Data))
		harness.Check(l, err)
		l.equal(found+" "+picture.MIMEType, format+" image/"+format)
		red, _, blue, _ := decoded.At(20, picture.Height-20).RGBA()
		return blue > red
	}
	if top := l.shoot(page.Shot{FullPage: true}); top.Height != 8000 || top.NextY != 8000 || isBlue(top, "png") {
		l.Errorf("the top is %d long, and goes on at %d", top.Height, top.NextY)
	}
	if rest := l.shoot(page.Shot{FullPage: true, OffsetY: 8000}); rest.Height != 900 || rest.NextY != 0 || !isBlue(rest, "png") {
		l.Errorf("the rest is %d long, and goes on at %d", rest.Height, rest.NextY)
	}
	l.run("scrollTo(0, 9000)")
	if view := l.shoot(page.Shot{Format: "jpeg"}); view.Height > 600 || !isBlue(view, "jpeg") {
		l.Errorf("the view is %d long, or not where the page is scrolled to", view.Height)
	}
	_, err := l.tab.Screenshot(l.Context(), page.Shot{FullPage: true, OffsetY: 9000, Limit: 1 << 20})
	l.fails(err, "offset_past_end")

	l.visit("/1")
	if noise := l.shoot(page.Shot{Limit: 100_000}); len(noise.Data) > 100_000 || !noise.Scaled || noise.Width < 100 {
		l.Errorf("noise took %d bytes, %d wide", len(noise.Data), noise.Width)
	}
}

func otherKindsOfDocument(l *lab) {
	documents := []string{
		"text/plain; charset=utf-8\x00\ufeffZoë\r\nnext",
		"text/html; charset=windows-1252\x00<p>Zo\xeb",
		"application/json; charset=utf-8\x00" + `{"name": "Zoë"}`,
		"application/xml\x00<name>Zoë</name>",
		"application/xhtml+xml\x00" + `<html xmlns="http://www.w3.org/1999/xhtml"><body><p>Zoë</p></body></html>`,
		"image/svg+xml\x00" + `<svg xmlns="http://www.w3.org/2000/svg"><text y="20">Zoë</text></svg>`,
		`<frameset><frame src=/0></frameset>`,
		`<object data=/1></object>`,
		`<form><input name=getAttribute><input name=children><input name=matches><input name=id><input name=labels><input name=hidden>Zoë</form><img name=title><img name=body>`,
		`<body><script>let at = document.body; for (let i = 0; i < 400; i++) at = at.appendChild(document.createElement("div"));
			at.attachShadow({mode: "closed"}).append("Zo\u00eb")</script>`,
	}
	l.open(documents...)
	for i := range documents {
		l.visit(fmt.Sprint("/", i))
		for _, format := range []string{"snapshot", "text", "source"} {
			if reading, err := l.tab.Read(l.Context(), page.Query{Format: format, Limit: 64 << 10}); !strings.Contains(reading.Text, "Zoë") {
				l.Errorf("%.40q as %s: %.200q, %v", documents[i], format, reading.Text, errors.Unwrap(err))
			}
		}
	}
}

// A field's name hides the member of its form that has that name, and an image's one of the document.
func namesHideNoMember(l *lab) {
	l.open(`<title>Plain</title><form>Bare <input placeholder=A></form>After<form id=named aria-label=Named tabindex=0 style="height:9px; overflow:auto">
<header>Top</header><summary>Stray</summary><label>B <input></label><p contenteditable>Draft</p></form><form contenteditable>Edited</form>
<button aria-labelledby=named></button><a href=/0><form>Inner</form></a><div role=row><p role=cell>1</p><form role=cell style="display:table-cell">2</form></div>
<div><template shadowrootmode=closed><slot></slot></template><form style="display:contents; cursor:pointer">Slotted</form></div>`)
	all := func() string {
		reading, ref := l.read(page.Query{}), l.ref(`form "Named"`)
		return reading.Title + reading.Text + l.as("text") + l.read(page.Query{Ref: ref}).Text + l.read(page.Query{Format: "source", Ref: ref, Filter: "<form"}).Text[:60]
	}
	plain := all()
	l.run(`{ const forms = [...document.forms], { body } = document, make = document.createElement.bind(document), blank = make("form"), names = [];
		for (const form of forms) for (const name in blank) Node.prototype.appendChild.call(form, Object.assign(make("input"), { type: "hidden", name }));
		for (const name in document) names.push(name);
		body.append(...names.map((name) => Object.assign(make("img"), { name, hidden: true }))); }`)
	l.equal(all(), plain)
}
