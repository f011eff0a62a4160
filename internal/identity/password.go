package identity

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"gangway/internal/fault"
)

const (
	minPasswordRunes = 8
	// MaxPasswordBytes is the longest password.
	MaxPasswordBytes = 1024
	maxHashing       = 2
)

// passwordHash is Argon2id, and carries its cost so that a later release can raise it.
type passwordHash struct {
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory_kib"`
	Salt      string `json:"salt"`
	Sum       []byte `json:"sum"`
}

// freshHash has the cost that OWASP recommends.
func freshHash() passwordHash {
	return passwordHash{Passes: 2, MemoryKiB: 19 << 10, Salt: rand.Text()}
}

// NewPassword returns a random one of 130 bits.
func NewPassword() string { return strings.ToLower(rand.Text()) }

// plain drops what a person cannot see: how a keyboard sends accents and
// spaces, and the blanks that pasting or a shell adds at the ends.
func plain(password string) string { return strings.TrimSpace(norm.NFKC.String(password)) }

func (d *Directory) sum(ctx context.Context, h passwordHash, password string) ([]byte, error) {
	select {
	case d.hashing <- struct{}{}:
		defer func() { <-d.hashing }()
		return argon2.IDKey([]byte(plain(password)), []byte(h.Salt), h.Passes, h.MemoryKiB, 1, 32), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *Directory) hash(ctx context.Context, password string) (h passwordHash, err error) {
	switch length := utf8.RuneCountInString(plain(password)); {
	case length < minPasswordRunes || len(password) > MaxPasswordBytes:
		return h, fault.New(fault.InvalidRequest, "invalid_password", "A password takes at least %d characters and at most %d bytes.", minPasswordRunes, MaxPasswordBytes).
			WithHint("Choose another, or leave out --password-stdin to have one made.")
	case !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl):
		return h, fault.New(fault.InvalidRequest, "invalid_password", "The password is not one line of UTF-8 text, so no login form could send it.").
			WithHint("Save it as UTF-8 without tabs or further lines, or leave out --password-stdin to have one made.")
	}
	h = freshHash()
	h.Sum, err = d.sum(ctx, h, password)
	return h, err
}

// Login checks a password. An unknown name, a wrong password and a disabled
// account take the same time, and give the same authentication_failed.
func (d *Directory) Login(ctx context.Context, name, password string) (Account, error) {
	refused := fault.New(fault.AuthenticationFailed, "wrong_password", "The account or the password is wrong.").
		WithHint("Try again, or ask the owner to run `gangway account rotate-password`.")
	if len(password) > MaxPasswordBytes {
		return Account{}, refused
	}
	s, _, err := d.seat(ctx, name)
	if err != nil {
		return Account{}, err
	}
	if !s.taken() {
		s.Password = freshHash()
	}
	sum, err := d.sum(ctx, s.Password, password)
	if err != nil {
		return Account{}, err
	}
	if subtle.ConstantTimeCompare(sum, s.Password.Sum) != 1 || s.Account.Disabled {
		return Account{}, refused
	}
	return s.Account, nil
}
