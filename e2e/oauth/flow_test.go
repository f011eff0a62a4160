//go:build hosts

package oauth_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestDiscoveryStartsFromTheChallenge(t *testing.T) {
	s := newSite(t, "", "--public-url", "https://tunnel.example")
	challenge := s.write().expect(401).Header.Get("WWW-Authenticate")
	if want := `Bearer resource_metadata="https://tunnel.example/.well-known/oauth-protected-resource/mcp", scope="mcp"`; challenge != want {
		t.Fatalf("the challenge is %s", challenge)
	}
	if challenge := s.get("/sse").expect(401).Header.Get("WWW-Authenticate"); !strings.Contains(challenge, `resource/sse"`) {
		t.Fatalf("the challenge is %s", challenge)
	}
	for _, path := range []string{"/mcp", "/sse", ""} {
		resource := s.get("/.well-known/oauth-protected-resource" + path).expect(200)
		if resource.field("resource") != s.public+path || fmt.Sprint(resource.json["authorization_servers"]) != "[https://tunnel.example]" {
			t.Errorf("%q: %s", path, resource.text)
		}
	}
	server := s.send(http.MethodGet, "/.well-known/oauth-authorization-server", "", "X-Forwarded-Host", "other.example").expect(200)
	for name, want := range map[string]string{
		"issuer": s.public, "authorization_endpoint": s.public + "/oauth/authorize", "token_endpoint": s.public + "/oauth/token",
		"registration_endpoint": s.public + "/oauth/register", "revocation_endpoint": s.public + "/oauth/revoke",
		"code_challenge_methods_supported": "[S256]", "scopes_supported": "[mcp offline_access]",
		"authorization_response_iss_parameter_supported": "true", "client_id_metadata_document_supported": "true",
	} {
		if got := fmt.Sprint(server.json[name]); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	s.accepts(s.register(nil).signIn())
}

func TestSignInStoresNoSecret(t *testing.T) {
	s := newSite(t, "")
	a := s.register(fields{"token_endpoint_auth_method": "client_secret_post"})
	code := a.code("scope", "mcp something-else")
	tokens := a.redeem(code).expect(200)
	if tokens.field("token_type") != "Bearer" || tokens.json["expires_in"] != 900.0 || tokens.field("scope") != "mcp offline_access" ||
		tokens.Header.Get("Cache-Control") != "no-store" {
		t.Fatalf("%s %v", tokens.text, tokens.Header)
	}
	s.accepts(tokens)
	files, err := filepath.Glob(filepath.Join(s.State, "ledger.sqlite*"))
	harness.Check(t, err)
	var stored strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(file)
		harness.Check(t, err)
		stored.Write(content)
	}
	if !strings.Contains(stored.String(), "Test app") {
		t.Fatalf("the records are not in %v", files)
	}
	for _, secret := range []string{password, a.secret, code, tokens.field("access_token"), tokens.field("refresh_token")} {
		for _, part := range strings.Split(secret, ".")[min(1, strings.Count(secret, ".")):] {
			if strings.Contains(stored.String(), part) {
				t.Errorf("%s is stored", part)
			}
		}
	}
}

