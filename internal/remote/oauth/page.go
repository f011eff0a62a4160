package oauth

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// page is the sign-in form, or without one, the reason why there is none.
type page struct {
	Server  string
	Style   template.CSS
	Problem string
	Form    *form
	// Back carries the problem to an app that nobody has trusted yet.
	Back *url.URL
}

type form struct {
	Client string
	// Publisher is the host of the client's metadata document.
	Publisher   string
	Destination string
	Redirect    *url.URL
	Local       bool
	Action      string
	Account     string
}

func newForm(r *http.Request, request *authorization) *form {
	redirect := request.redirect
	f := &form{
		Client: request.client.Name, Destination: redirect.Host, Redirect: redirect,
		Action: authorizePath + "?" + r.URL.Query().Encode(), Account: r.PostForm.Get("account"),
	}
	if isLocal(redirect) {
		f.Destination, f.Local = "A program on this computer", true
	}
	if document, err := url.Parse(request.client.ID); err == nil {
		f.Publisher = document.Host
	}
	return f
}

func parsePage() *template.Template { return template.Must(template.New("page").Parse(pageHTML)) }

func (s *Server) show(w http.ResponseWriter, status int, p page) {
	_, p.Server, _ = strings.Cut(s.issuer, "://")
	// A browser hashes the style as it parses it, without carriage returns.
	p.Style = template.CSS(strings.ReplaceAll(pageCSS, "\r", ""))
	styleHash := sha256.Sum256([]byte(p.Style))
	targets := "'none'"
	if p.Form != nil {
		targets = "'self' " + formTargets(p.Form.Redirect)
	}
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(styleHash[:])+
		"'; form-action "+targets+"; base-uri 'none'; frame-ancestors 'none'")
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	// Under no-referrer a browser would post the form with "Origin: null".
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	if err := s.page().Execute(w, p); err != nil {
		s.log.Debug("the sign-in page was not delivered", "error", err)
	}
}
