package bridge

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/coder/websocket"

	"gangway/extension"
)

const handshakeLimit = 10 * time.Second

// welcome is Gangway's first message, and so its proof.
type welcome struct {
	Build string `json:"build"`
	// Secret is the lasting one, which a pairing code buys.
	Secret string `json:"secret,omitempty"`
}

// Peer is what the extension says of itself, in answer to the welcome.
type Peer struct {
	Browser string `json:"browser"`
	Build   string `json:"build"`
	Stopped bool   `json:"stopped"`
}

type arrival struct {
	*channel
	Peer
}

func listen(port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
}

// admit waits for the first extension that knows a secret, and closes the listener.
// Strangers are turned away meanwhile, and hold nobody up.
func admit(ctx context.Context, listener net.Listener, secret string, greeting welcome) (arrival, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	arrivals := make(chan arrival)
	server := &http.Server{ReadTimeout: handshakeLimit, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// No web page can send this Origin. Any program can, so the secret decides.
		if r.Header.Get("Origin") != extension.Origin || r.Host != listener.Addr().String() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{protocol}, OriginPatterns: []string{extension.ID}})
		if err != nil {
			return
		}
		if arrived, err := greet(ctx, socket, secret, greeting); err == nil {
			select {
			case arrivals <- arrived:
				return
			case <-ctx.Done():
			}
		}
		_ = socket.CloseNow() // A stranger is owed no reason.
	})
	server.SetKeepAlivesEnabled(false)
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	defer listener.Close()
	defer server.Close()
	select {
	case arrived := <-arrivals:
		return arrived, nil
	case <-ctx.Done():
		return arrival{}, ctx.Err()
	}
}

func greet(ctx context.Context, socket *websocket.Conn, secret string, greeting welcome) (arrived arrival, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	if arrived.channel, err = authenticate(ctx, socket, secret); err != nil {
		return arrived, err
	}
	if err := arrived.send(ctx, greeting); err != nil {
		return arrived, err
	}
	err = arrived.receive(ctx, &arrived.Peer)
	return arrived, err
}