func TestConfidentialClients(t *testing.T) {
	s := newSite(t, "")
	if r := s.tryRegister(nil); strings.Contains(r.text, "client_secret") {
		t.Fatalf("a public client got a secret: %s", r.text)
	}
	if r := s.tryRegister(fields{"token_endpoint_auth_method": nil}); r.field("token_endpoint_auth_method") != "client_secret_basic" || r.json["client_secret_expires_at"] != 0.0 {
		t.Fatalf("not the default of RFC 7591: %s", r.text)
	}
	a := s.register(fields{"token_endpoint_auth_method": "client_secret_basic"})
	code := a.code()
	basic := func(secret string) response {
		return s.post("/oauth/token", a.codeForm(code, "client_id", "", "client_secret", ""),
			"Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(a.id+":"+secret)))
	}
	a.redeem(code, "client_secret", "").refused(401, "invalid_client")
	a.redeem(code, "client_secret", "wrong").refused(401, "invalid_client")
	basic("wrong").refused(401, "invalid_client")
	tokens := basic(a.secret).expect(200)
	app{site: s, id: a.id}.refresh(tokens).refused(401, "invalid_client")
	s.accepts(a.refresh(tokens).expect(200))
}

func TestOfflineAccess(t *testing.T) {
	a := newSite(t, "").register(fields{"grant_types": []string{"authorization_code"}})
	if tokens := a.signIn(); tokens.field("refresh_token") != "" || tokens.field("scope") != "mcp" {
		t.Fatalf("it asked for no refresh token: %s", tokens.text)
	}
	a.accepts(a.refresh(a.signIn("scope", "mcp offline_access")).expect(200))
}

func TestRedirectsMatchExactly(t *testing.T) {
	s := newSite(t, `redirect_schemes = ["cursor"]`)
	a := s.register(fields{"redirect_uris": []string{callback, "https://app.example/q?x=1", "http://localhost/cb", "http://127.0.0.1:1234/cb", "http://[::1]/cb", "cursor://editor/cb"}})
	for _, redirect := range []string{"https://app.example/q?x=1", "http://localhost:5000/cb", "http://127.0.0.1:5000/cb", "http://127.0.0.1/cb", "http://[::1]:1/cb", "cursor://editor/cb"} {
		a.redirect = redirect
		r := s.post(a.authorizeURL(), login(account, password))
		if !strings.HasPrefix(r.Header.Get("Location"), redirect) {
			t.Fatalf("%s led to %q", redirect, r.Header.Get("Location"))
		}
		a.redeem(r.outcome().Get("code")).expect(200)
	}
	desktop := s.register(fields{"redirect_uris": []string{"cursor:/cb"}})
	if outcome := s.get(desktop.authorizeURL("code_challenge", "")).outcome(); outcome.Get("error") != "invalid_request" {
		t.Errorf("a desktop app was told %v", outcome)
	}
	for _, a.redirect = range []string{
		"", callback + "/", callback + "/../x", callback + "?x=1", callback + "#x", "https://app.example:8443/callback", "https://APP.example/callback",
		"http://app.example/callback", "https://app.example.other.example/callback", "https://app.example@other.example/callback",
		"http://localhost:5000/other", "http://localhost:5000@other.example/cb", "http://localhost.other.example/cb", "https://localhost/cb",
	} {
		s.get(a.authorizeURL()).stays(400, "redirect_uri is not one")
		s.post(a.authorizeURL(), login(account, password)).stays(400, "redirect_uri is not one")
	}
	only := s.register(nil)
	only.redeem(only.code("redirect_uri", ""), "redirect_uri", "").expect(200)
}

func TestCodeIsBoundAndSingleUse(t *testing.T) {
	s := newSite(t, "")
	a := s.register(nil)
	code := a.code()
	refusedAll := func() {
		for _, change := range [][]string{
			{"code_verifier", ""}, {"code_verifier", verifier + "x"}, {"code_verifier", digest(verifier)},
			{"redirect_uri", callback + "2"}, {"client_id", s.register(nil).id}, {"code", code + "x"}, {"code", "gwc_"},
		} {
			a.redeem(code, change...).refused(400, "invalid_grant")
		}
	}
	refusedAll()
	a.redeem(code, "resource", "https://other.example/mcp").refused(400, "invalid_target")
	tokens := a.redeem(code, "resource", strings.ToUpper(s.public)+"/").expect(200)
	refusedAll()
	s.accepts(tokens)

	a.redeem(code).refused(400, "invalid_grant")
	s.rejects(tokens.field("access_token"))
	a.refresh(tokens).refused(400, "invalid_grant")

	a.redeem(a.code("code_challenge", digest("short")), "code_verifier", "short").refused(400, "invalid_grant")
}

func TestRevocation(t *testing.T) {
	s := newSite(t, "")
	a, other := s.register(nil), s.register(nil)
	revoke := func(by app, token string) response {
		return s.post("/oauth/revoke", url.Values{"client_id": {by.id}, "token": {token}})
	}
	kept := a.signIn()
	for _, kind := range []string{"access_token", "refresh_token"} {
		tokens := a.signIn()
		revoke(other, tokens.field(kind)).refused(400, "invalid_grant")
		revoke(a, strings.Split(tokens.field(kind), ".")[0]+".guess").expect(200)
		s.accepts(tokens)
		revoke(a, tokens.field(kind)).expect(200)
		s.rejects(tokens.field("access_token"))
		a.refresh(tokens).refused(400, "invalid_grant")
		revoke(a, tokens.field(kind)).expect(200)
	}
	s.accepts(kept)
}

func TestOwnerEndsSignIns(t *testing.T) {
	s := newSite(t, "")
	a, other := s.register(fields{"client_name": "Odd\x1b[2J\n\u202ename"}), s.register(nil)
	tokens, code, kept := a.signIn(), a.code(), other.signIn()
	if list := s.run("account", "clients"); !strings.Contains(list, a.id) || !strings.Contains(list, "Odd [2J name") {
		t.Fatalf("the list is %q", list)
	}
	s.run("account", "revoke-client", a.id)
	s.rejects(tokens.field("access_token"))
	a.refresh(tokens).refused(401, "invalid_client")
	a.redeem(code).refused(401, "invalid_client")
	s.accepts(kept)

	code = other.code()
	s.run("account", "disable", account)
	s.post(other.authorizeURL(), login(account, password)).stays(403, "password is wrong")
	s.run("account", "enable", account)
	s.rejects(kept.field("access_token"))
	other.refresh(kept).refused(400, "invalid_grant")
	other.redeem(code).refused(400, "invalid_grant")
	if list := s.run("account", "clients"); strings.Contains(list, "Test app") {
		t.Fatalf("the list is %q", list)
	}
}
