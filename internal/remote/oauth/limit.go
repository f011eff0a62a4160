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
	// maxSignIns, for an account in one period, bounds the grants that it can have stored.
	maxSignIns    = 100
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

// sourceOf takes a peer on this machine or its network for a proxy, and
// believes the address that it added last. A peer that lies gains only what
// several addresses would give it.
func sourceOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // Peers without an address share a limit.
	source := peer.Addr().Unmap()
	if !source.IsLoopback() && !source.IsPrivate() {
		return source
	}
	chain := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	last := strings.TrimSpace(chain[strings.LastIndexByte(chain, ',')+1:])
	if forwarded, err := netip.ParseAddr(last); err == nil {
		source = forwarded
	} else if forwarded, err := netip.ParseAddrPort(last); err == nil {
		source = forwarded.Addr()
	}
	return source.Unmap().WithZone("")
}

func (s *Server) countRegistration(r *http.Request) error {
	source := sourceOf(r)
	network, _ := source.Prefix(min(source.BitLen(), 64)) // One IPv6 subscriber has a whole /64.
	if err := s.count(r.Context(), slot("register", network.String()), s.settings.MaxRegistrations, "registrations"); err != nil {
		return err
	}
	return s.count(r.Context(), "register", sourcesAtOnce*s.settings.MaxRegistrations, "registrations")
}

// login checks a password, within the limit on failures.
//
// The limit goes by the name, known or not, because a guesser can have many
// addresses. Browsers that have signed in to the account are counted apart, so
// a stranger who keeps guessing does not keep its holder out.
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
	} else {
		// Names are free to invent. In single file, a flood of them takes one
		// core at most, and leaves the other hashing slot to known browsers.
		select {
		case s.strangers <- struct{}{}:
			defer func() { <-s.strangers }()
		case <-ctx.Done():
			return identity.Account{}, ctx.Err()
		}
	}
	// Counting first holds for guesses that arrive together.
	if err := s.count(ctx, key, s.settings.MaxFailedLogins, "failed sign-ins"); err != nil {
		return identity.Account{}, err
	}
	account, err := s.directory.Login(ctx, name, password)
	if err != nil {
		// A name that is no account's may be a password in the wrong field.
		s.log.Warn("a sign-in failed", "account", named.Name, "from", sourceOf(r))
		return identity.Account{}, err
	}
	mark.Path = r.URL.Path
	http.SetCookie(w, mark)
	if err := s.uncount(ctx, key); err != nil {
		return identity.Account{}, err
	}
	return account, s.count(ctx, signInsOf(account), maxSignIns, "sign-ins to this account")
}

func signInsOf(a identity.Account) string { return "signed-" + digest(fmt.Sprint(a.ID, " ", a.Epoch)) }

// browserMark is the cookie of a browser that has signed in to an account. It
// is no session: all that it opens is the second counter.
func (s *Server) browserMark(ctx context.Context, name, accountID string) (*http.Cookie, error) {
	key, err := s.directory.Key(ctx, "oauth-browser")
	signature := hmac.New(sha256.New, key)
	signature.Write([]byte(accountID))
	return &http.Cookie{
		Name: "gangway_known_" + digest(name)[:8], Value: hex.EncodeToString(signature.Sum(nil)),
		MaxAge: int(browserMemory.Seconds()),
		Secure: strings.HasPrefix(s.issuer, "https:"), HttpOnly: true, SameSite: http.SameSiteStrictMode,
	}, err
}
