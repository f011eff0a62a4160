package bridge

import (
	"context"

	"gangway/extension"
	"gangway/internal/fault"
	"gangway/internal/platform/filelock"
)

// State is how the extension stands.
type State string

// The states. Only the first two can serve a call.
const (
	InControl   State = "in_control"
	Ready       State = "ready"
	Stopped     State = "stopped"
	Unreachable State = "unreachable"
	Unpaired    State = "unpaired"
)

// Status is what a check of the extension found.
type Status struct {
	State   State  `json:"state"`
	Browser string `json:"browser,omitempty"`
	Port    int    `json:"port,omitempty"`
	// Folder is the default one, if the extension is unpacked there.
	Folder string `json:"folder,omitempty"`
	// Outdated says that the browser runs another build than this binary's.
	Outdated bool   `json:"outdated,omitempty"`
	Problem  string `json:"problem,omitempty"`
}

// Check asks the extension itself, unless the supervisor is connected to it.
func (b Bridge) Check(ctx context.Context) Status {
	var status Status
	if extension.BuildIn(b.Folder()) != "" {
		status.Folder = b.Folder()
	}
	paired, err := b.pairing()
	if err != nil {
		status.State, status.Problem = Unpaired, fault.From(err).Message
		return status
	}
	status.Browser, status.Port = paired.Browser, paired.Port
	if held, _ := filelock.Held(b.lockFile()); held { // In doubt, the extension is asked.
		status.State = InControl
		return status
	}
	arrived, err := b.await(ctx, paired)
	if err != nil {
		status.State, status.Problem = Unreachable, fault.From(err).Message
		return status
	}
	arrived.close()
	status.State, status.Browser, status.Outdated = Ready, arrived.Browser, arrived.Build != extension.Build()
	if arrived.Stopped {
		status.State = Stopped
	}
	return status
}
