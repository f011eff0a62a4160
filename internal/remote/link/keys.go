package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"slices"
)

// What a signature is for is signed too, so that none serves another purpose.
const (
	forCall     = "gangway link call"
	forStanding = "gangway link standing"
	forHandover = "gangway link handover"
)

// Keyring is the secret that all gateways of a fleet sign with. It is plain
// data, to be stored as JSON.
type Keyring struct {
	Key ed25519.PrivateKey `json:"key"`
	// Handovers, oldest first, lead a machine from any earlier key to this one.
	Handovers []Handover `json:"handovers,omitempty"`
}

// Handover is a retired key's word for the next.
type Handover struct {
	From      ed25519.PublicKey `json:"from"`
	To        ed25519.PublicKey `json:"to"`
	Signature []byte            `json:"signature"`
}

// NewKeyring makes a fleet's first key.
func NewKeyring() Keyring {
	_, key, _ := ed25519.GenerateKey(rand.Reader) // The system's source never fails.
	return Keyring{Key: key}
}

// Rotate returns a keyring with a new key, and without the old one. Machines
// follow by themselves, however long they were away.
func (k Keyring) Rotate() Keyring {
	next := NewKeyring()
	handover := Handover{From: k.public(), To: next.public(), Signature: ed25519.Sign(k.Key, digest(forHandover, next.public()))}
	next.Handovers = append(slices.Clone(k.Handovers), handover)
	return next
}

func (k Keyring) public() ed25519.PublicKey { return k.Key.Public().(ed25519.PublicKey) }

// seal returns a signature and what it signs.
func (k Keyring) seal(purpose string, value any) []byte {
	body, _ := json.Marshal(value) // The link's own messages always encode.
	return append(ed25519.Sign(k.Key, digest(purpose, body)), body...)
}

// follow returns the newest key that handovers lead to.
func follow(key ed25519.PublicKey, handovers []Handover) ed25519.PublicKey {
	for _, handover := range handovers {
		if key.Equal(handover.From) && verify(key, digest(forHandover, handover.To), handover.Signature) {
			key = handover.To
		}
	}
	return key
}

func verify(key ed25519.PublicKey, digest, signature []byte) bool {
	return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, digest, signature)
}

// digest spares Ed25519 its two passes over 16 MiB of arguments.
func digest(purpose string, body []byte) []byte {
	sum := sha256.Sum256(body)
	return append([]byte(purpose), sum[:]...)
}
