package agent

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/internal/charset"
	"gangway/internal/fault"
)

const (
	// maxLineBytes holds a whole result, with room for its escapes.
	maxLineBytes = 3*MaxResultBytes + 1<<20
	// maxStrayLines lets a launcher print a banner.
	maxStrayLines = 64
	stderrBytes   = 4 << 10
	// greetingPatience is the time to a CLI's first message, which needs no model.
	greetingPatience = 2 * time.Minute
	// exitPatience is the time that a CLI gets to save its conversation and go.
	exitPatience = 3 * time.Second
)

// child is a CLI that speaks JSON objects, one to a line.
type child struct {
	*session
	process *Process
	// lines is closed when the output has ended or is no use. Then see ended.
	lines   chan []byte
	exited  chan struct{}
	closing chan struct{}
	writing sync.Mutex

	// These are set before lines is closed.
	broken error
	stray  string
	// These are set before exited is closed.
	exitCode int
	stderr   []byte
}

func (s *session) launch(env []string, args ...string) (*Process, error) {
	if _, err := os.Stat(s.Profile.Program); err != nil {
		return nil, s.missing(err)
	}
	process, err := s.host.Start(Launch{Argv: slices.Concat([]string{s.Profile.Program}, s.Profile.Args, args), Env: env})
	if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
		return nil, s.missing(err)
	}
	return process, err
}

func (s *session) start(env []string, args ...string) (*child, error) {
	process, err := s.launch(env, args...)
	if err != nil {
		return nil, err
	}
	c := &child{session: s, process: process, lines: make(chan []byte), exited: make(chan struct{}), closing: make(chan struct{})}
	go func() {
		defer close(c.exited)
		c.stderr = lastBytes(process.Stderr)
		c.exitCode = process.Wait()
	}()
	go c.read()
	return c, nil
}

func lastBytes(r io.Reader) (last []byte) {
	chunk := make([]byte, stderrBytes)
	for {
		n, err := r.Read(chunk)
		last = append(last[max(0, len(last)+n-stderrBytes):], chunk[:n]...)
		if err != nil {
			return last
		}
	}
}

func (c *child) read() {
	end := func(broken error, stray string) { c.broken, c.stray = broken, stray; close(c.lines) }
	// Until the first message, the timer may end the lines in this goroutine's place.
	greeting := time.AfterFunc(greetingPatience, func() { end(c.garbled("it sent no message in "+greetingPatience.String()), "") })
	owned := sync.OnceValue(greeting.Stop)

	scanner := bufio.NewScanner(c.process.Stdout)
	scanner.Buffer(nil, maxLineBytes)
	var broken error
	strays, stray := 0, ""
	for broken == nil && scanner.Scan() {
		switch line := bytes.TrimSpace(scanner.Bytes()); {
		case len(line) == 0:
		case line[0] != '{' || !json.Valid(line):
			stray = "it printed " + string(line[:min(len(line), maxLabelBytes)])
			if strays++; strays > maxStrayLines {
				broken = c.garbled(stray)
			}
		case owned():
			select {
			case c.lines <- bytes.Clone(line):
			case <-c.closing:
			}
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		broken = oversized()
	}
	if owned() {
		end(broken, stray)
	}
}

// send drops its error: a CLI that has gone shows as the end of its output.
func (c *child) send(message object) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = json.NewEncoder(c.process.Stdin).Encode(message)
}

// ended says why the output came to an end before the work did.
func (c *child) ended(ctx context.Context) error {
	if c.broken != nil && ctx.Err() == nil {
		return c.broken
	}
	exited := c.awaitExit()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !exited:
		return c.garbled("it closed its output")
	case c.exitCode == 0 && c.stray != "":
		return c.garbled(c.stray)
	case c.exitCode == 0:
		return c.garbled("it ended without a result")
	}
	return c.exitedWith(c.exitCode, c.stderr)
}

func (s *session) exitedWith(exitCode int, stderr []byte) error {
	said := strings.TrimSpace(charset.Tail(string(stderr), maxLabelBytes))
	return fault.New(fault.ExecutionFailed, ReasonProcess, "The agent ended with exit code %d%s", exitCode, s.quote(said)).
		WithHint("Its changes are kept. Ask the owner to run the CLI by hand, then resume the task.")
}

// complains reports whether a CLI that has exited printed one of the phrases as an error.
func (c *child) complains(phrases ...string) bool {
	return c.awaitExit() && mentions(string(c.stderr), phrases...)
}

func (c *child) awaitExit() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(exitPatience):
		return false
	}
}

// close asks the CLI to go. The host ends whatever stays.
func (c *child) close() {
	close(c.closing)
	_ = c.process.Stdin.Close()
	c.awaitExit()
}

// decode ignores a field of an unexpected type, since the CLIs reuse names between kinds of message.
func decode[T any](text []byte) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}
