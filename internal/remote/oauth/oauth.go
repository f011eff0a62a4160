// Package oauth is the OAuth 2.1 authorization server of serve and gateway,
// and the check of every token that they are shown. All that must hold across
// restarts and gateways is in the identity store.
package oauth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"gangway/internal/config"
	"gangway/internal/identity"
)

const (
	// ResourceMetadataPath starts discovery. The resource's own path follows it.
	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
	// ServerMetadataPath lists the endpoints.
	ServerMetadataPath = "/.well-known/oauth-authorization-server"

	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token"
	registerPath  = "/oauth/register"
	revokePath    = "/oauth/revoke"
)

// Options are what a Server needs.
type Options struct {
	Directory *identity.Directory
	// PublicURL is an origin. It is the issuer, and tokens are good only there.
	PublicURL string
	Settings  config.OAuth
	Log       *slog.Logger
}

// Server issues and checks tokens.
type Server struct {
	records
	issuer    string
	settings  config.OAuth
	log       *slog.Logger
	documents *documents
	page      func() *template.Template
	// strangers is held while the password from an unknown browser is checked.
	strangers chan struct{}
}

// New returns a server, without touching the store.
func New(options Options) *Server {
	return &Server{
		records: recordsIn(options.Directory), issuer: strings.TrimSuffix(options.PublicURL, "/"),
		settings: options.Settings, log: cmp.Or(options.Log, slog.Default()),
		documents: newDocuments(options.Settings.PrivateClientHosts), page: sync.OnceValue(parsePage),
		strangers: make(chan struct{}, 1),
	}
}

// Routes adds the metadata documents and the endpoints under /oauth/.
func (s *Server) Routes(mux *http.ServeMux) {
	for _, path := range resourcePaths() {
		mux.HandleFunc("GET "+ResourceMetadataPath+path, s.describeResource(path))
	}
	mux.HandleFunc("GET "+ServerMetadataPath, s.describeServer)
	mux.HandleFunc("GET "+authorizePath, s.authorize)
	mux.HandleFunc("POST "+authorizePath, s.authorize)
	mux.HandleFunc("POST "+registerPath, endpoint(s, http.StatusCreated, s.register))
	mux.HandleFunc("POST "+tokenPath, endpoint(s, http.StatusOK, s.token))
	mux.HandleFunc("POST "+revokePath, endpoint(s, http.StatusOK, s.revoke))
}

type records struct {
	directory *identity.Directory
	clients   identity.Table[client]
	grants    identity.Table[grant]
	counters  identity.Table[counter]
	proofs    identity.Table[bool]
}

func recordsIn(d *identity.Directory) records {
	return records{
		directory: d,
		clients:   identity.NewTable[client](d.Store, "oauth-client"),
		grants:    identity.NewTable[grant](d.Store, "oauth-grant"),
		counters:  identity.NewTable[counter](d.Store, "oauth-counter"),
		proofs:    identity.NewTable[bool](d.Store, "oauth-proof"),
	}
}

// digest is the hash of PKCE and DPoP, and all that is stored of a secret.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func hashesTo(secret, hash string) bool {
	return subtle.ConstantTimeCompare([]byte(digest(secret)), []byte(hash)) == 1
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
