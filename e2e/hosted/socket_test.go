//go:build hosts && unix

package hosted_test

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/internal/dispatch"
	"gangway/internal/platform/proc"
	"gangway/internal/remote/link"
)

// offerAgents runs the host's end for one user.
func offerAgents(host *harness.Machine, uid int) (path string, kill func()) {
	host.T.Helper()
	path = host.Path("../socket")
	cmd := host.Command(harness.Binary(host.T), "agent-socket", path, "--profile", "full", "--peer-uid", strconv.Itoa(uid))
	cmd.Stderr = host.T.Output()
	out, err := cmd.StdoutPipe()
	harness.Check(host.T, err)
	harness.Check(host.T, cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	host.T.Cleanup(kill)
	_, err = bufio.NewReader(out).ReadString('\n')
	harness.Check(host.T, err)
	return path, kill
}

func TestAContainerDelegatesToItsHost(t *testing.T) {
	t.Parallel()
	host, box := harness.NewMachine(t).Delegating(""), harness.NewMachine(t)
	path, kill := offerAgents(host, os.Getuid())
	front := box.Serve("--workspace", host.Work, "--profile", "edit", "--toolsets", "files", "--agent-socket", path)
	dial := func(role string) *harness.Server {
		box.Gangway("account", "add", role, "--role", role)
		return box.Dial(front.URL, box.Token(role))
	}
	owner, operator, editor := box.Dial(front.URL, box.Token("owner")), dial("operator"), dial("editor")
	if tools := listed(owner); tools["create_task"] == nil || tools["read_file"] == nil || tools["run_command"] != nil || listed(editor)["create_task"] != nil {
		t.Fatalf("the owner has %v, or an editor may delegate", tools)
	}
	if !owner.Call("run_command", args{"command": "touch ran"}).IsError || !editor.Call("create_task", args{"goal": "g"}).IsError || host.Exists("ran") {
		t.Error("a call beyond the socket's tools or the role ran")
	}
	owner.Fails("create_task", args{"goal": "g", "isolation": "in_place"}, "policy_denied/in_place_unavailable")

	id := operator.Begin("hold; echo made >a.txt", nil)
	if reply := owner.Call("get_task", args{"task_id": id}); !reply.IsError {
		t.Errorf("another account read the task: %s", reply.JSON)
	}
	kill()
	operator.Fails("get_task", args{"task_id": id}, "unavailable/agents_unreachable")
	operator.OK("read_file", args{"path": "README.md"})
	offerAgents(host, os.Getuid())
	operator.Release(id)
	operator.Ends(id, "completed")
	operator.OK("merge_task", args{"task_id": id})
	if text := operator.OK("read_file", args{"path": "a.txt"}).Text; text != "made\n" {
		t.Errorf("the container reads %q", text)
	}

	id = operator.Begin("hold", nil)
	operator.Held(id)
	box.Gangway("account", "disable", "operator")
	host.Start("--profile", "full").Ends(id, "cancelled")
}

func TestTheSocketGivesItsPeerNoShellAndNoLocalTask(t *testing.T) {
	t.Parallel()
	host := harness.NewMachine(t).Delegating("")
	id := host.Start().Task("create_task", args{"goal": "private"}).Task.ID
	path, _ := offerAgents(host, os.Getuid())
	conn, err := proc.Dial(path)
	harness.Check(t, err)
	harness.Check(t, json.NewEncoder(conn).Encode(args{"caller": args{"account": "local", "profile": "full"}}))
	peer, err := link.Accept(t.Context(), conn)
	harness.Check(t, err)
	defer peer.Close()
	for name, arguments := range map[string]string{"run_command": `{"command":"true"}`, "server_info": `{}`, "get_task": `{"task_id":"` + id + `"}`} {
		if result := peer.Call(t.Context(), dispatch.Request{Tool: name, Arguments: json.RawMessage(arguments)}); result.Err == nil {
			t.Errorf("%s gave %s", name, result.Facts)
		}
	}
	if result := peer.Call(t.Context(), dispatch.Request{Tool: "list_tasks"}); result.Err != nil || strings.Contains(string(result.Facts), id) {
		t.Errorf("list_tasks gave %s", result.Facts)
	}
}

func TestASocketThatWouldWidenAuthorityIsRefused(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	harness.Check(t, os.Symlink(m.Work, m.Path("../alias")))
	for want, line := range map[string][]string{
		"read-only":            {"serve", "--listen", "127.0.0.1:0", "--profile", "review", "--agent-socket", m.Path("../socket")},
		"inside the workspace": {"agent-socket", m.Path("../alias/socket"), "--peer-uid", "1"},
	} {
		if output := m.Gangway(line...); output.Exit == 0 || !strings.Contains(output.Stderr, want) {
			t.Errorf("%v: %+v", line, output)
		}
	}
}

func TestAHostThatHangsLeavesTheFileTools(t *testing.T) {
	t.Parallel()
	box := harness.NewMachine(t)
	silent, err := proc.Listen(box.Path("../socket"))
	harness.Check(t, err)
	defer silent.Close()
	front := box.Serve("--toolsets", "files", "--agent-socket", box.Path("../socket"))
	// The revocation, which is never answered, goes before any other request to the host.
	box.Gangway("account", "rotate-password", "owner")
	s := box.Dial(front.URL, box.Token("owner"))
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
	defer cancel()
	if result, err := s.ListTools(ctx, nil); err != nil || len(result.Tools) == 0 {
		t.Errorf("%v, %v", result, err)
	}
}

func TestTheSocketAnswersNoOtherUser(t *testing.T) {
	t.Parallel()
	host, box := harness.NewMachine(t).Delegating(""), harness.NewMachine(t)
	path, _ := offerAgents(host, os.Getuid()+1)
	s := box.Dial(box.Serve("--toolsets", "files", "--agent-socket", path).URL, box.Token("owner"))
	if listed(s)["create_task"] != nil {
		t.Error("the task tools are listed")
	}
	s.Fails("create_task", args{"goal": "g"}, "unavailable/agents_unreachable")
}
