package oauth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

// Connection is an app that holds working tokens of an account.
type Connection struct {
	ClientID string `json:"client_id"`
	// ClientName is the app's own choice, less any control characters.
	ClientName string `json:"client_name"`
	AccountID  string `json:"account_id"`
	Redirect   string `json:"redirect"`
	Logins     int    `json:"logins"`
	// LastUsed is when it last got a token.
	LastUsed time.Time `json:"last_used"`
}

// Connections lists them by account and name.
func Connections(ctx context.Context, directory *identity.Directory) ([]Connection, error) {
	rows, err := recordsIn(directory).grants.List(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b identity.Row[grant]) int { return b.Value.Issued.Compare(a.Value.Issued) })
	connections, places := []Connection{}, map[[2]string]int{}
	for _, row := range rows {
		g := row.Value
		_, err := directory.Current(ctx, g.Account, g.Epoch)
		if g.Issued.IsZero() || fault.Is(err, fault.AuthenticationFailed) {
			continue
		}
		if err != nil {
			return nil, err
		}
		pair := [2]string{g.Account, g.Client}
		if _, listed := places[pair]; !listed {
			places[pair] = len(connections)
			connections = append(connections, Connection{ClientID: g.Client, ClientName: g.ClientName, AccountID: g.Account, Redirect: g.Redirect, LastUsed: g.Issued})
		}
		connections[places[pair]].Logins++
	}
	slices.SortStableFunc(connections, func(a, b Connection) int {
		return cmp.Or(cmp.Compare(a.AccountID, b.AccountID), cmp.Compare(a.ClientName, b.ClientName))
	})
	return connections, nil
}

// RevokeClient ends every sign-in of a client, and forgets its registration.
func RevokeClient(ctx context.Context, directory *identity.Directory, clientID string) error {
	r := recordsIn(directory)
	_, _, err := r.clients.Get(ctx, clientID)
	registered := err == nil
	if registered {
		err = r.clients.Delete(ctx, clientID, identity.Any)
	}
	if err != nil && !errors.Is(err, identity.ErrNotFound) {
		return err
	}
	grants, err := r.grants.List(ctx)
	if err != nil {
		return err
	}
	grants = slices.DeleteFunc(grants, func(row identity.Row[grant]) bool { return row.Value.Client != clientID })
	if len(grants) == 0 && !registered {
		return fault.New(fault.NotFound, "client_not_found", "There is no such client.").WithHint("`gangway account clients` shows their ids.")
	}
	for _, row := range grants {
		if err := r.grants.Delete(ctx, row.ID, identity.Any); err != nil {
			return err
		}
	}
	return nil
}
