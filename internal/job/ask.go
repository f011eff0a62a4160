package job

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"time"

	"gangway/internal/fault"
)

// After a control request with askAction, the supervisor sends an empty
// askReply, the server its question, and the supervisor the real askReply.
const askAction action = "ask"

// maxAskBytes bounds a question and its answer.
const maxAskBytes = 1 << 20

type askReply struct {
	Answer json.RawMessage `json:"answer,omitempty"`
	Error  *fault.Error    `json:"error,omitempty"`
}

// Handler answers [Engine.Ask], on a goroutine of its own. ctx ends when the asker has gone.
type Handler func(ctx context.Context, question json.RawMessage) (answer any, err error)

// Serve starts to answer questions, which wait until then. It may be called once.
func (w *Shop) Serve(handler Handler) {
	w.handler = handler
	close(w.serving)
}

func (w *Shop) answer(conn net.Conn) {
	var question json.RawMessage
	_ = conn.SetDeadline(time.Now().Add(controlPatience))
	reply(conn, askReply{})
	if json.NewDecoder(io.LimitReader(conn, maxAskBytes)).Decode(&question) != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	ctx, gone := context.WithCancel(context.Background())
	defer gone()
	go func() {
		defer gone()
		_, _ = io.Copy(io.Discard, conn)
	}()
	select {
	case <-w.serving:
	case <-ctx.Done():
		return
	}
	var response askReply
	answer, err := w.handler(ctx, question)
	if err == nil {
		response.Answer, err = json.Marshal(answer)
	}
	if err != nil {
		response.Error = fault.From(err)
	}
	reply(conn, response)
}

// ErrEnded says that a job's supervisor went without answering a question. It may have acted on it.
var ErrEnded = errors.New("the job has ended")

// Ask puts a question to the [Handler] of a job's work, once, and waits for its answer while ctx lasts.
// answer may be nil.
func (e *Engine) Ask(ctx context.Context, id string, question, answer any) error {
	s := e.spool(id)
	m, err := s.manifest()
	if errors.Is(err, fs.ErrNotExist) {
		return ErrEnded
	}
	if err != nil {
		return err
	}
	// A supervisor that has only just been started does not listen yet.
	for pause := time.Millisecond; ; pause = min(2*pause, longestRedial) {
		var response askReply
		sent, err := s.exchange(ctx, controlRequest{Token: m.ControlToken, Action: askAction}, question, &response, maxAskBytes)
		switch {
		case err == nil && response.Error != nil:
			return response.Error
		case err == nil && answer != nil:
			return json.Unmarshal(response.Answer, answer)
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case sent || s.deserted():
			return ErrEnded
		}
		time.Sleep(pause)
	}
}
