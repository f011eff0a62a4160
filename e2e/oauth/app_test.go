//go:build hosts

package oauth_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"gangway/e2e/harness"
)

const callback = "https://app.example/callback"

type fields = map[string]any

// response is an HTTP reply, read whole.
type response struct {
	*http.Response
	site *site
	text string
	json fields
}

func (s *site) send(method, target, body string, headers ...string) response {
	s.T.Helper()
	request, err := http.NewRequest(method, s.address+strings.TrimPrefix(target, s.public), strings.NewReader(body))
	harness.Check(s.T, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	reply, err := http.DefaultTransport.RoundTrip(request)
	harness.Check(s.T, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	harness.Check(s.T, err)
	r := response{Response: reply, site: s, text: string(text)}
	_ = json.Unmarshal(text, &r.json) // A page has no fields.
	return r
}

func (s *site) get(target string) response { return s.send(http.MethodGet, target, "") }

func (s *site) post(target string, form url.Values, headers ...string) response {
	return s.send(http.MethodPost, target, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (r response) field(name string) string {
	value, _ := r.json[name].(string)
	return value
}

func (r response) expect(status int) response {
	r.site.T.Helper()
	if r.StatusCode != status {
		r.site.T.Fatalf("%s gave %d, want %d: %.400s", r.Request.URL.Path, r.StatusCode, status, r.text[max(0, strings.Index(r.text, `<p role=`)):])
	}
	return r
}

func (r response) refused(status int, code string) {
	r.site.T.Helper()
	if r.expect(status).field("error") != code || r.field("error_description") == "" {
		r.site.T.Fatalf("want %s, got %s", code, r.text)
	}
}

// stays checks for a page that sends the browser nowhere.
func (r response) stays(status int, says string) {
	r.site.T.Helper()
	if r.expect(status).Header.Get("Location") != "" || !strings.Contains(r.text, says) {
		r.site.T.Fatalf("want a page with %q, got Location %q and %s", says, r.Header.Get("Location"), r.text)
	}
}

// outcome is the query of a redirect back to the app.
func (r response) outcome() url.Values {
	r.site.T.Helper()
	location, err := r.expect(http.StatusSeeOther).Location()
	harness.Check(r.site.T, err)
	if query := location.Query(); query.Get("iss") != r.site.public || query.Get("state") != state {
		r.site.T.Fatalf("iss or state is wrong in %s", location)
	}
	return location.Query()
}

// write calls write_file with the given headers, and checks that the file
// appears exactly if the reply is a success.
func (s *site) write(headers ...string) response {
	s.T.Helper()
	name := rand.Text()
	r := s.send(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write_file","arguments":{"path":"`+name+`","content":"x"},
		"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`,
		append(headers, "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
			"MCP-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "write_file")...)
	if s.Exists(name) != (r.StatusCode == http.StatusOK) {
		s.T.Fatalf("status %d, but written: %v: %s", r.StatusCode, s.Exists(name), r.text)
	}
	return r
}

func (s *site) accepts(tokens response) {
	s.T.Helper()
	s.write("Authorization", "Bearer "+tokens.field("access_token")).expect(http.StatusOK)
}

func (s *site) rejects(token string) {
	s.T.Helper()
	r := s.write("Authorization", "Bearer "+token).expect(http.StatusUnauthorized)
	if challenge := r.Header.Get("WWW-Authenticate"); !strings.Contains(challenge, `error="invalid_token"`) || !strings.Contains(challenge, "resource_metadata=") {
		s.T.Fatalf("the challenge is %q", challenge)
	}
}

// app is an OAuth client, with the person who signs in to it.
type app struct {
	*site
	id, secret, redirect string
}

const (
	verifier = "a-verifier.of~forty_three_characters_or_more"
	state    = "a b&c=\"é\"\n"
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// tryRegister sends a public client's metadata, with changes.
func (s *site) tryRegister(changes fields) response {
	metadata := fields{"client_name": "Test app", "redirect_uris": []string{callback}, "token_endpoint_auth_method": "none"}
	maps.Copy(metadata, changes)
	body, err := json.Marshal(metadata)
	harness.Check(s.T, err)
	return s.send(http.MethodPost, "/oauth/register", string(body), "Content-Type", "application/json")
}

func (s *site) register(changes fields) app {
	s.T.Helper()
	r := s.tryRegister(changes).expect(http.StatusCreated)
	return app{s, r.field("client_id"), r.field("client_secret"), r.json["redirect_uris"].([]any)[0].(string)}
}

// at is the same app, talking to another process.
func (a app) at(s *site) app {
	a.site = s
	return a
}

// with sets names and values. An empty value removes its name.
func with(values url.Values, changes []string) url.Values {
	for i := 0; i < len(changes); i += 2 {
		if values.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			values.Del(changes[i])
		}
	}
	return values
}

func (a app) authorizeURL(changes ...string) string {
	return a.public + "/oauth/authorize?" + with(url.Values{
		"response_type": {"code"}, "client_id": {a.id}, "redirect_uri": {a.redirect}, "state": {state},
		"code_challenge": {digest(verifier)}, "code_challenge_method": {"S256"}, "resource": {a.public + "/mcp"},
	}, changes).Encode()
}

func login(name, password string) url.Values {
	return url.Values{"account": {name}, "password": {password}}
}

func (a app) code(changes ...string) string {
	a.T.Helper()
	return a.post(a.authorizeURL(changes...), login(account, password)).outcome().Get("code")
}

func (a app) codeForm(code string, changes ...string) url.Values {
	return with(url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "client_id": {a.id}, "redirect_uri": {a.redirect},
		"code_verifier": {verifier}, "resource": {a.public + "/mcp"},
	}, append([]string{"client_secret", a.secret}, changes...))
}

func (a app) redeem(code string, changes ...string) response {
	return a.post("/oauth/token", a.codeForm(code, changes...))
}

func (a app) signIn(changes ...string) response {
	a.T.Helper()
	return a.redeem(a.code(changes...)).expect(http.StatusOK)
}

func (a app) refresh(tokens response, headers ...string) response {
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.field("refresh_token")}, "client_id": {a.id}}
	return a.post("/oauth/token", with(form, []string{"client_secret", a.secret}), headers...)
}
