package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"gangway/internal/ident"
	"gangway/internal/identity"
)

const (
	publicClient = "none"
	basicClient  = "client_secret_basic"

	maxRedirectBytes = 4 << 10
	maxNameRunes     = 100
	// Anybody can register, so a client lasts only once somebody has let it in.
	newClientLife     = 24 * time.Hour
	allowedClientLife = 2 * 365 * 24 * time.Hour
)

func authMethods() []string { return []string{publicClient, basicClient, "client_secret_post"} }

// client is an app, as it registered or as its document describes it.
type client struct {
	ID         string   `json:"id"`
	Name       string   `json:"name"`
	Redirects  []string `json:"redirects"`
	SecretHash string   `json:"secret_hash,omitempty"`
	// Refreshes says that it gets refresh tokens without asking for offline_access.
	Refreshes  bool `json:"refreshes,omitempty"`
	NeedsProof bool `json:"needs_proof,omitempty"`
	// Allowed says that somebody has signed in to it.
	Allowed bool `json:"allowed,omitempty"`
}

// clientMetadata is the part of RFC 7591 that this server acts on.
type clientMetadata struct {
	Name          string   `json:"client_name"`
	Redirects     []string `json:"redirect_uris"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	NeedsProof    bool     `json:"dpop_bound_access_tokens,omitempty"`
}

func (s *Server) newClient(id string, m clientMetadata) (client, error) {
	switch {
	case len(m.Redirects) == 0 || len(strings.Join(m.Redirects, " ")) > maxRedirectBytes:
		return client{}, refuse("invalid_redirect_uri", "The app needs redirect_uris with https or on loopback, 4 KiB in all at most.")
	case len(m.GrantTypes) > 0 && !slices.Contains(m.GrantTypes, codeGrant), len(m.ResponseTypes) > 0 && !slices.Contains(m.ResponseTypes, "code"):
		return client{}, refuse("invalid_client_metadata", "The app must use the grant type authorization_code and the response type code.")
	}
	for _, redirect := range m.Redirects {
		if _, err := s.parseRedirect(redirect); err != nil {
			return client{}, refuse("invalid_redirect_uri", "A redirect URI %v.", err)
		}
	}
	return client{
		ID: id, Name: cmp.Or(plainName(m.Name), "Unnamed app"), Redirects: m.Redirects, NeedsProof: m.NeedsProof,
		Refreshes: len(m.GrantTypes) == 0 || slices.Contains(m.GrantTypes, refreshGrant),
	}, nil
}

// plainName drops what could steer a terminal, or reorder the text of a page.
func plainName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	runes := []rune(strings.Join(words, " "))
	return string(runes[:min(len(runes), maxNameRunes)])
}

type registration struct {
	clientMetadata
	ID       string `json:"client_id"`
	IssuedAt int64  `json:"client_id_issued_at"`
	Secret   string `json:"client_secret,omitempty"`
	// SecretExpiresAt must come with a secret. Zero means never.
	SecretExpiresAt *int64 `json:"client_secret_expires_at,omitempty"`
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) (made registration, err error) {
	body, err := readBody(w, r)
	if err != nil {
		return made, err
	}
	if json.Unmarshal(body, &made.clientMetadata) != nil {
		return made, refuse("invalid_client_metadata", "The body must be a JSON object of client metadata, as in RFC 7591.")
	}
	if made.AuthMethod = cmp.Or(made.AuthMethod, basicClient); !slices.Contains(authMethods(), made.AuthMethod) {
		return made, refuse("invalid_client_metadata", "The token_endpoint_auth_method must be one of %s.", strings.Join(authMethods(), ", "))
	}
	c, err := s.newClient(ident.New("client"), made.clientMetadata)
	if err != nil {
		return made, err
	}
	if err := s.countRegistration(r); err != nil {
		return made, err
	}
	made.ID, made.Name, made.IssuedAt = c.ID, c.Name, time.Now().Unix()
	made.GrantTypes, made.ResponseTypes = []string{codeGrant}, []string{"code"}
	if c.Refreshes {
		made.GrantTypes = append(made.GrantTypes, refreshGrant)
	}
	if made.AuthMethod != publicClient {
		made.Secret, made.SecretExpiresAt = identity.NewSecret("gwk_"), new(int64)
		c.SecretHash = digest(made.Secret)
	}
	_, err = s.clients.Put(r.Context(), c.ID, c, identity.Absent, time.Now().Add(newClientLife))
	return made, err
}

func unknownClient() *refusal {
	return refuse("invalid_client", "The app is not registered here, or no longer. Remove the connector from it, and add it again.")
}

// findClient is for the authorization endpoint, the only one that fetches.
func (s *Server) findClient(ctx context.Context, id string) (client, error) {
	if isDocument(id) {
		return s.documentClient(ctx, id)
	}
	c, _, err := s.clients.Get(ctx, id)
	if errors.Is(err, identity.ErrNotFound) {
		err = unknownClient()
	}
	return c, err
}

// authenticateClient takes a secret in the header or the body, whichever the
// client registered for, as hosts do not always keep to that.
func (s *Server) authenticateClient(r *http.Request) (client, error) {
	id, secret := r.PostForm.Get("client_id"), r.PostForm.Get("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		user, _ = url.QueryUnescape(user) // What does not decode matches no client.
		if id != "" && id != user || secret != "" && secret != password {
			return client{}, refuse("invalid_request", "The header and the body name different credentials.")
		}
		id, secret = user, password
	}
	if isDocument(id) {
		return client{ID: id}, nil
	}
	c, _, err := s.clients.Get(r.Context(), id)
	switch {
	case errors.Is(err, identity.ErrNotFound):
		return client{}, unknownClient().withStatus(http.StatusUnauthorized)
	case err == nil && c.SecretHash != "" && !hashesTo(secret, c.SecretHash):
		return client{}, refuse("invalid_client", "The client secret is wrong or missing.").withStatus(http.StatusUnauthorized)
	}
	return c, err
}

// keepClient fails for a client that was revoked meanwhile.
func (s *Server) keepClient(ctx context.Context, id string) error {
	if isDocument(id) {
		return nil
	}
	_, err := s.clients.Update(ctx, id, func(c *client, found bool) (time.Time, error) {
		if !found {
			return time.Time{}, unknownClient()
		}
		c.Allowed = true
		return time.Now().Add(allowedClientLife), nil
	})
	return err
}
