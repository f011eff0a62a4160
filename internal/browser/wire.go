// Package browser is how a server reaches the one supervisor that holds every browser
// connection of a state directory. It starts that supervisor on first use.
package browser

import (
	"encoding/json"
	"path/filepath"
	"time"

	"gangway/internal/config"
	"gangway/internal/fault"
)

// Version is that of the wire, and of the files in [Dir]. Raise it when an operation changes its meaning.
const Version = 1

// SupervisorCommand is the hidden command that runs the supervisor.
const SupervisorCommand = "supervise-browser"

// CallLimit ends any operation. It leaves the longest wait time to give its own answer.
const CallLimit = 52 * time.Second

// Dir is the owner-only folder of everything that concerns browsers.
type Dir string

// DirOf is the Dir of a state directory.
func DirOf(stateDir string) Dir { return Dir(filepath.Join(stateDir, "browser")) }

// Path names something in the folder.
func (d Dir) Path(names ...string) string {
	return filepath.Join(string(d), filepath.Join(names...))
}

// Socket is where the supervisor listens.
func (d Dir) Socket() string { return d.Path("socket") }

// Token holds the proof that a caller can read the state directory. Some sandboxes
// hide its files but cannot keep a command from connecting to a socket.
func (d Dir) Token() string { return d.Path("token") }

// Lifeline is held while the supervisor lives, and keeps its last words.
func (d Dir) Lifeline() string { return d.Path("supervisor.log") }

// Profiles holds a folder for each managed profile.
func (d Dir) Profiles() string { return d.Path("profiles") }

// Way is one of the ways into a browser.
type Way string

// The ways.
const (
	Managed   Way = "managed"
	Endpoint  Way = "endpoint"
	Extension Way = "extension"
)

// Choice is the browser that a caller means. It travels with each request,
// because the servers that share a supervisor may be configured differently.
type Choice struct {
	config.Browser
	// Env is for a managed browser.
	Env []string
}

// Way is how the chosen browser is reached.
func (c Choice) Way() Way {
	switch {
	case c.Extension:
		return Extension
	case c.Endpoint != "":
		return Endpoint
	}
	return Managed
}

// Greeting opens a connection. From then on the supervisor does not exit for being idle,
// so a request is never sent to one that is leaving.
type Greeting struct {
	Version int `json:"version"`
}

// Request is the one message of a client. Closing the connection cancels it.
type Request struct {
	Token  string          `json:"token"`
	Op     string          `json:"op"`
	Choice Choice          `json:"choice"`
	Tab    string          `json:"tab,omitempty"`
	Input  json.RawMessage `json:"input"`
}

// Response ends a connection.
type Response struct {
	Output any          `json:"output,omitempty"`
	Error  *fault.Error `json:"error,omitempty"`
	// Cause is for the server's log.
	Cause string `json:"cause,omitempty"`
}

// Outdated is the error for a supervisor of another release.
func Outdated() *fault.Error {
	return fault.New(fault.Unavailable, "supervisor_outdated", "The browser is held by another release of Gangway.").
		WithHint("Ask the owner to run `gangway browser stop`, which closes managed tabs, and to restart older servers.").WithRetry(false)
}
