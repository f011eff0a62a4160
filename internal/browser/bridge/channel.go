package bridge

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"
)

const (
	// protocol is the WebSocket subprotocol. The far end is the extension's channel.js.
	protocol  = "gangway.1"
	saltBytes = 32
	// The limits of one message, before and after the far end has proved itself.
	strangerLimit = 1 << 10
	messageLimit  = 193 << 20
)

// channel seals every message with keys that only the holders of a secret can derive. A proof at the
// start alone would not do: another user could take the port for a moment, pass the proof on, and stay between.
type channel struct {
	socket             *websocket.Conn
	incoming, outgoing *direction
}

// direction counts its messages for nonces, so none can be replayed, dropped or reordered.
type direction struct {
	sync.Mutex
	cipher.AEAD
	count uint64
}

func newDirection(secret string, salt []byte, sender string) (*direction, error) {
	key, err := hkdf.Key(sha256.New, []byte(secret), salt, protocol+" "+sender, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCM(block)
	return &direction{AEAD: sealer}, err
}

func (d *direction) nextNonce() []byte {
	d.count++
	return binary.BigEndian.AppendUint64(make([]byte, 4), d.count-1)
}

// authenticate exchanges salts, and returns once the far end has sealed a message with the secret.
func authenticate(ctx context.Context, socket *websocket.Conn, secret string) (*channel, error) {
	socket.SetReadLimit(strangerLimit)
	_, theirs, err := socket.Read(ctx)
	if err != nil {
		return nil, err
	}
	if len(theirs) != saltBytes {
		return nil, errors.New("the first message is no salt")
	}
	ours := make([]byte, saltBytes)
	rand.Read(ours)
	if err := socket.Write(ctx, websocket.MessageBinary, ours); err != nil {
		return nil, err
	}
	c, salt := &channel{socket: socket}, slices.Concat(theirs, ours)
	if c.incoming, err = newDirection(secret, salt, "extension"); err != nil {
		return nil, err
	}
	if c.outgoing, err = newDirection(secret, salt, "gangway"); err != nil {
		return nil, err
	}
	if err := c.receive(ctx, &struct{}{}); err != nil {
		return nil, err
	}
	socket.SetReadLimit(messageLimit)
	return c, nil
}

func (c *channel) send(ctx context.Context, message any) error {
	plain, err := jsonv2.Marshal(message, chromedp.DefaultMarshalOptions)
	if err != nil {
		return err
	}
	c.outgoing.Lock()
	defer c.outgoing.Unlock()
	return c.socket.Write(ctx, websocket.MessageBinary, c.outgoing.Seal(plain[:0], c.outgoing.nextNonce(), plain, nil))
}

func (c *channel) receive(ctx context.Context, message any) error {
	c.incoming.Lock()
	defer c.incoming.Unlock()
	_, sealed, err := c.socket.Read(ctx)
	if err != nil {
		return err
	}
	plain, err := c.incoming.Open(sealed[:0], c.incoming.nextNonce(), sealed, nil)
	if err != nil {
		return err
	}
	return jsonv2.Unmarshal(plain, message, chromedp.DefaultUnmarshalOptions)
}

func (c *channel) close() {
	_ = c.socket.CloseNow() // It fails only if it is closed already.
}
