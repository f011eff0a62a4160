//go:build linux

package main

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
)

// shop serves the pages of the browser tasks. As localhost it is a second site.
func shop() *httptest.Server {
	mux := http.NewServeMux()
	page := func(pattern, title string, body func(*http.Request) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprintf(w, `<!doctype html><title>%s</title><link rel=icon href="data:,"><header><nav aria-label=Site><ul>%s</ul></nav></header>
<main><h1>%[1]s</h1>%[3]s</main><footer><p>Open every day. <a href=/terms>Terms</a></p></footer>`,
				title, repeated(6, "<li><a href=/section/%d>Section %[1]d</a>"), body(r))
		})
	}
	fixed := func(body string) func(*http.Request) string { return func(*http.Request) string { return body } }

	page("/guide", "Guide", fixed(repeated(12, `<section><h2>Step %d</h2><p>Unpack the parts, and <em>count</em> them against <a href=/parts/%[1]d>list %[1]d</a>.
Lay the frame on a flat floor, and leave the screws loose until the last panel is in.</p><ul><li>Two panels<li>Eight screws</ul></section>`)+"<p>The guarantee lasts 7 years.</p>"))

	page("GET /join", "Join", fixed(`<form method=post><div><label>Name <input name=name></label></div><div><label>Email <input name=email type=email></label></div>
<div><label>City <input name=city></label></div><div><label>Plan <select name=plan><option>Free<option>Team<option>Company</select></label></div>
<div><label><input type=checkbox name=agree> Agree</label></div><button>Send</button></form>`))
	page("POST /join", "Joined", func(r *http.Request) string {
		return "<p>Welcome " + html.EscapeString(strings.Join([]string{r.FormValue("name"), r.FormValue("email"), r.FormValue("city"), r.FormValue("plan"), r.FormValue("agree")}, ", "))
	})

	page("/search", "Search", fixed(`<form id=form><input type=search aria-label=Product></form><ul id=found></ul><script>
form.onsubmit = async (event) => { event.preventDefault(); found.innerHTML = await (await fetch("/found?q=" + form[0].value)).text(); };</script>`))
	mux.HandleFunc("/found", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, repeated(10, "<li><a href=/product/%d>%s model %[1]d</a> <span>In stock</span>", html.EscapeString(r.FormValue("q"))))
	})
	page("/product/{id}", "Product", func(r *http.Request) string {
		return "<p>Price: " + html.EscapeString(r.PathValue("id")) + "9 euros</p><button>Buy</button>"
	})

	// The button is next to the number, so that one search by either server shows both.
	page("/orders", "Orders", fixed(`<p role=status id=note></p><table onclick="note.textContent = 'Shipped number ' + event.target.closest('tr').rowIndex">
<tr><th>Order<th><th>Item<th>Total`+repeated(5000, "<tr><td>Order %d<td><button>Ship</button><td>Lamp<td>%[1]d.00")+"</table>"))

	page("/checkout", "Checkout", func(r *http.Request) string {
		return `<iframe title=Payment src="http://` + strings.Replace(r.Host, "127.0.0.1", "localhost", 1) + `/till"></iframe>`
	})
	mux.HandleFunc("/till", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><div id=host></div><script>const root = host.attachShadow({mode: "open"});
root.innerHTML = "<input aria-label=Voucher><button>Pay</button><p></p>";
root.children[1].onclick = () => { if (confirm("Pay now?")) root.lastChild.textContent = "Paid with " + root.firstChild.value; };</script>`)
	})
	return httptest.NewServer(mux)
}

// repeated formats a text with each number from 1 to count.
func repeated(count int, format string, more ...any) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, append([]any{i + 1}, more...)...)
	}
	return out.String()
}
