package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/policy"
)

const noToken = "no_token"

// Authenticate returns the caller of a request that carries an access token
// or a static one. Call it once for a request, since it uses up a DPoP proof.
// The error is authentication_failed, unless the store has failed.
func (s *Server) Authenticate(r *http.Request) (policy.Caller, error) {
	account, err := s.accountOf(r)
	if refused, ok := errors.AsType[*refusal](err); ok {
		err = fault.New(fault.AuthenticationFailed, refused.Code, "%s", refused.Description).WithHint("Refresh the token, or sign in again.")
	}
	if err != nil {
		return policy.Caller{}, err
	}
	return account.Caller(), nil
}

func credentials(r *http.Request) (scheme, token string) {
	scheme, token, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.ToLower(scheme), strings.TrimSpace(token)
}

func (s *Server) accountOf(r *http.Request) (none identity.Account, err error) {
	scheme, token := credentials(r)
	switch {
	case scheme != "bearer" && scheme != "dpop":
		return none, fault.New(fault.AuthenticationFailed, noToken, "The request has no token.").
			WithHint("Sign in through OAuth, or send one from `gangway token create` as Authorization: Bearer.")
	case len(r.Header.Values("Authorization")) > 1:
		return none, refuse("invalid_token", "The request has more than one Authorization header.")
	case scheme == "bearer" && strings.HasPrefix(token, identity.StaticPrefix):
		return s.directory.CheckToken(r.Context(), token)
	}
	g, _, err := s.grantOf(r.Context(), accessPrefix, token)
	if err != nil && !errors.Is(err, identity.ErrNotFound) {
		return none, err
	}
	access, known := g.accessToken(token)
	if !known || !time.Now().Before(access.Expires) {
		return none, refuse("invalid_token", "The token is unknown, has expired or was revoked.")
	}
	if err := s.checkHolder(r, access); err != nil {
		return none, err
	}
	return s.directory.Current(r.Context(), g.Account, g.Epoch)
}

// checkHolder asks for a proof if the token is bound to a key.
func (s *Server) checkHolder(r *http.Request, access accessToken) error {
	scheme, token := credentials(r)
	switch bound := access.Key != ""; {
	case bound != (scheme == "dpop"):
		return refuse("invalid_token", "Send the token under the scheme that its token_type names.")
	case !bound:
		return nil
	}
	p, err := s.readProof(r, token)
	switch {
	case err != nil:
		return err
	case p.key == "":
		return badProof("is missing")
	case p.key != access.Key:
		return refuse("invalid_token", "The token is bound to another key.")
	}
	return s.spend(r.Context(), p)
}

// Challenge answers a request that Authenticate failed: 401 with the way to
// sign in, or 503 if the token could not be checked.
func (s *Server) Challenge(w http.ResponseWriter, r *http.Request, err error) {
	if !fault.Is(err, fault.AuthenticationFailed) {
		refused := s.refusalOf(w, err)
		writeJSON(w, refused.status, refused)
		return
	}
	failed := fault.From(err)
	resource := "/mcp"
	if slices.Contains(resourcePaths(), r.URL.Path) {
		resource = r.URL.Path
	}
	challenge := "Bearer"
	if scheme, _ := credentials(r); scheme == "dpop" {
		challenge = fmt.Sprintf("DPoP algs=%q,", proofAlgorithms)
	}
	challenge += fmt.Sprintf(" resource_metadata=%q, scope=%q", s.issuer+ResourceMetadataPath+resource, accessScope)
	if failed.Details.Reason != noToken { // RFC 6750, 3.1
		challenge += fmt.Sprintf(", error=%q, error_description=%q", failed.Details.Reason, failed.Message)
	}
	w.Header().Set("WWW-Authenticate", challenge)
	writeJSON(w, http.StatusUnauthorized, refusal{Code: failed.Details.Reason, Description: failed.Message + " " + failed.Hint})
}
