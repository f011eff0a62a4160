package plugin

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// program is an MCP server that this process runs.
type program struct {
	server
	pipes *pipes
	stop  context.CancelFunc
	// exited is closed when code, failure and stderr are final.
	exited  chan struct{}
	code    int
	failure error
	stderr  tail
}

// startProgram opens with initialize, because many programs exit or fall silent at
// any other first request. One that knows only later revisions refuses it in words.
func (p *Plugin) startProgram(ctx context.Context, in *instance) (Source, error) {
	child, err := p.runProgram(ctx, in, handshakeRevision)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		if first := child.(*program); !first.pipes.hungUp.Load() && first.pipes.flood.Load() == nil {
			child.Close()
			return p.runProgram(ctx, in, latestRevision)
		}
	}
	return child, err
}

// runProgram puts a keeper between this process and the program, so that nothing outlives either.
func (p *Plugin) runProgram(ctx context.Context, in *instance, revision string) (Source, error) {
	s, folders := p.setup(), slices.DeleteFunc(slices.Clone(p.host.SearchPath()), p.host.Settings.CallerMayWrite)
	env := append(append(proc.CleanEnv(), "PATH="+strings.Join(folders, string(os.PathListSeparator))), in.credentials.env...)
	path, err := proc.Find(s.Command[0], "", env)
	if err != nil {
		return nil, fault.New(fault.NotFound, "plugin_not_found", "Its program, %.64s, was not found or cannot be run.", filepath.Base(s.Command[0])).
			WithHint("Ask the owner to install it, or to correct the plugin's command.")
	}
	keeper, err := os.Executable()
	if err != nil {
		return nil, err
	}
	theirInput, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close(), theirInput.Close())
	}
	running, stop := context.WithCancel(context.Background())
	child := &program{pipes: newPipes(input, output, in.doubt), stop: stop, exited: make(chan struct{})}
	go func() {
		var stderr io.WriteCloser = &child.stderr
		if secrets := in.credentials.mask; secrets != nil {
			stderr = secrets.Writer(stderr)
		}
		child.code, child.failure = proc.Run(running, proc.Command{
			Path: keeper, Args: append([]string{proc.KeepCommand, path}, s.Command[1:]...),
			Dir: s.Cwd, Env: env, Stdin: theirInput, Stdout: theirOutput, Stderr: stderr,
		})
		_ = errors.Join(stderr.Close(), theirInput.Close(), theirOutput.Close()) // Nothing waits in them.
		close(child.exited)
		// A program that it left behind may hold the pipe open.
		time.AfterFunc(time.Second, func() { _ = output.Close() })
	}()
	child.server, err = p.connect(ctx, in, child.pipes, revision)
	return child, err
}

func (c *program) Call(ctx context.Context, request Request) (Reply, error) {
	reply, err := c.server.Call(ctx, request)
	// The SDK's own errors have the type of a server's.
	if err != nil && c.pipes.ended.Load() {
		return reply, io.ErrUnexpectedEOF
	}
	return reply, err
}

func (c *program) Close() {
	_ = c.pipes.Close() // It may be closed already.
	select {
	case <-c.exited:
	case <-time.After(proc.KeepPatience):
	}
	c.stop()
	<-c.exited
}

// explain says why a program that has been closed had failed.
func (c *program) explain(cause error) error {
	reason := describe(cause)
	switch flood := c.pipes.flood.Load(); {
	case flood != nil:
		reason = flood
	case errors.Is(cause, context.DeadlineExceeded), errors.Is(c.failure, context.Canceled):
	case c.failure != nil:
		return fault.New(fault.ExecutionFailed, "plugin_not_started", "Its program could not be started.").WithCause(c.failure)
	case c.code < 0:
		reason = fault.New(fault.ExecutionFailed, "plugin_exited", "Its program was killed.")
	case c.code > 0 || c.pipes.hungUp.Load():
		reason = fault.New(fault.ExecutionFailed, "plugin_exited", "Its program exited with code %d.", c.code)
	}
	if words := strings.TrimSpace(strings.ToValidUTF8(string(c.stderr.last), "")); words != "" {
		return reason.WithCause(errors.New(words))
	}
	return reason
}

// tail keeps the end of a stream.
type tail struct{ last []byte }

func (t *tail) Write(output []byte) (int, error) {
	t.last = append(t.last, output[max(0, len(output)-maxDetailBytes):]...)
	t.last = t.last[max(0, len(t.last)-maxDetailBytes):]
	return len(output), nil
}

func (t *tail) Close() error { return nil }
