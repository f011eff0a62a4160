package oauth

import (
	"context"
	"slices"
	"strings"
	"time"

	"gangway/internal/config"
	"gangway/internal/identity"
)

// A code or token is its prefix, its grant's id, a dot and a secret. A refresh
// token has the family's secret before its own.
const (
	codePrefix    = "gwc_"
	accessPrefix  = "gwa_"
	refreshPrefix = "gwr_"
)

// maxTokens bounds each list of a grant. The oldest give way.
const maxTokens = 64

// grant is one consent with all that came of it. Being one record, it is
// redeemed, rotated or revoked by one write, whatever other processes do.
type grant struct {
	Client     string `json:"client"`
	ClientName string `json:"client_name"`
	Redirect   string `json:"redirect"`
	Account    string `json:"account"`
	Epoch      uint64 `json:"epoch"`
	Resource   string `json:"resource"`
	Offline    bool   `json:"offline,omitempty"`
	NeedsProof bool   `json:"needs_proof,omitempty"`
	// Key is the thumbprint of the only key that may redeem or refresh.
	Key string `json:"key,omitempty"`

	CodeHash  string    `json:"code_hash"`
	Challenge string    `json:"challenge"`
	Created   time.Time `json:"created"`
	// Issued is when tokens last were, and zero until the code is redeemed.
	Issued time.Time `json:"issued,omitzero"`

	Access []accessToken `json:"access,omitempty"`
	// FamilyHash recognises every refresh token that the grant ever had,
	// so spent ones need not be kept.
	FamilyHash string         `json:"family_hash,omitempty"`
	Refresh    []refreshToken `json:"refresh,omitempty"`
}

type accessToken struct {
	Hash    string    `json:"hash"`
	Key     string    `json:"key,omitempty"`
	Expires time.Time `json:"expires"`
}

type refreshToken struct {
	Hash  string    `json:"hash"`
	Spent time.Time `json:"spent,omitzero"`
}

func grantID(secret string) string {
	_, rest, _ := strings.Cut(secret, "_")
	id, _, _ := strings.Cut(rest, ".")
	return id
}

// familyOf is the part that all refresh tokens of a grant share.
func familyOf(token string) string { return token[:strings.LastIndexByte(token, '.')+1] }

// grantOf finds the grant that a secret claims to be of. It proves nothing.
func (s *Server) grantOf(ctx context.Context, prefix, secret string) (grant, uint64, error) {
	if !strings.HasPrefix(secret, prefix) {
		return grant{}, identity.Absent, identity.ErrNotFound
	}
	g, revision, err := s.grants.Get(ctx, grantID(secret))
	if err == nil && g.Resource != s.issuer {
		return grant{}, identity.Absent, identity.ErrNotFound
	}
	return g, revision, err
}

func (g *grant) accessToken(token string) (accessToken, bool) {
	if i := slices.IndexFunc(g.Access, func(a accessToken) bool { return hashesTo(token, a.Hash) }); i >= 0 {
		return g.Access[i], true
	}
	return accessToken{}, false
}

// spendRefresh reports whether a token of the family may still be used.
//
// Repeats within the grace each get a new token, and the client keeps any one
// of them. Using that one spends them all, so a thief who got in within the
// grace is found out at the next rotation.
func (g *grant) spendRefresh(token string, now time.Time, grace time.Duration) bool {
	g.Refresh = slices.DeleteFunc(g.Refresh, func(r refreshToken) bool { return !r.Spent.IsZero() && (grace == 0 || now.Sub(r.Spent) > grace) })
	found := slices.IndexFunc(g.Refresh, func(r refreshToken) bool { return hashesTo(token, r.Hash) })
	if found >= 0 && g.Refresh[found].Spent.IsZero() {
		for i := range g.Refresh {
			if g.Refresh[i].Spent.IsZero() {
				g.Refresh[i].Spent = now
			}
		}
	}
	return found >= 0
}

// refreshUntil is when the grant stops giving new tokens.
func (g *grant) refreshUntil(settings config.OAuth) time.Time {
	return slices.MinFunc([]time.Time{
		g.Issued.Add(seconds(settings.RefreshIdleSeconds)), g.Created.Add(seconds(settings.RefreshTotalSeconds)),
	}, time.Time.Compare)
}

// tokens is the reply of the token endpoint.
type tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token,omitempty"`
	Scope     string `json:"scope"`
}

// issue adds tokens to the grant, and returns them with the time that its record must last.
func (g *grant) issue(id, family, key string, now time.Time, settings config.OAuth) (issued tokens, keep time.Time) {
	issued = tokens{Access: identity.NewSecret(accessPrefix + id + "."), Type: "Bearer", ExpiresIn: settings.AccessSeconds, Scope: accessScope}
	if key != "" {
		issued.Type = "DPoP"
	}
	g.Issued, keep = now, now.Add(seconds(settings.AccessSeconds))
	g.Access = slices.DeleteFunc(g.Access, func(a accessToken) bool { return !now.Before(a.Expires) })
	g.Access = newest(append(g.Access, accessToken{Hash: digest(issued.Access), Key: key, Expires: keep}))
	if g.Offline {
		issued.Refresh, issued.Scope = identity.NewSecret(family), accessScope+" "+offlineScope
		g.FamilyHash = digest(family)
		g.Refresh = newest(append(g.Refresh, refreshToken{Hash: digest(issued.Refresh)}))
		if until := g.refreshUntil(settings); until.After(keep) {
			keep = until
		}
	}
	return issued, keep
}

func newest[T any](list []T) []T { return list[max(0, len(list)-maxTokens):] }
