package oauth

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gangway/internal/config"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/store"
)

const password = "long enough"

func newServer(t *testing.T) (s *Server, ada identity.Account, logged *strings.Builder) {
	ledger := store.New(t.TempDir())
	t.Cleanup(func() { _ = ledger.Close() })
	logged = &strings.Builder{}
	s = New(Options{
		Directory: identity.NewDirectory(ledger.Identity()), PublicURL: "https://gangway.example",
		Settings: config.DefaultOAuth(), Log: slog.New(slog.NewTextHandler(logged, nil)),
	})
	ada, err := s.directory.Add(t.Context(), "ada", policy.Review, password)
	if err != nil {
		t.Fatal(err)
	}
	return s, ada, logged
}

func signIn(ctx context.Context, s *Server, cookies ...*http.Cookie) ([]*http.Cookie, error) {
	request, reply := httptest.NewRequestWithContext(ctx, http.MethodPost, authorizePath, nil), httptest.NewRecorder()
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}
	_, err := s.login(reply, request, "ada", password)
	if err != nil {
		_ = s.refusalOf(reply, err) // For what it logs.
	}
	return reply.Result().Cookies(), err
}

func TestAKnownBrowserDoesNotQueueBehindStrangers(t *testing.T) {
	s, _, logged := newServer(t)
	mark, err := signIn(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	s.strangers <- struct{}{}
	if _, err := signIn(t.Context(), s, mark...); err != nil {
		t.Fatal(err)
	}
	ctx, hangUp := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, hangUp)
	if _, err := signIn(ctx, s); !errors.Is(err, context.Canceled) || logged.Len() > 0 {
		t.Errorf("an unknown browser got %v, and the log has %q", err, logged)
	}
}

func TestSignInsThatSucceedAreBoundedToo(t *testing.T) {
	s, ada, _ := newServer(t)
	ends := time.Now().Add(time.Hour)
	if _, err := s.counters.Put(t.Context(), signInsOf(ada), counter{maxSignIns - 1, ends}, identity.Absent, ends); err != nil {
		t.Fatal(err)
	}
	_, last := signIn(t.Context(), s)
	_, past := signIn(t.Context(), s)
	if refused, ok := errors.AsType[*refusal](past); last != nil || !ok || refused.status != http.StatusTooManyRequests {
		t.Errorf("the last gave %v, and the next %v", last, past)
	}
}

func TestAPublicPeerCannotNameItsAddress(t *testing.T) {
	for peer, want := range map[string]string{"198.51.100.1:1": "198.51.100.1", "172.17.0.2:1": "192.0.2.1", "[::1]:1": "192.0.2.1"} {
		if got := sourceOf(&http.Request{RemoteAddr: peer, Header: http.Header{"X-Forwarded-For": {"192.0.2.9", "192.0.2.1"}}}); got.String() != want {
			t.Errorf("%s counts as %s", peer, got)
		}
	}
}
