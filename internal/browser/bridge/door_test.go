package bridge

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto"
	"github.com/coder/websocket"

	"gangway/e2e/harness"
	"gangway/extension"
	"gangway/internal/fault"
)

// knock plays the extension's half of the handshake.
func knock(t *testing.T, address, origin, secret string) (*channel, welcome, error) {
	ctx := t.Context()
	var greeting welcome
	socket, _, err := websocket.Dial(ctx, "ws://"+address, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}})
	if err != nil {
		return nil, greeting, err
	}
	c := &channel{socket: socket}
	t.Cleanup(c.close)
	ours := make([]byte, saltBytes)
	rand.Read(ours)
	harness.Check(t, socket.Write(ctx, websocket.MessageBinary, ours))
	_, theirs, err := socket.Read(ctx)
	harness.Check(t, err)
	c.outgoing, _ = newDirection(secret, slices.Concat(ours, theirs), "extension")
	c.incoming, _ = newDirection(secret, slices.Concat(ours, theirs), "gangway")
	harness.Check(t, c.send(ctx, struct{}{}))
	if err := c.receive(ctx, &greeting); err != nil {
		return nil, greeting, err
	}
	return c, greeting, c.send(ctx, Peer{Browser: "Test/1"})
}

func TestOnlyTheExtensionWithTheSecretIsAdmitted(t *testing.T) {
	listener, err := listen(0)
	harness.Check(t, err)
	address, admitted := listener.Addr().String(), make(chan arrival, 1)
	go func() {
		arrived, _ := admit(t.Context(), listener, "secret", welcome{})
		admitted <- arrived
	}()
	for _, origin := range []string{"", "null", "https://example.com", "http://" + address, "http://" + extension.ID, "chrome-extension://" + strings.Repeat("a", 32)} {
		if _, _, err := knock(t, address, origin, "secret"); err == nil || !strings.Contains(err.Error(), "403") {
			t.Errorf("origin %q: %v", origin, err)
		}
	}
	rebound := &websocket.DialOptions{Host: "rebound.example", HTTPHeader: http.Header{"Origin": {extension.Origin}}}
	if _, _, err := websocket.Dial(t.Context(), "ws://"+address, rebound); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("under another name: %v", err)
	}
	if _, _, err := knock(t, address, extension.Origin, "guess"); err == nil {
		t.Error("a wrong secret was welcomed")
	}
	silent, _, err := websocket.Dial(t.Context(), "ws://"+address, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {extension.Origin}}})
	harness.Check(t, err)
	t.Cleanup(func() { _ = silent.CloseNow() })

	far, _, err := knock(t, address, extension.Origin, "secret")
	harness.Check(t, err)
	near := <-admitted
	defer near.close()
	if _, _, err := knock(t, address, extension.Origin, "secret"); err == nil {
		t.Error("the port stayed open")
	}

	var message cdproto.Message
	harness.Check(t, far.send(t.Context(), cdproto.Message{ID: 7}))
	if err := near.receive(t.Context(), &message); err != nil || message.ID != 7 {
		t.Fatalf("got %+v, %v", message, err)
	}
	far.outgoing.count--
	harness.Check(t, far.send(t.Context(), cdproto.Message{ID: 7}))
	if near.receive(t.Context(), &message) == nil {
		t.Error("a repeated message was accepted")
	}
}

func TestPairingSpendsTheCode(t *testing.T) {
	b, codes, done := In(t.TempDir()), make(chan string, 1), make(chan error, 1)
	go func() {
		_, err := b.Pair(t.Context(), func(code string) error { codes <- code; return nil })
		done <- err
	}()
	port, code, _ := strings.Cut(<-codes, "-")
	_, greeting, err := knock(t, "127.0.0.1:"+port, extension.Origin, code)
	harness.Check(t, err)
	harness.Check(t, <-done)
	paired, err := b.pairing()
	if err != nil || paired.Secret != greeting.Secret || paired.Secret == code || fmt.Sprint(paired.Port) != port {
		t.Fatalf("stored %+v, %v", paired, err)
	}

	_, err = b.Pair(t.Context(), func(string) error { return context.Canceled })
	if still, _ := b.pairing(); err == nil || still != paired {
		t.Errorf("an abandoned pairing gave %v and left %+v", err, still)
	}
}

func TestConnectSaysWhatIsWrong(t *testing.T) {
	taken, err := listen(0)
	harness.Check(t, err)
	defer taken.Close()
	_, port, _ := strings.Cut(taken.Addr().String(), ":")
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for record, want := range map[string]string{
		"":                                       "extension_not_paired",
		"{":                                      "pairing_unreadable",
		`{"version":1,"port":1}`:                 "pairing_unreadable",
		`{"version":2,"port":1,"secret":"some"}`: "pairing_unreadable",
		`{"version":1,"port":` + port + `,"secret":"some"}`: "extension_port_taken",
	} {
		b := Bridge{t.TempDir()}
		if record != "" {
			harness.Check(t, os.WriteFile(b.pairingFile(), []byte(record), 0o600))
		}
		if _, err := b.Connect(over); err == nil || fault.From(err).Details.Reason != want {
			t.Errorf("%q: got %v, want %s", record, err, want)
		}
	}
}
