//go:build hosts

package oauth_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

func TestBadTokensRunNothing(t *testing.T) {
	s := newSite(t, "")
	a := s.register(nil)
	tokens, foreign := a.signIn(), newSite(t, "").register(nil).signIn()
	access := tokens.field("access_token")
	for _, token := range []string{
		"", "wrong", "gwa_", "gwa_..*>", "gws_wrong", "gwa_" + strings.Repeat("é", 3000), access[:len(access)-1],
		tokens.field("refresh_token"), a.code(), foreign.field("access_token"),
	} {
		s.rejects(token)
	}
	s.write("Authorization", "Basic "+access).expect(401)
	s.write("Authorization", "Bearer "+access, "Authorization", "Bearer other").expect(401)
	s.send(http.MethodPost, "/mcp?access_token="+access, "{}").expect(401)
	s.write("Authorization", "bearer  "+access).expect(200)

	// The same accounts under another address are another resource.
	moved := start(s.Machine, "--public-url", "https://moved.example")
	moved.rejects(access)
	a.at(moved).refresh(tokens).refused(400, "invalid_grant")
	moved.write("Authorization", "Bearer "+strings.TrimSpace(s.run("token", "create", "--account", account))).expect(200)
}

func TestBadRegistrations(t *testing.T) {
	s := newSite(t, "")
	for _, redirect := range []string{
		"", "/cb", "https:cb", "http://app.example/cb", "javascript:alert(1)", "data:text/html,x", "cursor://editor/cb", callback + "#x",
		"https://user@app.example/", "https://*.example/", "https://a.example;script-src/", "https://äpp.example/", `https://a.example/\x`,
		"https://app.example/a b", callback + strings.Repeat("x", 1024),
	} {
		s.tryRegister(fields{"redirect_uris": []string{callback, redirect}}).refused(400, "invalid_redirect_uri")
	}
	s.tryRegister(fields{"redirect_uris": nil}).refused(400, "invalid_redirect_uri")
	s.tryRegister(fields{"redirect_uris": strings.Fields(strings.Repeat(callback+" ", 200))}).refused(400, "invalid_redirect_uri")
	for _, change := range []fields{
		{"token_endpoint_auth_method": "private_key_jwt"}, {"grant_types": []string{"client_credentials"}},
		{"response_types": []string{"token"}}, {"client_name": 5},
	} {
		s.tryRegister(change).refused(400, "invalid_client_metadata")
	}
	s.send(http.MethodPost, "/oauth/register", "{").refused(400, "invalid_client_metadata")
}

func TestBadAuthorizationRequests(t *testing.T) {
	s := newSite(t, "")
	stranger, allowed := s.register(nil), s.register(nil)
	allowed.signIn()
	for _, bad := range [][3]string{
		{"code_challenge", "", "invalid_request"}, {"code_challenge", "short", "invalid_request"},
		{"code_challenge_method", "plain", "invalid_request"}, {"code_challenge_method", "", "invalid_request"},
		{"response_type", "token", "unsupported_response_type"}, {"response_type", "", "invalid_request"},
		{"resource", "https://other.example/mcp", "invalid_target"}, {"resource", s.public + "0/mcp", "invalid_target"},
	} {
		if outcome := s.post(allowed.authorizeURL(bad[:2]...), login(account, password)).outcome(); outcome.Get("error") != bad[2] || outcome.Has("code") {
			t.Errorf("%q gave %v", bad, outcome)
		}
		s.get(stranger.authorizeURL(bad[:2]...)).stays(400, "error="+bad[2])
	}
	s.get(allowed.authorizeURL("client_id", "client_unknown")).stays(400, "not registered")
	s.get(allowed.authorizeURL("client_id", "")).stays(400, "not registered")
	s.get(allowed.authorizeURL()+"&redirect_uri=https://other.example/").stays(400, "given twice")
	if outcome := s.post(allowed.authorizeURL(), with(login(account, password), []string{"deny", "1"})).outcome(); outcome.Get("error") != "access_denied" || outcome.Has("code") {
		t.Errorf("Deny gave %v", outcome)
	}
	for _, origin := range []string{"https://other.example", "https://chatgpt.com", "null"} {
		s.post(allowed.authorizeURL(), login(account, password), "Origin", origin).stays(403, "")
	}
	s.post(allowed.authorizeURL(), login(account, password), "Origin", s.public).outcome()
	s.get(allowed.authorizeURL("account", account, "password", password)).stays(200, "<form")
}

func TestBadTokenRequests(t *testing.T) {
	s := newSite(t, "")
	a := s.register(nil)
	code := a.code()
	a.redeem(code, "grant_type", "password").refused(400, "unsupported_grant_type")
	a.redeem(code, "grant_type", "").refused(400, "invalid_request")
	a.redeem("").refused(400, "invalid_request")
	a.redeem(code, "client_id", "client_unknown").refused(401, "invalid_client")
	twice := a.codeForm(code)
	twice.Add("code", code)
	s.post("/oauth/token", twice).refused(400, "invalid_request")
	s.post("/oauth/token?"+a.codeForm(code).Encode(), nil).refused(400, "invalid_request")
	s.send(http.MethodPost, "/oauth/token", "{}", "Content-Type", "application/json").refused(400, "invalid_request")
	s.get("/oauth/token").expect(405)
	for _, target := range []string{"/oauth/token", "/oauth/register", "/oauth/revoke", a.authorizeURL()} {
		s.post(target, url.Values{"x": {strings.Repeat("x", 17<<10)}}).expect(413)
	}
	a.redeem(code).expect(200)
}

func TestSlowClientGets408(t *testing.T) {
	t.Parallel()
	s := newSite(t, "[serve]\nslow_client_seconds = 2")
	host := strings.TrimPrefix(s.address, "http://")
	connection, err := net.Dial("tcp", host)
	harness.Check(t, err)
	defer connection.Close()
	harness.Check(t, connection.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprintf(connection, "POST /oauth/register HTTP/1.1\r\nHost: %s\r\nContent-Length: 100\r\n\r\n{", host)
	s.accepts(s.register(nil).signIn())
	reply, err := http.ReadResponse(bufio.NewReader(connection), nil)
	harness.Check(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusRequestTimeout {
		t.Fatal(reply.Status)
	}
}
