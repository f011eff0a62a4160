package ident

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest is the SHA-256 of content, in hex.
func Digest[T string | []byte](content T) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}
