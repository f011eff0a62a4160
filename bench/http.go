//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	currentRevision = "2026-07-28"
	sessionRevision = "2025-11-25"
)

// httpClient is as bare as the one on stdio. It keeps one connection open.
type httpClient struct {
	site
	conn              net.Conn
	replies           *bufio.Reader
	revision, session string
	id                int
}

// dial's connection ends with the server.
func (s site) dial(revision string) (caller, error) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.origin, "http://"))
	if err != nil {
		return nil, err
	}
	c := &httpClient{site: s, conn: conn, replies: bufio.NewReaderSize(conn, 64<<10), revision: revision}
	if revision == currentRevision {
		return c.request, nil
	}
	if _, err := c.request("initialize", hello(), &object{}); err != nil {
		return nil, err
	}
	_, _, err = c.post(object{"jsonrpc": "2.0", "method": "notifications/initialized"}, http.Header{})
	return c.request, err
}

func (c *httpClient) request(method string, params object, result any) (sample, error) {
	c.id++
	header := http.Header{}
	if c.revision == currentRevision {
		const prefix = "io.modelcontextprotocol/"
		params["_meta"] = object{prefix + "protocolVersion": c.revision, prefix + "clientCapabilities": object{}, prefix + "clientInfo": hello()["clientInfo"]}
		header.Set("Mcp-Method", method)
		header.Set("Mcp-Name", fmt.Sprint(params["name"]))
	}
	body, took, err := c.post(object{"jsonrpc": "2.0", "id": c.id, "method": method, "params": params}, header)
	if err != nil {
		return took, err
	}
	// A reply is JSON, or an event that holds it.
	for line := range bytes.Lines(body) {
		if line = bytes.TrimPrefix(line, []byte("data: ")); line[0] != '{' {
			continue
		}
		if answered, err := decodeReply(line, c.id, result); answered || err != nil {
			return took, err
		}
	}
	return took, fmt.Errorf("no reply to %s in %q", method, body)
}

func (c *httpClient) post(message object, header http.Header) (body []byte, took sample, err error) {
	wire, err := c.encode(message, header)
	if err != nil {
		return nil, took, err
	}
	_ = c.conn.SetDeadline(time.Now().Add(patience)) // The write reports a closed connection.
	cpuBefore, began := c.cpuTime(), time.Now()
	if _, err := c.conn.Write(wire); err != nil {
		return nil, took, err
	}
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return nil, took, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	took = sample{value: milliseconds(time.Since(began)), cpu: milliseconds(c.cpuTime() - cpuBefore)}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, took, fmt.Errorf("%s: %s", response.Status, body)
	}
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		c.session = session
	}
	return body, took, err
}

func (c *httpClient) encode(message object, header http.Header) ([]byte, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(http.MethodPost, c.origin+"/mcp", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	header.Set("Authorization", "Bearer "+c.token)
	header.Set("Mcp-Protocol-Version", c.revision)
	if c.session != "" {
		header.Set("Mcp-Session-Id", c.session)
	}
	var wire bytes.Buffer
	err = request.Write(&wire)
	return wire.Bytes(), err
}

func (s site) cpuTime() (total time.Duration) {
	for _, p := range s.processes {
		total += p.cpuTime()
	}
	return total
}
