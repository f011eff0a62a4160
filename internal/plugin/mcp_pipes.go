package plugin

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"gangway/internal/fault"
)

// pipes replace the SDK's transport, which ends at a program's first banner, and queues a flood without bound.
type pipes struct {
	input   *os.File
	writing sync.Mutex
	lines   *bufio.Scanner
	noise   *rate.Limiter
	// awaited counts the calls that have had no answer.
	awaited atomic.Int64
	changed func()
	// hungUp says that the program ended the connection before it was closed here.
	ended, closed, hungUp atomic.Bool
	flood                 atomic.Pointer[fault.Error]
}

func newPipes(input, output *os.File, changed func()) *pipes {
	p := &pipes{input: input, lines: bufio.NewScanner(output), noise: newNoiseLimit(), changed: changed}
	p.lines.Buffer(nil, MaxMessageBytes)
	return p
}

func (p *pipes) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *pipes) SessionID() string { return "" }

func (p *pipes) Close() error {
	p.closed.Store(true)
	return p.input.Close()
}

func (p *pipes) end() {
	p.hungUp.CompareAndSwap(false, !p.closed.Load())
	p.ended.Store(true)
}

func (p *pipes) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		p.awaited.Add(1)
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err = p.input.Write(append(line, '\n')); err != nil {
		p.end()
	}
	return err
}

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		var message jsonrpc.Message
		if line := bytes.TrimLeft(p.lines.Bytes(), "\ufeff \t"); bytes.HasPrefix(line, []byte("{")) {
			message, _ = jsonrpc.DecodeMessage(bytes.Clone(line)) // What is no message is noise.
		}
		if _, answers := message.(*jsonrpc.Response); answers && p.awaited.Load() > 0 {
			p.awaited.Add(-1)
			return message, nil
		}
		request, _ := message.(*jsonrpc.Request)
		weight := len(p.lines.Bytes()) + messageWeight
		if request != nil && request.IsCall() {
			// Its answer waits in memory until the program reads it.
			weight += 16 << 10
		}
		switch {
		case !p.noise.AllowN(time.Now(), weight):
			return nil, p.drown("It flooded its output, and was stopped.")
		case request == nil:
		case request.IsCall():
			return request, nil
		case request.Method == "notifications/tools/list_changed":
			p.changed()
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, p.drown("It sent a message of more than 8 MiB, and was stopped.")
	}
	p.end()
	return nil, io.EOF
}

func (p *pipes) drown(message string) error {
	p.flood.Store(fault.New(fault.LimitExceeded, reasonFlood, "%s", message))
	p.end()
	return io.EOF
}
