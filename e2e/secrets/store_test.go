//go:build hosts && unix

// Package secrets_test covers secret resources: their store, their keys and their use in jobs.
package secrets_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

const token = "tök3n?>>~Zq8-XyW_41v/+"

type machine struct{ *harness.Machine }

func newMachine(t *testing.T) machine { return machine{harness.NewMachine(t)} }

// private saves an owner-only file, and returns its path.
func (m machine) private(name, content string) string {
	m.Write(name, content)
	harness.Check(m.T, os.Chmod(m.Path(name), 0o600))
	return m.Path(name)
}

// resource runs a command that must end with a reason, or well if that is "", and returns its JSON.
func (m machine) resource(reason, stdin string, arguments ...string) string {
	m.T.Helper()
	cmd := m.Command(harness.Binary(m.T), append([]string{"resource", "--json"}, arguments...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out := m.Finish(cmd)
	if (out.Exit == 0) != (reason == "") || reason != "" && !strings.Contains(out.Stdout, `"reason":"`+reason+`"`) || strings.Contains(out.Stdout+out.Stderr, token) {
		m.T.Fatalf("%v: want %q, got %+v", arguments, reason, out)
	}
	return out.Stdout
}

// keep adds a value that the agent profile may use.
func (m machine) keep(name, value string, flags ...string) {
	m.T.Helper()
	m.resource("", value, append([]string{"add", name, "--grant", "agent"}, flags...)...)
}

// holders lists the files of the state directory that contain text.
func (m machine) holders(text string) (names []string) {
	harness.Check(m.T, filepath.WalkDir(m.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
				names = append(names, strings.TrimPrefix(path, m.State))
			}
		}
		return nil
	}))
	return names
}

func (m machine) editIndex(old, replacement string) {
	m.T.Helper()
	const name = "../state/resources/index.json"
	if !strings.Contains(m.Read(name), old) {
		m.T.Fatalf("the index has no %s", old)
	}
	m.private(name, strings.Replace(m.Read(name), old, replacement, 1))
}

func TestAResourceFromAddToRemove(t *testing.T) {
	m := newMachine(t)
	m.resource("", "", "add", "file", m.private("../my tökens/a", token))
	m.resource("already_exists", "other", "add", "FILE")
	m.private("../my tökens/a", "changed")
	m.resource("resource_changed", "", "check")
	if text := m.Gangway("resource", "list").Stdout; !strings.Contains(text, "gangway resource pin file") {
		t.Error(text)
	}
	if text := m.Gangway("doctor").Stdout; !strings.Contains(text, "warn  resource:file") || !strings.Contains(text, "ok    key") {
		t.Error(text)
	}
	m.resource("", "", "pin", "file")
	m.resource("", "", "check", "file")
	m.resource("", "", "remove", "file")
	m.Expect("../my tökens/a", "changed")
	m.resource("resource_not_found", "", "check", "file")

	m.keep("kept", "the first value")
	m.keep("kept", token, "--replace")
	if old, now := m.holders("the first value"), m.holders(token); len(old) != 0 || len(now) != 1 {
		t.Fatal(old, now)
	}
	m.resource("", "", "remove", "kept")
	if left := m.holders(token); len(left) != 0 || m.resource("", "", "list") != `{"resources":[]}`+"\n" {
		t.Fatal(left)
	}
}

func TestWhatCannotBeAdded(t *testing.T) {
	m := newMachine(t)
	m.Write("open", token)
	harness.Check(t, os.Symlink(m.private("target", token), m.Path("link")))
	harness.Check(t, os.Link(m.private("twin", token), m.Path("other twin")))
	harness.Check(t, syscall.Mkfifo(m.Path("pipe"), 0o600))
	for file, reason := range map[string]string{
		"open": "resource_not_private", "twin": "resource_not_private", "link": "resource_is_link",
		"pipe": "resource_unreadable", ".": "resource_unreadable", token: "resource_file_missing",
	} {
		m.resource(reason, "", "add", "name", file)
	}
	for value, reason := range map[string]string{
		"": "resource_too_short", "abc\r\n": "resource_too_short", "value \r\n": "resource_padded", "caf\xe9 au lait": "resource_not_text",
		"a\x00b\x00c\x00": "resource_not_text", strings.Repeat("x", 128<<10+1): "resource_too_large",
	} {
		m.resource(reason, value, "add", "name")
	}
	for _, name := range []string{"../up", "a b", "9", token, strings.Repeat("a", 65)} {
		m.resource("invalid_resource_name", "value", "add", name)
	}
	m.resource("invalid_grant", "value", "add", "name", "--grant", "edit")
	m.resource("invalid_grant", "value", "add", "name", "--in", "missing")
	m.resource("usage", "value", "add", "name", "--workspace", ".")
	m.resource("resource_not_found", "", "check", "name")
}

