//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"
)

// patience ends a server that hangs.
const patience = 2 * time.Minute

type object = map[string]any

// server is an MCP server on stdio. The client is a bare one, so that a call's
// time ends with the reply's last byte and includes no decoding.
type server struct {
	*process
	caller
	in  io.WriteCloser
	out *bufio.Reader
	id  int
	// startUp runs from the spawn to the list of tools.
	startUp      sample
	instructions string
}

func startServer(cmd *exec.Cmd) (*server, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s := &server{process: &process{cmd: cmd, end: in.Close}, in: in, out: bufio.NewReaderSize(out, 1<<20)}
	s.caller = s.request
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if err := s.handshake(began); err != nil {
		s.stop()
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return s, nil
}

func hello() object {
	return object{"protocolVersion": sessionRevision, "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}}
}

func (s *server) handshake(began time.Time) error {
	var greeting struct{ Instructions string }
	if _, err := s.request("initialize", hello(), &greeting); err != nil {
		return err
	}
	s.instructions = greeting.Instructions
	if _, err := io.WriteString(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"); err != nil {
		return err
	}
	var listing struct{ Tools []struct{} }
	asked := time.Since(began)
	took, err := s.request("tools/list", object{}, &listing)
	if err == nil && len(listing.Tools) == 0 {
		return errors.New("no tools were listed")
	}
	s.startUp = sample{value: milliseconds(asked) + took.value, cpu: milliseconds(s.cpuTime())}
	return err
}

func (s *server) request(method string, params object, result any) (sample, error) {
	s.id++
	line, err := json.Marshal(object{"jsonrpc": "2.0", "id": s.id, "method": method, "params": params})
	if err != nil {
		return sample{}, err
	}
	defer time.AfterFunc(patience, func() { _ = s.cmd.Process.Kill() }).Stop()
	cpuBefore, began := s.cpuTime(), time.Now()
	if _, err := s.in.Write(append(line, '\n')); err != nil {
		return sample{}, err
	}
	for {
		if line, err = s.out.ReadBytes('\n'); err != nil {
			return sample{}, fmt.Errorf("no reply to %s: %w", method, err)
		}
		took := sample{value: milliseconds(time.Since(began)), cpu: milliseconds(s.cpuTime() - cpuBefore)}
		if answered, err := decodeReply(line, s.id, result); answered || err != nil {
			return took, err
		}
	}
}

// decodeReply fills result if the message answers the request of that id.
func decodeReply(message []byte, id int, result any) (answered bool, err error) {
	var reply struct {
		ID            int
		Result, Error json.RawMessage
	}
	switch err := json.Unmarshal(message, &reply); {
	case err != nil:
		return false, err
	case reply.Error != nil:
		return false, fmt.Errorf("request %d was refused: %s", id, reply.Error)
	case reply.ID != id:
		return false, nil
	}
	return true, json.Unmarshal(reply.Result, result)
}

// caller sends one request over some transport, and times it.
type caller func(method string, params object, result any) (sample, error)

// call returns the first block of a tool's result.
func (c caller) call(tool string, arguments object) (string, sample, error) {
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	took, err := c("tools/call", object{"name": tool, "arguments": arguments}, &result)
	if err != nil {
		return "", took, err
	}
	if result.IsError || len(result.Content) == 0 {
		return "", took, fmt.Errorf("%s failed: %v", tool, result.Content)
	}
	return result.Content[0].Text, took, nil
}

// expect is call for a result that is known.
func (c caller) expect(tool string, arguments object, want string) (sample, error) {
	got, took, err := c.call(tool, arguments)
	if err == nil && got != want {
		err = fmt.Errorf("%s %v returned %d bytes (%.80q), not %d (%.80q)", tool, arguments, len(got), got, len(want), want)
	}
	return took, err
}
