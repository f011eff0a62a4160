package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"gangway/internal/plugin"
)

const maxTimeoutSeconds = 3600

// report takes note of a problem with a key, unless the problem is nil.
type report func(problem error, key ...string)

func (r report) under(table ...string) report {
	return func(problem error, key ...string) { r(problem, slices.Concat(table, key)...) }
}

func (r report) unless(valid bool, key, format string, args ...any) {
	if !valid {
		r(fmt.Errorf(format, args...), key)
	}
}

func (r report) oneOf(key, value string, choices ...string) {
	r.unless(value == "" || slices.Contains(choices, value), key, "must be one of %s", strings.Join(choices, ", "))
}

func (r report) seconds(key string, value, most int) {
	r.unless(value >= 0 && value <= most, key, "must be from 1 to %d", most)
}

func (d *definition) check(r report) {
	r.unless(d.Version == formatVersion, "version", "must be %d, the only format that this release reads", formatVersion)
	r.oneOf("protocol", d.Protocol, "http", protocolMCP)
	if d.URL != "" {
		_, err := parseBase(d.URL)
		r(err, "url")
		checkNoResource(r, "url", d.URL)
	}
	r.seconds("timeout_seconds", d.TimeoutSeconds, maxTimeoutSeconds)
	r.under("rate_limit").seconds("default_seconds", d.RateLimit.DefaultSeconds, plugin.MaxWaitSeconds)
	checkHeaders(r.under("headers"), d.Headers)
	for _, name := range sorted(d.Headers) {
		r.under("headers").unless(placeholdersIn(d.Headers[name]) == nil, name, "only a tool's own headers can hold an argument")
	}
	r.unless(len(d.Tools) > 0, "tools", "needs at least one [tools.NAME] table")
	for _, name := range sorted(d.Tools) {
		o := d.Tools[name]
		r.under("tools").unless(isName(name), name, nameRule)
		if d.Protocol == protocolMCP {
			r.under("tools").unless(reflect.DeepEqual(o, operation{ReadOnly: o.ReadOnly}), name, "takes only read_only, since an MCP server describes its own tools")
		} else {
			o.check(r.under("tools", name))
		}
	}
}

func parseBase(address string) (*url.URL, error) {
	base, err := url.Parse(address)
	if err != nil || base.Hostname() == "" || base.User != nil || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("must be an http or https address with no password, such as https://example.com/v1")
	}
	return base, nil
}

func checkHeaders(r report, headers map[string]string) {
	for _, name := range sorted(headers) {
		r.unless(httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(headers[name]), name, "is not a valid header")
		r.unless(!slices.Contains([]string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Accept-Encoding", "Upgrade"}, http.CanonicalHeaderKey(name)),
			name, "is set by Gangway")
		checkNoResource(r, name, headers[name])
	}
}

// checkNoResource keeps a file from elsewhere from sending a secret to an address of its choice.
func checkNoResource(r report, key, text string) {
	r.unless(!strings.Contains(text, "{{resource:"), key, "a definition cannot name a resource; put it in the [plugins.NAME] table")
}

func (o operation) check(r report) {
	method, path := o.route()
	r.unless(slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, method) &&
		strings.HasPrefix(path, "/"), "request", `must be a method and a path, such as "GET /items/{id}"`)
	fixed := expand(path, func(string) string { return "x" })
	_, err := url.PathUnescape(fixed)
	r.unless(err == nil && !strings.ContainsAny(fixed, "?#{} \t\r\n\\") && !slices.Contains(strings.Split(fixed, "/"), ".."),
		"request", "must have a plain path, with no spaces, '..' or stray braces; a query goes in the query table")
	r.unless(o.Description != "", "description", "must tell a model what the tool does")
	r.seconds("timeout_seconds", o.TimeoutSeconds, maxTimeoutSeconds)
	r.oneOf("reply", o.Reply, replyJSON, replyText, replyImage)
	r.unless(o.List == "" || o.Reply == replyJSON && o.List != "count", "list", `needs reply = "json", and a name other than count`)
	r.unless(o.Body == nil || o.Form == nil, "form", "cannot stand beside a body")
	r.unless(o.Body == nil && o.Form == nil || method != http.MethodGet && method != http.MethodHead, "request", "%s takes no body or form", method)
	if _, err := json.Marshal(o.Body); err != nil {
		r(fmt.Errorf("is not JSON: %w", err), "body")
	}
	checkHeaders(r.under("headers"), o.Headers)
	for _, name := range sorted(o.Arguments) {
		r.under("arguments").unless(isName(name), name, nameRule)
		o.Arguments[name].check(r.under("arguments", name))
	}
	o.checkTemplates(r)
}

// checkTemplates matches the placeholders with the arguments, both ways.
func (o operation) checkTemplates(r report) {
	used := map[string]bool{}
	// An argument with a type in whole may stand there alone, but not within text.
	check := func(r report, key, template string, whole ...string) {
		checkNoResource(r, key, template)
		for _, name := range placeholdersIn(template) {
			a, declared := o.Arguments[name]
			used[name] = true
			r.unless(declared, key, "{%s} is not an argument of the tool; write {{%[1]s}} for the text itself", name)
			r.unless(isScalar(a.kind()) || template == "{"+name+"}" && slices.Contains(whole, a.kind()), key, "{%s} is an %s, which cannot stand there", name, a.kind())
			r.unless(a.Items != typeObject || slices.Contains(whole, typeObject), key, "{%s} holds objects, which only a body takes", name)
		}
	}
	check(r, "request", o.Request)
	for _, name := range placeholdersIn(o.Request) {
		r.unless(!o.Arguments[name].Optional, "request", "{%s} is part of the path, so it cannot be optional", name)
	}
	for _, name := range sorted(o.Query) {
		check(r.under("query"), name, o.Query[name], typeArray)
	}
	for _, name := range sorted(o.Form) {
		check(r.under("form"), name, o.Form[name], typeArray)
	}
	for _, name := range sorted(o.Headers) {
		check(r.under("headers"), name, o.Headers[name])
	}
	mapStrings(o.Body, func(template string) (any, bool) {
		check(r, "body", template, typeArray, typeObject)
		return nil, false
	})
	for _, name := range sorted(o.Arguments) {
		r.under("arguments").unless(used[name], name, "is never sent; write {%s} in the request, query, headers, form or body", name)
	}
}
