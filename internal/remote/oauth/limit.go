package oauth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

const (
	// sourcesAtOnce is how many addresses can register at their full rate.
	sourcesAtOnce = 4
	browserMemory = 365 * 24 * time.Hour
)

// counter counts within one period. What it refuses does not prolong that.
type counter struct {
	Count int       `json:"count"`
	Ends  time.Time `json:"ends"`
}

// slot maps what strangers choose onto 262,144 keys, which bounds the store.
func slot(kind, chosen string) string { return kind + "-" + digest(chosen)[:3] }

func (s *Server) count(ctx context.Context, key string, most int, what string) error {
	_, err := s.counters.Update(ctx, key, func(c *counter, found bool) (time.Time, error) {
		if !found {
			c.Ends = time.Now().Add(seconds(s.settings.LimitSeconds))
		}
		if c.Count++; c.Count <= most {
			return c.Ends, nil
		}
		wait := max(time.Until(c.Ends), time.Second)
		refused := refuse("temporarily_unavailable", "Too many %s. Try again in %s.", what, wait.Round(time.Second)).withStatus(http.StatusTooManyRequests)
		refused.retryAfter = wait
		return c.Ends, refused
	})
	return err
}

func (s *Server) uncount(ctx context.Context, key string) error {
	_, err := s.counters.Update(ctx, key, func(c *counter, found bool) (time.Time, error) {
		if !found {
			return c.Ends, identity.ErrNotFound
		}
		c.Count = max(c.Count-1, 0)
		return c.Ends, nil
	})
	if errors.Is(err, identity.ErrNotFound) {
		return nil
	}
	return err
}

func (s *Server) countRegistration(r *http.Request) error {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // Peers without an address share a limit.
	source := peer.Addr().Unmap()
	network, _ := source.Prefix(min(source.BitLen(), 64)) // One IPv6 subscriber has a whole /64.
	if err := s.count(r.Context(), slot("register", network.String()), s.settings.MaxRegistrations, "registrations"); err != nil {
		return err
	}
	return s.count(r.Context(), "register", sourcesAtOnce*s.settings.MaxRegistrations, "registrations")
}

// login checks a password, within the limit on failures.
//
// The limit goes by the name, known or not, because behind a tunnel all peers
// have one address. Browsers that have signed in to the account are counted
// apart, so a stranger who keeps guessing does not keep its holder out.
func (s *Server) login(w http.ResponseWriter, r *http.Request, name, password string) (identity.Account, error) {
	ctx := r.Context()
	name = identity.FoldName(name)
	named, err := s.directory.Named(ctx, name)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return identity.Account{}, err
	}
	mark, err := s.browserMark(ctx, name, named.ID)
	if err != nil {
		return identity.Account{}, err
	}
	// The epoch lets a new password start afresh.
	subject := fmt.Sprint(name, " ", named.ID, " ", named.Epoch)
	key := slot("login", subject)
	if shown, err := r.Cookie(mark.Name); err == nil && hmac.Equal([]byte(shown.Value), []byte(mark.Value)) {
		key = "known-" + digest(subject)
	}
	// Counting first holds for guesses that arrive together.
	if err := s.count(ctx, key, s.settings.MaxFailedLogins, "failed sign-ins"); err != nil {
		return identity.Account{}, err
	}
	account, err := s.directory.Login(ctx, name, password)
	if err != nil {
		// A name that is no account's may be a password in the wrong field.
		s.log.Warn("a sign-in failed", "account", named.Name, "peer", r.RemoteAddr)
		return identity.Account{}, err
	}
	http.SetCookie(w, mark)
	return account, s.uncount(ctx, key)
}

// browserMark is the cookie of a browser that has signed in to an account. It
// is no session: all that it opens is the second counter.
func (s *Server) browserMark(ctx context.Context, name, accountID string) (*http.Cookie, error) {
	key, err := s.directory.Key(ctx, "oauth-browser")
	signature := hmac.New(sha256.New, key)
	signature.Write([]byte(accountID))
	return &http.Cookie{
		Name: "gangway_known_" + digest(name)[:8], Value: hex.EncodeToString(signature.Sum(nil)),
		Path: authorizePath, MaxAge: int(browserMemory.Seconds()),
		Secure: strings.HasPrefix(s.issuer, "https:"), HttpOnly: true, SameSite: http.SameSiteStrictMode,
	}, err
}
