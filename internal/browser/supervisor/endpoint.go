package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"

	"gangway/internal/browser"
	"gangway/internal/browser/devtools"
	"gangway/internal/fault"
	"gangway/internal/platform/outbound"
)

const endpointPatience = 20 * time.Second

// endpoint is a browser that somebody else started with a debugging port.
type endpoint struct{}

func (endpoint) Connect(ctx context.Context, choice browser.Choice) (*Link, error) {
	ctx, cancel := context.WithTimeout(ctx, endpointPatience)
	defer cancel()
	conn, err := dialEndpoint(ctx, choice.Endpoint)
	if err != nil {
		// The address may hold a key, so it stays out of the log too.
		if addressed, ok := errors.AsType[*url.Error](err); ok {
			err = addressed.Err
		}
		return nil, fault.New(fault.Unavailable, "endpoint_unreachable", "No browser answers at the configured debugging endpoint.").
			WithHint("Ask the owner to start it with --remote-debugging-port and a --user-data-dir, or to correct [browser] endpoint.").WithCause(err)
	}
	return &Link{Conn: devtools.New(devtools.WebSocket(conn))}, nil
}

// dialEndpoint talks to the configured host alone: it uses no proxy and follows no redirect.
func dialEndpoint(ctx context.Context, configured string) (*websocket.Conn, error) {
	address, err := url.Parse(configured)
	if err != nil {
		return nil, err
	}
	client := &http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: outbound.NoRedirect,
	}
	defer client.CloseIdleConnections()
	if strings.HasPrefix(address.Scheme, "http") {
		if address.Path, err = socketPath(ctx, client, address); err != nil {
			return nil, err
		}
	}
	conn, _, err := websocket.Dial(ctx, address.String(), &websocket.DialOptions{HTTPClient: client})
	return conn, err
}

// socketPath asks for the path of the browser's WebSocket, which changes with every start.
func socketPath(ctx context.Context, client *http.Client, address *url.URL) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.JoinPath("json", "version").String(), nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var version struct {
		Socket string `json:"webSocketDebuggerUrl"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&version) != nil || version.Socket == "" {
		return "", fmt.Errorf("/json/version names no WebSocket (%s)", response.Status)
	}
	socket, err := url.Parse(version.Socket)
	if err != nil {
		return "", err
	}
	return socket.Path, nil
}
