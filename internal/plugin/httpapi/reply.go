package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/platform/outbound"
	"gangway/internal/plugin"
)

const (
	replyJSON  = "json"
	replyText  = "text"
	replyImage = "image"
)

func (a answer) mediaType() string {
	stated, _, _ := mime.ParseMediaType(a.header.Get("Content-Type")) // One that is not valid is unstated.
	return stated
}

// kind is how a reply is read if its tool does not say, and empty for a file.
func (a answer) kind() string {
	switch media := a.mediaType(); {
	case strings.HasSuffix(media, "/json"), strings.HasSuffix(media, "+json"):
		return replyJSON
	case media == "", strings.HasPrefix(media, "text/"), strings.HasSuffix(media, "/xml"), strings.HasSuffix(media, "+xml"),
		strings.HasSuffix(media, "yaml"), strings.HasSuffix(media, "ndjson"):
		return replyText
	case strings.HasPrefix(media, "image/"):
		return replyImage
	}
	return ""
}

// text is the body in UTF-8.
func (a answer) text() []byte {
	_, parameters, _ := mime.ParseMediaType(a.header.Get("Content-Type"))
	set, stated := charset.Named(parameters["charset"], a.body)
	if !stated {
		set = charset.Of(a.body)
	}
	text, _ := set.Displayer().Bytes(a.body[len(set.BOM):]) // It replaces what it cannot decode.
	return text
}

func (a answer) statusLine() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", a.status, http.StatusText(a.status)))
}

func textReply(text string) plugin.Reply { return plugin.Reply{Blocks: []plugin.Block{{Text: text}}} }

func (o operation) present(a answer) (plugin.Reply, error) {
	kind := o.Reply
	if kind == "" {
		kind = a.kind()
	}
	switch {
	case len(a.body) == 0 && o.Reply != replyText:
		return textReply(a.statusLine()), nil
	case kind == replyText:
		return textReply(string(a.text())), nil
	case kind == replyJSON:
		return o.presentJSON(a)
	case kind == replyImage:
		// A host fails the whole turn over an image that its model cannot read.
		switch found := http.DetectContentType(a.body); found {
		case "image/png", "image/jpeg", "image/gif", "image/webp":
			return plugin.Reply{Blocks: []plugin.Block{{Data: a.body, MIMEType: found}}}, nil
		}
		if o.Reply == replyImage {
			return plugin.Reply{}, o.unexpected("a PNG, JPEG, GIF or WebP image")
		}
	}
	return plugin.Reply{Blocks: []plugin.Block{{Data: a.body, MIMEType: a.mediaType(), URI: "plugin:reply"}}}, nil
}

func (o operation) presentJSON(a answer) (plugin.Reply, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, a.text()) != nil {
		return plugin.Reply{}, o.unexpected("JSON")
	}
	value := compact.Bytes()
	if o.List != "" {
		// Items of no size cost no memory, however many there are.
		var items []ignored
		if json.Unmarshal(value, &items) != nil || value[0] != '[' {
			return plugin.Reply{}, o.unexpected("a JSON array")
		}
		name, _ := json.Marshal(o.List) // Every string encodes.
		value = fmt.Appendf(nil, `{"count":%d,%s:%s}`, len(items), name, value)
	}
	reply := textReply(string(value))
	reply.Structured = value
	return reply, nil
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func (o operation) unexpected(wanted string) error {
	return o.afterSending(fault.New(fault.ProtocolError, "unexpected_reply", "The service's reply is not %s.", wanted).
		WithHint("Ask the owner to check the plugin's url and definition."))
}

// refusal is the error for a status that is not a success.
func (s *source) refusal(o operation, a answer) *fault.Error {
	if a.status == http.StatusTooManyRequests {
		limit := s.definition.RateLimit
		return plugin.RateLimitedFor(outbound.AskedWait(a.header, float64(limit.DefaultSeconds), a.text(), limit.Field))
	}
	if a.status < http.StatusBadRequest {
		return o.afterSending(fault.New(fault.ProtocolError, "redirect_refused", "The service answered %s, which was not followed.", a.statusLine()).
			WithHint("Ask the owner to set the plugin's url to where the service is now. Up to %d redirects are followed, within its origin.", maxRedirects))
	}
	code, reason, hint := fault.InvalidRequest, "plugin_refused", "Correct the arguments."
	switch a.status {
	case http.StatusUnauthorized, http.StatusProxyAuthRequired:
		code, reason, hint = fault.AuthenticationFailed, "plugin_credentials", "Ask the owner to check the plugin's headers."
	case http.StatusForbidden:
		code, hint = fault.PermissionDenied, "Ask the owner what the plugin's credentials may do."
	case http.StatusNotFound, http.StatusGone:
		code, hint = fault.NotFound, "Check the id. If it is right, ask the owner to check the plugin's url and definition."
	case http.StatusConflict, http.StatusPreconditionFailed:
		code, hint = fault.Conflict, "Read the current state, then decide again."
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusRequestTimeout:
		code, reason, hint = fault.Unavailable, "plugin_error", "Check what was done, and try later."
	default:
		if a.status >= http.StatusInternalServerError {
			code, reason, hint = fault.ExecutionFailed, "plugin_error", "Check what was done before sending the call again."
		}
	}
	failure := fault.New(code, reason, "The service answered %s.%s", a.statusLine(), a.words()).WithHint("%s", hint)
	if reason == "plugin_error" {
		return o.afterSending(failure)
	}
	return failure
}

// words is what a refusal says for itself. It is whole, because the caller masks before it cuts.
func (a answer) words() string {
	if kind := a.kind(); len(a.body) == 0 || kind != replyJSON && kind != replyText || a.mediaType() == "text/html" {
		return ""
	}
	return " It said: " + string(bytes.TrimSpace(a.text()))
}