func TestAFileIsCheckedAtEveryUse(t *testing.T) {
	m := newMachine(t)
	file := m.private("../keys/token", token)
	m.resource("", "", "add", "name", file)
	harness.Check(t, os.Chmod(file, 0o640))
	m.resource("resource_not_private", "", "check")
	harness.Check(t, os.Chmod(file, 0o400))
	m.resource("", "", "check")
	harness.Check(t, os.Rename(m.Path("../keys"), m.Path("../moved")))
	m.resource("resource_file_missing", "", "check")
	harness.Check(t, os.Symlink("moved", m.Path("../keys")))
	m.resource("resource_is_link", "", "check")
}

func TestDamagedRecords(t *testing.T) {
	for _, damage := range []string{`"profile": ["full"]`, `"profile": "review"`, `"profile": null`, `"profile": "full", "accounts": []`, `"profile": "full", "folders": "/"`} {
		m := newMachine(t)
		m.resource("", "", "add", "a", m.private("notes", token))
		m.keep("b", token)
		m.editIndex(`"profile": "full"`, damage)
		m.resource("resource_damaged", "", "check", "a")
		m.resource("", "", "check", "b")
		m.Start().Fails("read_file", args{"path": "notes"}, "policy_denied/denied_path")
		m.resource("", "", "remove", "a")
		m.resource("", "", "check")
	}
	m := newMachine(t)
	m.resource("", "", "add", "a", m.private("notes", token))
	s := m.Start()
	m.editIndex(`"version": 1`, `"version": 2`)
	s.Fails("read_file", args{"path": "notes"}, "unavailable/resources_too_new")
	m.editIndex(`"version": 2`, `"version": "1"`)
	s.Fails("read_file", args{"path": "notes"}, "integrity_error/resources_damaged")
	m.resource("resources_damaged", token, "add", "b")
	s.OK("server_info", nil)
}

func TestRacingAdditionsAllLand(t *testing.T) {
	m := newMachine(t)
	var adding sync.WaitGroup
	for i := range 8 {
		cmd := m.Command(harness.Binary(t), "resource", "add", fmt.Sprint("r", i))
		cmd.Stdin = strings.NewReader(token)
		adding.Go(func() { _ = cmd.Run() })
	}
	adding.Wait()
	var listed struct{ Resources []struct{} }
	if harness.Check(t, json.Unmarshal([]byte(m.resource("", "", "check")), &listed)); len(listed.Resources) != 8 {
		t.Fatal(len(listed.Resources))
	}
}

func TestToolsHideARegisteredFileAtOnce(t *testing.T) {
	for _, profile := range []string{"edit", "full"} {
		m := newMachine(t)
		file := m.private("conf/notes.txt", token)
		harness.Check(t, os.Symlink("conf/notes.txt", m.Path("link")))
		m.Git("init")
		m.Git("add", ".")
		m.Git("commit", "-m", "Start")
		s := m.Start("--profile", profile)
		s.OK("read_file", args{"path": "link"})
		m.resource("", "", "add", "name", file)

		s.Fails("read_file", args{"path": "link"}, "policy_denied/denied_path")
		s.Fails("write_file", args{"path": "conf/notes.txt", "content": "x", "mode": "overwrite"}, "policy_denied/denied_path")
		s.Fails("manage_files", args{"action": "move", "path": "conf", "destination": "moved"}, "policy_denied/denied_path")
		s.Call("manage_files", args{"action": "copy", "path": "conf", "destination": "copied"})
		shown := s.OK("search_text", args{"query": "Zq8"}).Text + s.OK("list_files", args{"path": "conf"}).Text + s.OK("git_show", args{"revision": "HEAD"}).Text
		if strings.Contains(shown, "Zq8") || m.Exists("copied/notes.txt") {
			t.Errorf("%s: %s", profile, shown)
		}
		m.resource("", "", "remove", "name")
		s.OK("read_file", args{"path": "link"})
	}
}

func TestTheLockIsNotTakenThroughALink(t *testing.T) {
	m := newMachine(t)
	m.keep("first", "a value")
	lock := filepath.Join(m.State, "resources", "lock")
	harness.Check(t, os.Remove(lock))
	harness.Check(t, os.Symlink(m.Path("made"), lock))
	if m.resource("resources_unavailable", "a value", "add", "second"); m.Exists("made") {
		t.Fatal("the link was followed")
	}
}
