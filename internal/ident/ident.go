// Package ident makes the identifiers of calls, changes, jobs and traces.
package ident

import (
	"crypto/rand"
	"strings"
	"time"
)

// randomLength gives 80 random bits: unguessable, and cheap in tokens.
const randomLength = 16

// New returns an identifier such as "job_k3v7q2m5x6a4b7cd".
func New(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:randomLength])
}

// NewOrdered is [New] with 20 of its bits given to the time, so that ids made
// together lie together in an index.
func NewOrdered(prefix string) string {
	id := []byte(New(prefix))
	for i, now := 3, time.Now().UnixMilli()>>3; i >= 0; i, now = i-1, now>>5 {
		id[len(prefix)+1+i] = "234567abcdefghijklmnopqrstuvwxyz"[now&31]
	}
	return string(id)
}

// Valid reports whether id has the form that New gives it, which makes it
// safe to use as a file name.
func Valid(prefix, id string) bool {
	random, ok := strings.CutPrefix(id, prefix+"_")
	return ok && len(random) == randomLength && strings.Trim(random, "abcdefghijklmnopqrstuvwxyz234567") == ""
}
