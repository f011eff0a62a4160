// Package supervisor is the detached process that holds every browser connection, tab id
// and ref of a state directory, so that they last across servers and `gangway call`.
package supervisor

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"gangway/internal/browser"
	"gangway/internal/browser/page"
	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/proc"
)

const (
	// maxRequestBytes leaves room for files that a request carries.
	maxRequestBytes = 256 << 20
	requestPatience = 20 * time.Second
)

// Supervisor serves one state directory.
type Supervisor struct {
	stateDir string
	dir      browser.Dir
	token    string
	ops      map[string]handler
	ids      *ids
	pages    page.Shared
	activity activity
	stop     context.CancelFunc

	// mu guards the browsers and their tabs. Event handlers take it, so it is never held across a call.
	mu       sync.Mutex
	browsers map[string]*instance
	tabs     map[string]*tab
}

// Run serves until the supervisor is idle or stopped. It writes to ready once it listens.
func Run(ctx context.Context, stateDir string, ready io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &Supervisor{
		stateDir: stateDir, dir: browser.DirOf(stateDir), token: rand.Text(), ops: map[string]handler{}, stop: stop,
		browsers: map[string]*instance{}, tabs: map[string]*tab{},
	}
	s.register()
	listener, err := s.listen()
	if err != nil {
		return err
	}
	s.ids = loadIDs(s.dir.Path("tabs.json"))
	s.activity.last = time.Now()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go s.leaveWhenIdle(ctx)
	_, _ = ready.Write([]byte{'\n'}) // Whoever asked may have left.

	var calls sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if err != nil {
			break
		}
		calls.Go(func() { s.serve(ctx, conn) })
	}
	stop()
	calls.Wait()
	s.closeBrowsers()
	return nil
}

func (s *Supervisor) listen() (net.Listener, error) {
	if err := os.Chmod(string(s.dir), 0o700); err != nil {
		return nil, err
	}
	if err := atomicfile.WritePrivate(s.dir.Token(), []byte(s.token)); err != nil {
		return nil, err
	}
	if err := os.Remove(s.dir.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return proc.Listen(s.dir.Socket())
}

func (s *Supervisor) serve(life context.Context, conn net.Conn) {
	defer conn.Close()
	if life.Err() != nil || !s.activity.enter() {
		return
	}
	defer s.activity.leave()
	replies := json.NewEncoder(conn)
	replies.SetEscapeHTML(false)
	_ = conn.SetDeadline(time.Now().Add(requestPatience))
	var request browser.Request
	if replies.Encode(browser.Greeting{Version: browser.Version}) != nil ||
		json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&request) != nil ||
		subtle.ConstantTimeCompare([]byte(request.Token), []byte(s.token)) != 1 {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(browser.CallLimit + requestPatience))
	s.activity.allow(time.Duration(request.Choice.IdleSeconds) * time.Second)

	ctx, cancel := context.WithTimeout(life, browser.CallLimit)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	output, err := s.run(ctx, &request)
	if unsaved := s.ids.save(); err == nil && unsaved != nil {
		err = fault.FromOS(unsaved, "the browser's state").AfterSideEffects()
	}
	if life.Err() != nil && errors.Is(err, context.Canceled) {
		return // The client reports the loss.
	}
	_ = replies.Encode(respond(output, err)) // The caller may have left.
}

// run survives a panic, which would otherwise close everybody's tabs.
func (s *Supervisor) run(ctx context.Context, request *browser.Request) (output any, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic in %s: %v\n%s", request.Op, value, debug.Stack())
		}
	}()
	handle := s.ops[request.Op]
	if handle == nil {
		return nil, browser.Outdated()
	}
	return handle(ctx, request)
}

func respond(output any, err error) browser.Response {
	if err == nil {
		return browser.Response{Output: output}
	}
	response := browser.Response{Error: explain(err)}
	if cause := response.Error.Unwrap(); cause != nil {
		response.Cause = cause.Error()
	}
	return response
}
