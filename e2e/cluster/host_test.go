//go:build hosts

package cluster_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/e2e/harness/cable"
	"gangway/internal/fault"
)

const (
	callback = "http://127.0.0.1/callback"
	verifier = "a-verifier-of-forty-three-characters-or-more"
)

// host is a hosted assistant that signs in once. It speaks plain HTTP, so
// that no client library repeats a request or signs in again unseen.
type host struct {
	t                *testing.T
	public, clientID string
	transport        http.Transport

	mu     sync.Mutex
	tokens tokens
}

type tokens struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
}

type response struct {
	// status is 0 if the connection broke.
	status int
	header http.Header
	body   []byte
}

func (h *host) post(via *cable.Cable, path, body string, headers ...string) response {
	request, _ := http.NewRequestWithContext(h.t.Context(), http.MethodPost, "http://"+via.Addr()+path, strings.NewReader(body))
	request.Host = strings.TrimPrefix(h.public, "http://")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := h.transport.RoundTrip(request)
	if err != nil {
		return response{}
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err != nil {
		return response{}
	}
	return response{reply.StatusCode, reply.Header, content}
}

func (h *host) postForm(via *cable.Cable, path string, form url.Values) response {
	return h.post(via, path, form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

// signIn goes to the two gateways in turn.
func signIn(t *testing.T, public string, via [2]*cable.Cable, account, password string) *host {
	h := &host{t: t, public: public}
	t.Cleanup(h.transport.CloseIdleConnections)
	must := func(r response, status int) response {
		if r.status != status {
			t.Fatalf("signing in: %d %s", r.status, r.body)
		}
		return r
	}
	var client struct {
		ID string `json:"client_id"`
	}
	harness.Check(t, json.Unmarshal(must(h.post(via[0], "/oauth/register",
		`{"client_name":"Host","redirect_uris":["`+callback+`"],"token_endpoint_auth_method":"none"}`, "Content-Type", "application/json"), http.StatusCreated).body, &client))
	h.clientID = client.ID
	challenge := sha256.Sum256([]byte(verifier))
	query := url.Values{
		"response_type": {"code"}, "client_id": {client.ID}, "redirect_uri": {callback}, "scope": {"offline_access"}, "resource": {public + "/mcp"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	}
	consent := must(h.postForm(via[1], "/oauth/authorize?"+query.Encode(), url.Values{"account": {account}, "password": {password}}), http.StatusSeeOther)
	back, err := url.Parse(consent.header.Get("Location"))
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(must(h.postForm(via[0], "/oauth/token", url.Values{
		"grant_type": {"authorization_code"}, "code": {back.Query().Get("code")}, "client_id": {client.ID}, "code_verifier": {verifier},
	}), http.StatusOK).body, &h.tokens))
	return h
}

func (h *host) current() tokens {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tokens
}

// refresh returns the status, and fails the test on any that would need a new login.
func (h *host) refresh(via *cable.Cable) int {
	r := h.postForm(via, "/oauth/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {h.current().Refresh}, "client_id": {h.clientID}})
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.status != 0 && r.status != http.StatusServiceUnavailable && (r.status != http.StatusOK || json.Unmarshal(r.body, &h.tokens) != nil) {
		h.t.Errorf("a refresh got %d %s", r.status, r.body)
	}
	return r.status
}

// outcome is what a host knows about a call.
type outcome string

const (
	done    outcome = "done"
	refused outcome = "refused" // It may be sent again.
	unknown outcome = "unknown"
)

type result struct {
	JobID          string `json:"job_id"`
	Status, Stdout string
	Error          *fault.Error
}

func (h *host) send(via *cable.Cable, name string, arguments harness.Args) response {
	const version = "2026-07-28"
	encoded, _ := json.Marshal(arguments)
	return h.post(via, "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{
		"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}}}}`, name, encoded, version),
		"Authorization", "Bearer "+h.current().Access, "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"MCP-Protocol-Version", version, "Mcp-Method", "tools/call", "Mcp-Name", name)
}

// call sends a call once, and fails the test on anything but the three outcomes.
func (h *host) call(via *cable.Cable, name string, arguments harness.Args) (result, outcome) {
	r := h.send(via, name, arguments)
	if at := bytes.LastIndex(r.body, []byte("data: ")); at >= 0 && strings.HasPrefix(r.header.Get("Content-Type"), "text/event-stream") {
		r.body = r.body[at+len("data: "):]
	}
	var reply struct {
		Result struct{ StructuredContent *result }
	}
	_ = json.Unmarshal(r.body, &reply)
	switch got := reply.Result.StructuredContent; {
	case r.status == 0:
		return result{}, unknown
	case r.status == http.StatusServiceUnavailable:
		return result{}, refused
	case got == nil:
	case got.Error == nil:
		return *got, done
	case got.Error.Code == fault.Unavailable && got.Error.Retryable:
		return *got, refused
	case got.Error.Details.Reason == "outcome_unknown" && !got.Error.Retryable:
		return *got, unknown
	}
	h.t.Errorf("%s got %d %s", name, r.status, r.body)
	return result{}, unknown
}

// insist repeats a call that is safe to repeat until it is done.
func (h *host) insist(via *cable.Cable, name string, arguments harness.Args) (got result) {
	h.t.Helper()
	harness.Eventually(h.t, name+" is done", func() bool {
		var o outcome
		if got, o = h.call(via, name, arguments); h.t.Failed() {
			h.t.FailNow()
		}
		if o != done {
			time.Sleep(100 * time.Millisecond)
		}
		return o == done
	})
	return got
}
