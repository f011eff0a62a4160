package oauth

import (
	"context"
	"crypto"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"gangway/internal/identity"
)

const (
	proofAlgorithms = "ES256 ES384 ES512 EdDSA PS256 RS256"
	maxProofBytes   = 8 << 10
	// proofSkew is how far a proof's time may be from ours, either way.
	proofSkew = time.Minute
)

// proof is a checked DPoP proof (RFC 9449). The zero value stands for none.
type proof struct {
	// key is the thumbprint of the key that signed it.
	key string
	id  string
}

func badProof(problem string) *refusal {
	return refuse("invalid_dpop_proof", "The DPoP proof %s.", problem)
}

// readProof checks all but replay. accessToken is empty at the token endpoint.
func (s *Server) readProof(r *http.Request, accessToken string) (proof, error) {
	headers := r.Header.Values("DPoP")
	if len(headers) == 0 {
		return proof{}, nil
	}
	if len(headers) > 1 || len(headers[0]) > maxProofBytes {
		return proof{}, badProof("must be one header of at most 8 KiB")
	}
	payload, key, err := verifyProof(headers[0])
	if err != nil {
		return proof{}, err
	}
	var claims struct {
		ID        string  `json:"jti"`
		Method    string  `json:"htm"`
		URL       string  `json:"htu"`
		Issued    float64 `json:"iat"`
		TokenHash string  `json:"ath"`
	}
	switch {
	case json.Unmarshal(payload, &claims) != nil, claims.ID == "":
		return proof{}, badProof("needs jti, htm, htu and iat")
	case claims.Method != r.Method, !s.isURLOf(r, claims.URL):
		return proof{}, badProof("is for another method or URL")
	case math.Abs(float64(time.Now().Unix())-claims.Issued) > proofSkew.Seconds():
		return proof{}, badProof("is dated more than a minute from now")
	case accessToken != "" && claims.TokenHash != digest(accessToken):
		return proof{}, badProof("is for another access token")
	}
	return proof{key: key, id: claims.ID}, nil
}

func verifyProof(compact string) (payload []byte, thumbprint string, err error) {
	var algorithms []jose.SignatureAlgorithm
	for name := range strings.FieldsSeq(proofAlgorithms) {
		algorithms = append(algorithms, jose.SignatureAlgorithm(name))
	}
	signed, err := jose.ParseSignedCompact(compact, algorithms)
	if err != nil {
		return nil, "", badProof("must be a JWT signed with one of " + proofAlgorithms)
	}
	header := signed.Signatures[0].Protected
	key := header.JSONWebKey
	if header.ExtraHeaders[jose.HeaderType] != "dpop+jwt" || key == nil || !key.IsPublic() {
		return nil, "", badProof("needs the typ dpop+jwt and a public jwk")
	}
	if public, ok := key.Key.(*rsa.PublicKey); ok && (public.N.BitLen() < 2048 || public.N.BitLen() > 8192) {
		return nil, "", badProof("needs an RSA key of 2048 to 8192 bits")
	}
	payload, err = signed.Verify(key)
	sum, unnamed := key.Thumbprint(crypto.SHA256)
	if err != nil || unnamed != nil {
		return nil, "", badProof("is not signed by its jwk")
	}
	return payload, base64.RawURLEncoding.EncodeToString(sum), nil
}

// isURLOf goes by the public URL, since a proxy may have changed the Host.
func (s *Server) isURLOf(r *http.Request, claimed string) bool {
	address, err := url.Parse(claimed)
	if err != nil {
		return false
	}
	host := strings.TrimSuffix(address.Host, map[string]string{"https": ":443", "http": ":80"}[address.Scheme])
	return strings.EqualFold(address.Scheme+"://"+host, s.issuer) && address.Path == r.URL.Path
}

// spend refuses a replay, through any process. It comes after the token's own
// check, so that strangers cannot fill the store.
func (s *Server) spend(ctx context.Context, p proof) error {
	if p.key == "" {
		return nil
	}
	// A proof dated ahead is good for two skews. The third is for gateways' clocks.
	_, err := s.proofs.Put(ctx, digest(p.key+p.id), true, 0, time.Now().Add(3*proofSkew))
	if errors.Is(err, identity.ErrConflict) {
		return badProof("was used before")
	}
	return err
}
