//go:build hosts

package accounts_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/identity"
	"gangway/internal/store"
)

type args = harness.Args

// run is a command that must succeed.
func run(m *harness.Machine, words ...string) string {
	m.T.Helper()
	out := m.Gangway(words...)
	if out.Exit != 0 {
		m.T.Fatalf("%q: %s%s", words, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

func refused(t *testing.T, out harness.Output, reason string) {
	t.Helper()
	if out.Exit != 1 || !strings.Contains(out.Stderr, reason) {
		t.Errorf("want %s, got %+v", reason, out)
	}
}

// join adds an account and connects as it.
func join(m *harness.Machine, front *harness.Front, name, role string) *harness.Server {
	m.T.Helper()
	run(m, "account", "add", name, "--role", role)
	return m.Dial(front.URL, m.Token(name))
}

func works(t *testing.T, front *harness.Front, token string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, front.URL, strings.NewReader("{}"))
	harness.Check(t, err)
	response, err := harness.Bearer{Token: token, Next: &http.Transport{DisableKeepAlives: true}}.RoundTrip(request)
	harness.Check(t, err)
	defer response.Body.Close()
	return response.StatusCode != http.StatusUnauthorized
}

func TestAPipedPasswordIsTakenAsTyped(t *testing.T) {
	m := harness.NewMachine(t)
	add := func(name, piped string) harness.Output {
		cmd := m.Command(harness.Binary(t), "account", "add", name, "--password-stdin")
		cmd.Stdin = strings.NewReader(piped)
		return m.Finish(cmd)
	}
	ledger := store.New(m.State)
	defer ledger.Close()
	for name, piped := range map[string]string{
		"bare": "café au lait", "lf": "café au lait\n", "crlf": "café au lait\r\n", "bom": "\ufeffcafé au lait\r\n", "nfd": "cafe\u0301 au lait",
		"padded": "café au lait \r\n \r\n", "nbsp": "café\u00a0au lait",
		"utf16": "\xff\xfec\x00a\x00f\x00\xe9\x00 \x00a\x00u\x00 \x00l\x00a\x00i\x00t\x00\r\x00\n\x00",
	} {
		if out := add(name, piped); out.Exit != 0 || strings.Contains(out.Stdout, "lait") {
			t.Fatalf("%s: %+v", name, out)
		}
		if _, err := identity.NewDirectory(ledger.Identity()).Login(t.Context(), name, "café au lait "); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, piped := range []string{"", "short\n", "short     \n", "first line\nsecond line\n", "caf\xe9 au lait", strings.Repeat("x", 1<<20)} {
		refused(t, add("bad", piped), "invalid_password")
	}
}

func TestBadCommandsChangeNothing(t *testing.T) {
	m := harness.NewMachine(t)
	run(m, "account", "add", "Ada", "--role", "owner")
	before := run(m, "account", "list", "--json")
	for line, reason := range map[string]string{
		"account add ADA": "account_exists", "account add Local": "invalid_account_name", "account add ../x": "invalid_account_name",
		"account add bo --role admin": "unknown role", "account role ada editor": "last_owner", "account disable ada": "last_owner",
		"account remove ada": "last_owner", "account enable bo": "account_not_found", "account clients bo": "account_not_found",
		"account revoke-client none": "client_not_found", "token create --account bo": "account_not_found", "token revoke none": "token_not_found",
		"account delete ada": "unknown command", "token remove none": "unknown command", "account role ada": "role NAME ROLE",
	} {
		refused(t, m.Gangway(strings.Fields(line)...), reason)
	}
	if after := run(m, "account", "list", "--json"); after != before || !strings.Contains(after, `"name":"ada","role":"owner","enabled":true`) {
		t.Errorf("%s became %s", before, after)
	}
}

func TestStaticTokens(t *testing.T) {
	m := harness.NewMachine(t)
	front := m.Serve()
	first, second, brief := m.Token("owner", "--label", "ci"), m.Token("owner"), m.Token("owner", "--expires-in", "1ms")
	var listed struct{ Tokens []struct{ ID, Label string } }
	harness.Check(t, json.Unmarshal([]byte(run(m, "token", "list", "--json")), &listed))
	if len(listed.Tokens) != 2 || listed.Tokens[0].Label != "ci" || !works(t, front, first) || works(t, front, brief) {
		t.Fatalf("listed %+v", listed)
	}
	run(m, "token", "revoke", listed.Tokens[0].ID)
	if said := run(m, "account", "role", "owner", "owner"); !strings.Contains(said, "nothing changed") {
		t.Error(said)
	}
	if works(t, front, first) || !works(t, front, second) {
		t.Error("not just the one token was revoked")
	}
	files, _ := filepath.Glob(filepath.Join(m.State, store.FileName+"*"))
	for _, file := range files {
		stored, err := os.ReadFile(file)
		harness.Check(t, err)
		if strings.Contains(string(stored), second) || strings.Contains(string(stored), front.Password) {
			t.Errorf("%s holds a secret", file)
		}
	}
}
