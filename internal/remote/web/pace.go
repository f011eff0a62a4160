package web

import (
	"io"
	"net/http"
	"time"
)

// slowestRate, in bytes a second, is the least that a client must keep up. A
// fixed timeout would cut off large bodies on slow links, and every stream.
const slowestRate = 16 << 10

func timeFor(bytes int) time.Duration { return time.Duration(bytes) * time.Second / slowestRate }

// pacingBodies bounds the wait for a body, also one that no handler reads.
func pacingBodies(patience time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			body := &pacedBody{ReadCloser: r.Body, control: http.NewResponseController(w), patience: patience, credit: patience}
			_ = body.control.SetReadDeadline(time.Now().Add(patience)) // It fails only on a closed connection.
			// The server looks at its own request's body to see what is left unread.
			r = r.WithContext(r.Context())
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	// credit is spent by waiting and earned by bytes, up to patience.
	patience, credit time.Duration
	ended            bool
}

func (b *pacedBody) Read(p []byte) (int, error) {
	started := time.Now()
	// After the body, a deadline would end the request itself.
	if !b.ended {
		_ = b.control.SetReadDeadline(started.Add(b.credit)) // The read reports a closed connection.
	}
	n, err := b.ReadCloser.Read(p)
	b.credit, b.ended = min(b.credit-time.Since(started)+timeFor(n), b.patience), err != nil
	return n, err
}

// pacedWriter gives up on a client that does not take its replies.
type pacedWriter struct {
	http.ResponseWriter
	patience time.Duration
}

const writeChunk = 256 << 10

func (w pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w pacedWriter) within(limit time.Duration, write func() error) error {
	control := http.NewResponseController(w.ResponseWriter)
	if err := control.SetWriteDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	// Under HTTP/2 a deadline ends even a stream that has nothing to write.
	return control.SetWriteDeadline(time.Time{})
}

func (w pacedWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		err = w.within(w.patience, func() error {
			n, err := w.ResponseWriter.Write(p[written:min(len(p), written+writeChunk)])
			written += n
			return err
		})
	}
	return written, err
}

func (w pacedWriter) FlushError() error {
	return w.within(w.patience, http.NewResponseController(w.ResponseWriter).Flush)
}
