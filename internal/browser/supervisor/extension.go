package supervisor

import (
	"context"

	"gangway/internal/browser"
	"gangway/internal/browser/bridge"
	"gangway/internal/browser/devtools"
)

// extension is the person's everyday browser.
type extension struct{ bridge bridge.Bridge }

func (e extension) Connect(ctx context.Context, _ browser.Choice) (*Link, error) {
	link, err := e.bridge.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &Link{Conn: devtools.New(link)}, nil
}
