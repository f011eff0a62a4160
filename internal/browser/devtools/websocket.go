package devtools

import (
	"context"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"
)

// maxMessageBytes is the most that Chromium itself buffers for one connection.
const maxMessageBytes = 256 << 20

type socket struct{ conn *websocket.Conn }

// WebSocket is the transport that carries one message in each frame.
func WebSocket(conn *websocket.Conn) chromedp.Transport {
	conn.SetReadLimit(maxMessageBytes)
	return socket{conn}
}

func (s socket) Read(ctx context.Context, message *cdproto.Message) error {
	_, frame, err := s.conn.Read(ctx)
	if err != nil {
		return err
	}
	return decode(frame, message)
}

func (s socket) Write(ctx context.Context, message *cdproto.Message) error {
	frame, err := jsonv2.Marshal(message, chromedp.DefaultMarshalOptions)
	if err != nil {
		return err
	}
	return s.conn.Write(ctx, websocket.MessageText, frame)
}

func (s socket) Close() error { return s.conn.CloseNow() }
