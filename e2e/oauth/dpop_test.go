//go:build hosts

package oauth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

// holder signs proofs without the library that checks them.
type holder struct {
	*site
	key *ecdsa.PrivateKey
	// jwk is in the canonical form of RFC 7638.
	jwk string
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func newHolder(s *site) holder {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(s.T, err)
	point, err := key.PublicKey.Bytes()
	harness.Check(s.T, err)
	return holder{s, key, fmt.Sprintf(`{"crv":"P-256","kty":"EC","x":%q,"y":%q}`, encode(point[1:33]), encode(point[33:]))}
}

func (h holder) sign(header, claims fields) string {
	allHeader := fields{"typ": "dpop+jwt", "alg": "ES256", "jwk": json.RawMessage(h.jwk)}
	allClaims := fields{"jti": rand.Text(), "htm": "POST", "htu": h.public + "/oauth/token", "iat": time.Now().Unix()}
	maps.Copy(allHeader, header)
	maps.Copy(allClaims, claims)
	var parts []string
	for _, part := range []fields{allHeader, allClaims} {
		text, err := json.Marshal(part)
		harness.Check(h.T, err)
		parts = append(parts, encode(text))
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, ".")))
	r, s, err := ecdsa.Sign(rand.Reader, h.key, sum[:])
	harness.Check(h.T, err)
	return strings.Join(append(parts, encode(slices.Concat(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))))), ".")
}

func TestDPoPBindsAccess(t *testing.T) {
	s := newSite(t, "", "--public-url", "https://tunnel.example")
	a, own, thief := s.register(nil), newHolder(s), newHolder(s)
	tokens := s.post("/oauth/token", a.codeForm(a.code()), "DPoP", own.sign(nil, nil)).expect(200)
	if tokens.field("token_type") != "DPoP" {
		t.Fatal(tokens.text)
	}
	access := tokens.field("access_token")
	proof := func(h holder, header, changes fields) string {
		claims := fields{"htu": s.public + "/mcp", "ath": digest(access)}
		maps.Copy(claims, changes)
		return h.sign(header, claims)
	}
	call := func(at *site, proof string) response { return at.write("Authorization", "DPoP "+access, "DPoP", proof) }

	good := proof(own, nil, fields{"htu": "https://Tunnel.example:443/mcp"})
	call(s, good).expect(200)
	call(s.twin(), good).refused(401, "invalid_dpop_proof")
	s.rejects(access)
	s.write("Authorization", "DPoP "+access).refused(401, "invalid_dpop_proof")
	call(s, proof(thief, nil, nil)).refused(401, "invalid_token")
	for _, bad := range []string{
		"x", proof(thief, fields{"jwk": json.RawMessage(own.jwk)}, nil),
		proof(own, fields{"typ": "JWT"}, nil), proof(own, fields{"typ": []int{1}}, nil), proof(own, fields{"jwk": nil}, nil),
		proof(own, fields{"alg": "none"}, nil), proof(own, fields{"alg": "HS256"}, nil),
		proof(own, nil, fields{"htm": "GET"}), proof(own, nil, fields{"htu": s.address + "/mcp"}), proof(own, nil, fields{"htu": s.public + "/sse"}),
		proof(own, nil, fields{"ath": digest("other")}), proof(own, nil, fields{"jti": ""}),
		proof(own, nil, fields{"iat": time.Now().Unix() - 300}), proof(own, nil, fields{"iat": time.Now().Unix() + 300}),
	} {
		r := call(s, bad)
		r.refused(401, "invalid_dpop_proof")
		if challenge := r.Header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, `DPoP algs="ES256`) {
			t.Fatalf("the challenge is %s", challenge)
		}
	}
	call(s, proof(own, nil, nil)).expect(200)
}

func TestDPoPBindsCodeAndRefresh(t *testing.T) {
	s := newSite(t, "refresh_grace_seconds = 0")
	a, own, thief := s.register(nil), newHolder(s), newHolder(s)
	form := a.codeForm(a.code("dpop_jkt", digest(own.jwk)))
	s.post("/oauth/token", form).refused(400, "invalid_dpop_proof")
	s.post("/oauth/token", form, "DPoP", thief.sign(nil, nil)).refused(400, "invalid_grant")
	tokens := s.post("/oauth/token", form, "DPoP", own.sign(nil, nil)).expect(200)

	a.refresh(tokens).refused(400, "invalid_dpop_proof")
	a.refresh(tokens, "DPoP", thief.sign(nil, nil)).refused(400, "invalid_grant")
	proof := own.sign(nil, nil)
	next := a.refresh(tokens, "DPoP", proof).expect(200)
	a.refresh(tokens, "DPoP", proof).refused(400, "invalid_dpop_proof")
	a.refresh(next, "DPoP", proof).refused(400, "invalid_dpop_proof")
	a.refresh(next, "DPoP", own.sign(nil, nil)).expect(200)

	strict := s.register(fields{"dpop_bound_access_tokens": true})
	strict.redeem(strict.code()).refused(400, "invalid_dpop_proof")
}
