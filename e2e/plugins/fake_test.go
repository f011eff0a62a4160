//go:build hosts

package plugins_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The test binary is also a plugin, which does on request what no real one would.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "plugin" {
		runFake(os.Args[2], os.Args[3])
		return
	}
	os.Exit(m.Run())
}

type object = map[string]any

func declared(name, schema string) object {
	return object{"name": name, "description": "A test tool.", "inputSchema": json.RawMessage(schema), "annotations": object{"readOnlyHint": true}}
}

func fakeTools(mode string) (tools []object) {
	for _, name := range strings.Fields("env crash hang deaf big huge blocks fail grow status") {
		tools = append(tools, declared(name, `{"type":"object"}`))
	}
	tools = append(tools, declared("echo", `{"type":"object","properties":{"machine":{"type":"string"},"n":{"type":"integer"}},"additionalProperties":false}`))
	switch mode {
	case "unruly":
		tools = append(tools, declared("list", `{"type":"array"}`), declared("odd", `{"type":"object","properties":{"a":{"type":"text"}}}`),
			declared("loop", `{"type":"object","properties":{"a":{"$ref":"#/properties/a"}}}`), declared("echo", `{"type":"object"}`),
			declared("a.b", `{"type":"object"}`), declared(strings.Repeat("x", 70), `{"type":"object"}`), declared("two_echo", `{"type":"object"}`))
	case "many":
		for i := range 2000 {
			tools = append(tools, declared(fmt.Sprint("t", i), `{"type":"object"}`))
		}
	}
	return tools
}

// runFake adds a line to the file starts each time that it starts.
func runFake(mode, starts string) {
	if log, err := os.OpenFile(starts, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(log, os.Getpid())
	}
	switch _, unmended := os.Stat(starts + ".mended"); {
	case mode == "dead" && unmended != nil:
		fmt.Fprintln(os.Stderr, "no login for", os.Getenv("LOGIN"))
		os.Exit(3)
	case mode == "mute":
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	case mode == "parent":
		// Its child heeds neither the end of its input nor a request to stop.
		child := exec.Command(os.Args[0], "plugin", "stubborn", starts)
		if ready, err := child.StdoutPipe(); err == nil && child.Start() == nil {
			_, _ = ready.Read(make([]byte, 1))
		}
	case mode == "stubborn":
		signal.Ignore(syscall.SIGTERM)
		fmt.Println()
		time.Sleep(time.Minute)
		return
	case mode == "flood":
		for {
			fmt.Print(strings.Repeat("y\n", 4096))
		}
	}
	fmt.Println("Listening on stdio")
	tools, out, in := fakeTools(mode), json.NewEncoder(os.Stdout), bufio.NewScanner(os.Stdin)
	for in.Scan() {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Name string }
		}
		if json.Unmarshal(in.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		reply := object{"jsonrpc": "2.0", "id": request.ID}
		switch name := request.Params.Name; {
		case request.Method == "initialize":
			reply["result"] = object{"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{"listChanged": true}}, "serverInfo": object{"name": "fake", "version": "1"}}
		case request.Method == "tools/list":
			reply["result"] = object{"tools": tools}
		case request.Method != "tools/call" && mode == "strict":
			os.Exit(1)
		case request.Method != "tools/call":
			reply["error"] = object{"code": -32601, "message": "no such method"}
		case name == "crash":
			os.Exit(7)
		case name == "hang":
			continue
		case name == "deaf":
			_, _ = io.Copy(io.Discard, os.Stdin)
		case name == "grow":
			tools = append(tools, declared("grown", `{"type":"object"}`))
			_ = out.Encode(object{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
			fallthrough
		default:
			reply["result"] = fakeResult(name, in.Text())
		}
		_ = out.Encode(reply)
	}
	if mode == "parent" {
		time.Sleep(time.Minute)
	}
}

func fakeResult(name, request string) object {
	text := func(words string) object { return object{"type": "text", "text": words} }
	switch name {
	case "env":
		return object{"content": []object{text(strings.Join(os.Environ(), "\n"))}, "structuredContent": object{"login": os.Getenv("LOGIN")}}
	case "big":
		return object{"content": []object{text(strings.Repeat("é", 1<<19))}}
	case "huge":
		return object{"content": []object{text(strings.Repeat("x", 9<<20))}}
	case "fail":
		return object{"content": []object{text("refused " + os.Getenv("LOGIN"))}, "isError": true}
	case "blocks":
		return object{"content": []object{
			text("first"), {"type": "image", "data": "AQID", "mimeType": "image/png"}, {"type": "audio", "data": "BAU=", "mimeType": "audio/wav"},
			{"type": "resource", "resource": object{"uri": "demo://x", "blob": "Bg==", "mimeType": "application/zip"}}, text("last"),
		}}
	}
	return object{"content": []object{text(request)}, "structuredContent": object{"tool": name}}
}
