package oauth

import (
	"net/http"
	"slices"
	"strings"
)

// The scopes. What a token may do comes from its account's role, so there is
// one for access.
const (
	accessScope  = "mcp"
	offlineScope = "offline_access"
)

// resourcePaths are the names of the one resource, this server. A client may
// try either transport with the same token.
func resourcePaths() []string { return []string{"/mcp", "/sse", ""} }

// checkResources takes none to mean this server, as older clients send none.
func (s *Server) checkResources(resources []string) error {
	for _, resource := range resources {
		cut := min(len(resource), len(s.issuer))
		ours := strings.EqualFold(resource[:cut], s.issuer) && slices.Contains(resourcePaths(), strings.TrimSuffix(resource[cut:], "/"))
		if !ours && resource != "" {
			return refuse("invalid_target", "The resource must be %s/mcp.", s.issuer)
		}
	}
	return nil
}

// resourceMetadata is that of RFC 9728.
type resourceMetadata struct {
	Resource             string   `json:"resource"`
	Name                 string   `json:"resource_name"`
	AuthorizationServers []string `json:"authorization_servers"`
	Scopes               []string `json:"scopes_supported"`
	BearerMethods        []string `json:"bearer_methods_supported"`
	DPoPAlgorithms       []string `json:"dpop_signing_alg_values_supported"`
}

func (s *Server) describeResource(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, resourceMetadata{
			Resource: s.issuer + path, Name: "Gangway", AuthorizationServers: []string{s.issuer},
			Scopes: []string{accessScope}, BearerMethods: []string{"header"}, DPoPAlgorithms: strings.Fields(proofAlgorithms),
		})
	}
}

// serverMetadata is that of RFC 8414.
type serverMetadata struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	RevocationEndpoint    string   `json:"revocation_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	ResponseTypes         []string `json:"response_types_supported"`
	ResponseModes         []string `json:"response_modes_supported"`
	GrantTypes            []string `json:"grant_types_supported"`
	TokenAuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	DPoPAlgorithms        []string `json:"dpop_signing_alg_values_supported"`
	IssuerInResponse      bool     `json:"authorization_response_iss_parameter_supported"`
	ClientDocuments       bool     `json:"client_id_metadata_document_supported"`
}

func (s *Server) describeServer(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, serverMetadata{
		Issuer: s.issuer, AuthorizationEndpoint: s.issuer + authorizePath, TokenEndpoint: s.issuer + tokenPath,
		RegistrationEndpoint: s.issuer + registerPath, RevocationEndpoint: s.issuer + revokePath,
		Scopes: []string{accessScope, offlineScope}, ResponseTypes: []string{"code"}, ResponseModes: []string{"query"},
		GrantTypes: []string{codeGrant, refreshGrant}, TokenAuthMethods: authMethods(), RevocationAuthMethods: authMethods(),
		ChallengeMethods: []string{"S256"}, DPoPAlgorithms: strings.Fields(proofAlgorithms), IssuerInResponse: true, ClientDocuments: true,
	})
}
