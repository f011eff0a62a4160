// Package bridge pairs Gangway with its extension in a person's everyday browser, and carries the
// DevTools protocol to it. A port is open only while Gangway waits for the extension.
package bridge

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"time"

	"gangway/extension"
	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
)

const (
	pairingVersion = 1
	// CodeLife is how long a pairing code is good for.
	CodeLife = 10 * time.Minute
	// These ports lie below those that systems lend to outgoing connections.
	firstPort, portCount = 20000, 10000
)

// Bridge is the extension's side of one state directory.
type Bridge struct{ dir string }

// In returns the Bridge of a state directory. It touches nothing.
func In(stateDir string) Bridge { return Bridge{filepath.Join(stateDir, "browser-extension")} }

// Folder is where the extension is unpacked by default. It holds no secret.
func (b Bridge) Folder() string { return filepath.Join(b.dir, "unpacked") }

func (b Bridge) pairingFile() string { return filepath.Join(b.dir, "pairing.json") }

// pairing is the one browser that may connect.
type pairing struct {
	Version int    `json:"version"`
	Port    int    `json:"port"`
	Secret  string `json:"secret"`
	Browser string `json:"browser"`
}

func (b Bridge) pairing() (p pairing, err error) {
	content, err := os.ReadFile(b.pairingFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return p, fault.New(fault.Unavailable, "extension_not_paired", "No browser is paired with Gangway.").
			WithHint("Ask the owner to run `gangway browser setup`.").WithRetry(false)
	case err != nil:
		return p, err
	case json.Unmarshal(content, &p) != nil || p.Version != pairingVersion || p.Secret == "" || p.Port == 0:
		return p, fault.New(fault.IntegrityError, "pairing_unreadable", "The record of the paired browser is damaged, or from a newer Gangway.").
			WithHint("Ask the owner to run `gangway browser pair`.")
	}
	return p, nil
}

// Paired reports whether a browser has been paired.
func (b Bridge) Paired() bool {
	_, err := b.pairing()
	return err == nil
}

// Pair shows a one-time code and waits for an extension to spend it. That one then takes the place
// of any other. The code lives only in this process, so one that is read later is worth nothing.
func (b Bridge) Pair(ctx context.Context, show func(code string) error) (Peer, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return Peer{}, err
	}
	listener, port, err := listenAnywhere()
	if err != nil {
		return Peer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, CodeLife)
	defer cancel()
	code, secret := rand.Text(), rand.Text()
	if err := show(fmt.Sprintf("%d-%s", port, code)); err != nil {
		return Peer{}, errors.Join(err, listener.Close())
	}
	arrived, err := admit(ctx, listener, code, welcome{Build: extension.Build(), Secret: secret})
	if errors.Is(err, context.DeadlineExceeded) {
		return Peer{}, fault.New(fault.Timeout, "pairing_expired", "No browser used the code in time.").WithHint("Run `gangway browser pair` for a new one.")
	} else if err != nil {
		return Peer{}, err
	}
	defer arrived.close()
	return arrived.Peer, atomicfile.WriteJSON(b.pairingFile(), pairing{Version: pairingVersion, Port: port, Secret: secret, Browser: arrived.Browser})
}

func listenAnywhere() (listener net.Listener, port int, err error) {
	for range 20 {
		port = firstPort + mathrand.IntN(portCount)
		if listener, err = listen(port); err == nil {
			break
		}
	}
	return listener, port, err
}

// Reset forgets the paired browser, which ends its connection, and removes the default folder.
func (b Bridge) Reset() error {
	return errors.Join(atomicfile.RemovePath(b.pairingFile()), atomicfile.RemovePath(b.Folder()))
}
