package supervisor

import (
	"context"

	"gangway/internal/browser"
	"gangway/internal/browser/bridge"
	"gangway/internal/browser/devtools"
)

// Source is a way into one browser.
type Source interface {
	// Connect is called, one at a time, whenever a call finds no live link.
	// The link outlives ctx. A coded error reaches the caller unchanged.
	Connect(ctx context.Context, choice browser.Choice) (*Link, error)
}

// Link is a connection that looks like one to a whole browser.
type Link struct {
	*devtools.Conn
	// Process is set if the browser is ours to end.
	Process *devtools.Process
}

// release closes a browser of ours, and lets go of any other.
func (l *Link) release() {
	if l.Process != nil {
		l.Process.Quit()
	}
	_ = l.Close()
}

// abandon is release for a browser that does not answer.
func (l *Link) abandon() {
	_ = l.Close()
	if l.Process != nil {
		l.Process.Kill()
	}
}

func (s *Supervisor) newSource(way browser.Way) Source {
	switch way {
	case browser.Endpoint:
		return endpoint{}
	case browser.Extension:
		return extension{bridge.In(s.stateDir)}
	default:
		return managed{s.dir}
	}
}
