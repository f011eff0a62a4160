package oauth

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gangway/internal/config"
	"gangway/internal/identity"
)

type unreachableStore struct{ identity.Store }

func (unreachableStore) Get(context.Context, string) ([]byte, uint64, error) {
	return nil, 0, errors.New("the cause")
}

// An app that is told 401 or invalid_grant throws its tokens away.
func TestAnOutageIsNoVerdictOnTokens(t *testing.T) {
	s := New(Options{
		Directory: identity.NewDirectory(unreachableStore{}), PublicURL: "https://gangway.example",
		Settings: config.DefaultOAuth(), Log: slog.New(slog.DiscardHandler),
	})
	mux := http.NewServeMux()
	s.Routes(mux)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.Authenticate(r); err != nil {
			s.Challenge(w, r, err)
		}
	})
	for _, sent := range []struct{ path, token, client string }{
		{"/mcp", "gwa_a.b", ""}, {"/mcp", "gws_a", ""},
		{tokenPath, "", "client_a"}, {tokenPath, "", "https://app.example/client"}, {revokePath, "", "https://app.example/client"},
	} {
		request := httptest.NewRequest(http.MethodPost, sent.path, strings.NewReader("grant_type=refresh_token&refresh_token=gwr_a.b.c&token=gwa_a.b&client_id="+sent.client))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Authorization", "Bearer "+sent.token)
		reply := httptest.NewRecorder()
		mux.ServeHTTP(reply, request)
		if reply.Code != http.StatusServiceUnavailable || reply.Header().Get("Retry-After") == "" || strings.Contains(reply.Body.String(), "the cause") {
			t.Errorf("%v: %d %s", sent, reply.Code, reply.Body)
		}
	}
}
