package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"gangway/internal/fault"
)

// maxTargetBytes is about what servers take in a request line or a header.
const maxTargetBytes = 8 << 10

func (s *source) newRequest(ctx context.Context, o operation, v values) (*http.Request, error) {
	target, err := s.target(o, v)
	if err != nil {
		return nil, err
	}
	body, contentType, err := o.body(v)
	if err != nil {
		return nil, err
	}
	method, _ := o.route()
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "gangway")
	if o.Reply == replyJSON {
		request.Header.Set("Accept", "application/json")
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	for name, texts := range v.fields(o.Headers) {
		if !httpguts.ValidHeaderFieldValue(texts[0]) || len(texts[0]) > maxTargetBytes {
			return nil, fault.New(fault.InvalidRequest, "invalid_header_value", "%s must be one line of up to %d KiB.", strings.Join(placeholdersIn(o.Headers[name]), " and "), maxTargetBytes>>10).
				WithHint("Send shorter text without control characters: it goes into a header.")
		}
		request.Header.Set(name, texts[0])
	}
	// No argument replaces a credential.
	maps.Copy(request.Header, s.header)
	return request, nil
}

func (o operation) body(v values) (body []byte, contentType string, err error) {
	if o.Form != nil {
		return []byte(v.fields(o.Form).Encode()), "application/x-www-form-urlencoded", nil
	}
	if filled, given := mapStrings(o.Body, v.fill); given {
		body, err = json.Marshal(filled)
		return body, "application/json", err
	}
	return nil, "", nil
}

// target is the address of a call. Its origin and its route are the owner's and the definition's alone.
func (s *source) target(o operation, v values) (string, error) {
	_, template := o.route()
	names := placeholdersIn(template)
	for _, name := range names {
		if text := fmt.Sprint(v[name]); len(text) > maxTargetBytes || !staysInSegment(text) {
			return "", fault.New(fault.InvalidRequest, "invalid_path_value", "%s cannot be part of an address.", name).
				WithHint(`Send one name or id: not empty or only dots, and with no /, \ or control character, even percent-encoded.`)
		}
	}
	path := expand(template, func(name string) string { return escape(fmt.Sprint(v[name])) })
	if s.belongsToAnother(o, path) {
		return "", fault.New(fault.InvalidRequest, "invalid_path_value", "With that %s, the address is another tool's.", strings.Join(names, " and ")).
			WithHint("Send the name or id of an item.")
	}
	query := s.base.Query()
	for key, texts := range v.fields(o.Query) {
		if !query.Has(key) {
			query[key] = texts
		}
	}
	target := s.base.Scheme + "://" + s.base.Host + strings.TrimSuffix(s.base.EscapedPath(), "/") + path
	if len(query) > 0 {
		target += "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	if len(target) > maxTargetBytes {
		return "", fault.New(fault.LimitExceeded, "address_too_long", "The arguments make an address of over %d KiB.", maxTargetBytes>>10).WithHint("Send shorter ones.")
	}
	return target, nil
}

// escape leaves no reserved character. PathEscape keeps ':' and others that some routers read.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// staysInSegment does not rely on escaping: many servers decode a path before
// they route it, and behind a proxy it may be decoded again.
func staysInSegment(text string) bool {
	text = strings.ReplaceAll(strings.ToLower(text), "%25", "%")
	text = strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", `\`, "%3b", ";", "%00", "\x00").Replace(text)
	// Servlet containers drop what follows a semicolon.
	name, _, _ := strings.Cut(text, ";")
	return strings.Trim(name, ". ") != "" && !strings.ContainsAny(text, `/\`) && !strings.ContainsFunc(text, unicode.IsControl)
}

// belongsToAnother reports whether a value spells a word that another tool has
// in its path, as "export" does in /items/{id} beside /items/export.
func (s *source) belongsToAnother(o operation, path string) bool {
	method, template := o.route()
	own, filled := strings.Split(template, "/"), strings.Split(path, "/")
	for _, other := range s.definition.Tools {
		otherMethod, otherTemplate := other.route()
		segments := strings.Split(otherTemplate, "/")
		fits, spelled := otherMethod == method && len(segments) == len(own), false
		for i := 0; fits && i < len(own); i++ {
			if !strings.Contains(segments[i], "{") {
				fits, spelled = sameSegment(segments[i], filled[i]), spelled || strings.Contains(own[i], "{")
			}
		}
		if fits && spelled {
			return true
		}
	}
	return false
}

func sameSegment(a, b string) bool {
	a, _ = url.PathUnescape(a) // Both are checked or escaped here.
	b, _ = url.PathUnescape(b)
	return strings.EqualFold(a, b)
}
