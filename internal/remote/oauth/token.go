package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

const (
	codeGrant    = "authorization_code"
	refreshGrant = "refresh_token"
)

// errReplay is a code or refresh token that is right in every way, but was used before.
var errReplay = errors.New("used before")

// exchange is a request for tokens from an authenticated client.
type exchange struct {
	form   url.Values
	client client
	proof  proof
	// secret is the code or the refresh token.
	prefix, secret string
	// spendProof does its work once, however often the grant's write is tried.
	spendProof func() error
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) (issued tokens, err error) {
	if err := readForm(w, r); err != nil {
		return issued, err
	}
	e := exchange{form: r.PostForm}
	switch e.form.Get("grant_type") {
	case codeGrant:
		e.prefix, e.secret = codePrefix, e.form.Get("code")
	case refreshGrant:
		e.prefix, e.secret = refreshPrefix, e.form.Get("refresh_token")
	case "":
	default:
		return issued, refuse("unsupported_grant_type", "Use authorization_code or refresh_token.")
	}
	if e.secret == "" {
		return issued, refuse("invalid_request", "Send a grant_type, with its code or refresh_token.")
	}
	if e.client, err = s.authenticateClient(r); err != nil {
		return issued, err
	}
	if err := s.checkResources(e.form["resource"]); err != nil {
		return issued, err
	}
	if e.proof, err = s.readProof(r, ""); err != nil {
		return issued, err
	}
	// A client that hangs up must not stop the revocation that its replay causes.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), 30*time.Second)
	defer cancel()
	e.spendProof = sync.OnceValue(func() error { return s.spend(ctx, e.proof) })
	err = identity.Retry(ctx, func() (err error) {
		issued, err = s.redeem(ctx, e)
		return err
	})
	return issued, err
}

func unknownGrant() error {
	return refuse("invalid_grant", "The code or refresh token is unknown, has expired or was revoked. Sign in again.")
}

// redeem is one attempt, which ends in a conflict if the grant changed meanwhile.
func (s *Server) redeem(ctx context.Context, e exchange) (tokens, error) {
	g, revision, err := s.grantOf(ctx, e.prefix, e.secret)
	if err == nil {
		_, err = s.directory.Current(ctx, g.Account, g.Epoch)
	}
	if errors.Is(err, identity.ErrNotFound) || fault.Is(err, fault.AuthenticationFailed) || err == nil && g.Client != e.client.ID {
		return tokens{}, unknownGrant()
	}
	if err != nil {
		return tokens{}, err
	}
	if err := e.checkKey(&g); err != nil {
		return tokens{}, err
	}
	id, now, family := grantID(e.secret), time.Now().UTC(), familyOf(e.secret)
	if e.prefix == codePrefix {
		family, err = refreshPrefix+id+"."+rand.Text()+".", e.checkCode(&g)
	} else {
		err = s.rotate(&g, e.secret, now)
	}
	if err == nil || errors.Is(err, errReplay) {
		// Whoever repeats a whole request, proof and all, has not shown that they hold the key.
		if err := e.spendProof(); err != nil {
			return tokens{}, err
		}
	}
	if errors.Is(err, errReplay) {
		return tokens{}, s.revokeReplayed(ctx, id, &g)
	}
	if err != nil {
		return tokens{}, err
	}
	// A client with a secret is free to change its key (RFC 9449, 5).
	if g.Key = ""; e.client.SecretHash == "" {
		g.Key = e.proof.key
	}
	issued, keep := g.issue(id, family, e.proof.key, now, s.settings)
	_, err = s.grants.Put(ctx, id, g, revision, keep)
	return issued, err
}

func (e exchange) checkKey(g *grant) error {
	switch {
	case e.proof.key == "" && (g.NeedsProof || g.Key != ""):
		return badProof("is missing")
	case g.Key != "" && g.Key != e.proof.key:
		return refuse("invalid_grant", "The grant is bound to another DPoP key.")
	}
	return nil
}

// checkCode tells of a replay last, so that a code alone, which shows in
// browsers' histories, cannot end a sign-in.
func (e exchange) checkCode(g *grant) error {
	verifier, redirect := e.form.Get("code_verifier"), e.form.Get("redirect_uri")
	switch {
	case !hashesTo(e.secret, g.CodeHash):
		return unknownGrant()
	case len(verifier) < 43 || len(verifier) > 128 || strings.Trim(verifier, base64URLAlphabet+".~") != "" || !hashesTo(verifier, g.Challenge):
		return refuse("invalid_grant", "The code_verifier must be the 43 to 128 characters behind the code_challenge.")
	case redirect != "" && redirect != g.Redirect:
		return refuse("invalid_grant", "The redirect_uri is not that of the authorization request.")
	case !g.Issued.IsZero():
		return errReplay
	}
	return nil
}

func (s *Server) rotate(g *grant, token string, now time.Time) error {
	switch {
	case !hashesTo(familyOf(token), g.FamilyHash), !now.Before(g.refreshUntil(s.settings)):
		return unknownGrant()
	case !g.spendRefresh(token, now, seconds(s.settings.RefreshGraceSeconds)):
		return errReplay
	}
	return nil
}

func (s *Server) revokeReplayed(ctx context.Context, id string, g *grant) error {
	if err := s.grants.Delete(ctx, id, identity.Any); err != nil {
		return err
	}
	s.log.Warn("a code or refresh token was used again, so its sign-in is revoked", "account", identity.NameOf(g.Account), "client", g.Client)
	return refuse("invalid_grant", "It was used before, so all tokens of that sign-in are revoked. Sign in again.")
}

// revoke is RFC 7009. Either kind of token ends its whole sign-in, and an
// unknown one is no error.
func (s *Server) revoke(w http.ResponseWriter, r *http.Request) (done struct{}, err error) {
	if err := readForm(w, r); err != nil {
		return done, err
	}
	c, err := s.authenticateClient(r)
	if err != nil {
		return done, err
	}
	token := r.PostForm.Get("token")
	if token == "" {
		return done, refuse("invalid_request", "Send the token to revoke.")
	}
	if strings.HasPrefix(token, identity.StaticPrefix) {
		return done, refuse("unsupported_token_type", "Revoke a static token with gangway token revoke.")
	}
	g, _, err := s.grants.Get(r.Context(), grantID(token))
	if err != nil && !errors.Is(err, identity.ErrNotFound) {
		return done, err
	}
	switch _, isAccess := g.accessToken(token); {
	case !isAccess && !hashesTo(familyOf(token), g.FamilyHash):
		return done, nil
	case g.Client != c.ID:
		return done, refuse("invalid_grant", "The token belongs to another client.")
	}
	return done, s.grants.Delete(r.Context(), grantID(token), identity.Any)
}
