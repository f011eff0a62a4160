package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
)

// StaticPrefix starts every static token, which tells it from an OAuth one.
const StaticPrefix = "gws_"

// Token is what is kept of a static bearer token.
type Token struct {
	ID        string    `json:"id"`
	Account   string    `json:"account"`
	Epoch     uint64    `json:"epoch"`
	Label     string    `json:"label,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// NewSecret returns prefix and 260 random bits.
func NewSecret(prefix string) string { return prefix + rand.Text() + rand.Text() }

func badToken() error {
	return fault.New(fault.AuthenticationFailed, "invalid_token", "The token is unknown, has expired or was revoked.").
		WithHint("Log in again, or ask the owner for a new token.")
}

// CreateToken returns the secret, which is not stored. A zero life is unlimited.
func (d *Directory) CreateToken(ctx context.Context, accountName, label string, life time.Duration) (secret string, token Token, err error) {
	account, err := d.Named(ctx, accountName)
	if err != nil {
		return "", token, err
	}
	if account.Disabled {
		return "", token, fault.New(fault.Conflict, "account_disabled", "The account %s is disabled.", account.Name).
			WithHint("Enable it first: gangway account enable %s", account.Name)
	}
	secret = NewSecret(StaticPrefix)
	token = Token{ID: ident.New("tok"), Account: account.ID, Epoch: account.Epoch, Label: label, CreatedAt: time.Now().UTC()}
	if life != 0 {
		token.ExpiresAt = token.CreatedAt.Add(life)
	}
	_, err = d.tokens.Put(ctx, ident.Digest(secret), token, Absent, token.ExpiresAt)
	return secret, token, err
}

// CheckToken returns the account of a static token, or authentication_failed.
func (d *Directory) CheckToken(ctx context.Context, secret string) (Account, error) {
	token, err := d.tokenReader.Get(ctx, ident.Digest(secret))
	if errors.Is(err, ErrNotFound) {
		err = badToken()
	}
	if err != nil {
		return Account{}, err
	}
	return d.Current(ctx, token.Account, token.Epoch)
}

// Tokens lists the static tokens that work, oldest first, and forgets the rest.
func (d *Directory) Tokens(ctx context.Context) ([]Token, error) {
	rows, err := d.tokens.List(ctx)
	if err != nil {
		return nil, err
	}
	live := []Token{}
	for _, row := range rows {
		if _, err = d.Current(ctx, row.Value.Account, row.Value.Epoch); err == nil {
			live = append(live, row.Value)
		} else if fault.Is(err, fault.AuthenticationFailed) {
			err = d.tokens.Delete(ctx, row.ID, Any)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(live, func(a, b Token) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return live, nil
}

// RevokeToken ends one static token, named by its id or by the secret itself.
func (d *Directory) RevokeToken(ctx context.Context, idOrSecret string) (Token, error) {
	rows, err := d.tokens.List(ctx)
	if err != nil {
		return Token{}, err
	}
	digest := ident.Digest(idOrSecret)
	for _, row := range rows {
		if row.Value.ID == idOrSecret || row.ID == digest {
			return row.Value, d.tokens.Delete(ctx, row.ID, Any)
		}
	}
	return Token{}, fault.New(fault.NotFound, "token_not_found", "There is no such token.").WithHint("`gangway token list` shows their ids.")
}
