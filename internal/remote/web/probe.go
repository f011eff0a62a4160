package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/health"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/remote/oauth"
)

const (
	probePatience = 30 * time.Second
	listTools     = `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
)

func urlFile(stateDir string) string { return filepath.Join(stateDir, "public-url") }

// Announce leaves the public URL where doctor finds it, until withdraw is called.
func (f *Front) Announce(stateDir string) (withdraw func()) {
	if err := os.WriteFile(urlFile(stateDir), []byte(f.PublicURL), 0o600); err != nil {
		f.log.Warn("doctor will need --public-url", "error", err)
	}
	return func() {
		if Announced(stateDir) == f.PublicURL {
			_ = os.Remove(urlFile(stateDir)) // Doctor only warns of one that is left.
		}
	}
}

// Announced is the public URL of the server that last started, unless it has stopped in good order.
func Announced(stateDir string) string {
	address, _ := os.ReadFile(urlFile(stateDir)) // Most often none runs.
	return string(address)
}

// Probe goes the way of a connector: the challenge, both metadata documents, and then,
// unless accounts is nil, a request with a token.
func Probe(ctx context.Context, origin string, accounts *identity.Directory) health.Check {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	address := origin + MCPPath
	found := func(status health.Status, detail, remedy string, cause error) health.Check {
		check := health.Check{Name: "url", Status: status, Detail: address + " " + detail, Remedy: remedy}
		if cause != nil {
			check.Local = cause.Error()
		}
		return check
	}
	const passOn = "Have the tunnel or proxy pass every path and header on to Gangway, with no login of its own."
	challenge, err := fetch(ctx, address, listTools, "")
	switch {
	case err != nil:
		return found(health.Fail, "does not answer", "Start gangway serve and its tunnel or proxy, and check the certificate.", err)
	case challenge.status == http.StatusForbidden:
		return found(health.Fail, "refuses the request", "Start the server with this --public-url, or add the proxy's Host with --allow-host.", nil)
	case challenge.status != http.StatusUnauthorized || !strings.Contains(challenge.header.Get("WWW-Authenticate"), "resource_metadata="):
		return found(health.Fail, "does not ask for a login", passOn, errors.New(http.StatusText(challenge.status)))
	}
	var metadata struct{ Resource, Issuer string }
	for _, path := range []string{oauth.ResourceMetadataPath + MCPPath, oauth.ServerMetadataPath} {
		document, err := fetch(ctx, origin+path, "", "")
		if err != nil || document.status != http.StatusOK || json.Unmarshal(document.body, &metadata) != nil {
			return found(health.Fail, "lacks "+path, passOn, err)
		}
	}
	if metadata.Resource != address || metadata.Issuer != origin {
		return found(health.Fail, "leads to a server that calls itself something else", "Start the server with --public-url "+origin+".", nil)
	}
	if accounts == nil {
		return found(health.Warn, "offers a login, but no server of this state directory has that address, so no token was sent",
			"To check a call too, run doctor on the server's machine, with its --state-dir.", nil)
	}
	listing, err := fetchAsAccount(ctx, address, accounts)
	switch {
	case errors.Is(err, errNoAccount) || err == nil && listing.status == http.StatusUnauthorized:
		return found(health.Warn, "offers a login, but takes no token of this state directory", "That is to be expected of a gateway on a cluster. Otherwise: "+passOn, nil)
	case err != nil || listing.status != http.StatusOK || !strings.Contains(string(listing.body), `"tools":[`):
		return found(health.Fail, "offers a login, but lists no tools", "See the server's log. "+passOn, err)
	}
	return found(health.OK, "offers a login, and lists tools for a token", "", nil)
}

var errNoAccount = errors.New("there is no account")

// fetchAsAccount uses the weakest account, and a token that lasts for the one request.
func fetchAsAccount(ctx context.Context, address string, accounts *identity.Directory) (reply, error) {
	all, err := accounts.Accounts(ctx)
	if err != nil {
		return reply{}, err
	}
	if all = slices.DeleteFunc(all, func(a identity.Account) bool { return a.Disabled }); len(all) == 0 {
		return reply{}, errNoAccount
	}
	weakest := slices.MinFunc(all, func(a, b identity.Account) int {
		return slices.Index(policy.Profiles(), a.Profile) - slices.Index(policy.Profiles(), b.Profile)
	})
	secret, _, err := accounts.CreateToken(ctx, identity.NameOf(weakest.ID), "doctor", probePatience)
	if err != nil {
		return reply{}, err
	}
	defer func() { _, _ = accounts.RevokeToken(ctx, secret) }() // It expires anyway.
	return fetch(ctx, address, listTools, secret)
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// fetch posts a body, or gets if there is none. Like a connector, it follows no redirect.
func fetch(ctx context.Context, address, body, token string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	if body != "" {
		request.Method, request.Header = http.MethodPost, http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/list"},
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return reply{response.StatusCode, response.Header, text}, err
}
