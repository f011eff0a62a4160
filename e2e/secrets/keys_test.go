//go:build hosts && unix

package secrets_test

import (
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func (m machine) keygen(arguments ...string) string {
	m.T.Helper()
	out := m.Finish(m.Command(harness.Need(m.T, "ssh-keygen"), arguments...))
	if out.Exit != 0 {
		m.T.Fatal(out)
	}
	return strings.TrimSpace(out.Stdout)
}

func TestAdminIsOptInAndForFull(t *testing.T) {
	m := newMachine(t)
	m.Start("--profile", "full").Fails("list_local_resources", nil, "policy_denied/toolset_disabled")
	m.Start("--toolsets", "admin").Fails("list_local_resources", nil, "policy_denied/profile")
}

func TestOpenSSHAcceptsAGeneratedKey(t *testing.T) {
	m := newMachine(t)
	s := m.Start("--profile", "full", "--toolsets", "admin,files")
	quiet := s.OK("generate_ssh_key_resource", args{"name": "quiet"})
	if len(quiet.Fields) != 3 || !strings.HasSuffix(quiet.Field("public_key"), " gangway:quiet") {
		t.Error(quiet.JSON)
	}
	for name, path := range map[string]string{"kept": "", "placed": "new folder/deploy"} {
		key := s.OK("generate_ssh_key_resource", args{"name": name, "path": path, "comment": "für CI", "expose_paths": true})
		file := key.Field("private_key_path")
		if public, listed := m.keygen("-y", "-f", file), m.keygen("-l", "-f", file); public != key.Field("public_key") ||
			!strings.HasPrefix(listed, "256 "+key.Field("fingerprint")+" ") || !strings.HasSuffix(listed, "(ED25519)") {
			t.Errorf("%s\n%s\n%s", key.JSON, public, listed)
		}
		if !s.Call("read_file", args{"path": file}).IsError {
			t.Errorf("%s can be read", name)
		}
		if path != "" {
			m.Expect(path+".pub", key.Field("public_key")+"\n")
		}
	}
	m.resource("", "", "grant", "kept", "agent", "--in", ".")
	listed := s.OK("list_local_resources", nil).JSON
	if !strings.Contains(listed, quiet.Field("fingerprint")) || !strings.Contains(listed, `"profile":"agent","workspaces":["work"]`) || strings.Contains(listed, m.Dir) {
		t.Error(listed)
	}
	out := m.Gangway("resource", "generate-ssh-key", "typed", "typed")
	if m.keygen("-y", "-f", "typed")+"\n" != out.Stdout || !strings.Contains(out.Stderr, "SHA256:") || strings.Contains(out.Stderr, m.Dir) {
		t.Error(out)
	}
}

func TestAKeyOverwritesNothing(t *testing.T) {
	m := newMachine(t)
	m.keep("taken", token)
	m.Write("private", "mine")
	m.Write("public.pub", "mine")
	harness.Check(t, os.Symlink("nowhere", m.Path("link")))
	s := m.Start("--profile", "full", "--toolsets", "admin")
	for _, call := range []args{{"name": "taken", "path": "fresh"}, {"name": "k", "path": "private"}, {"name": "k", "path": "public"}, {"name": "k", "path": "link"}} {
		s.Fails("generate_ssh_key_resource", call, "conflict/already_exists")
		m.resource("already_exists", "", "generate-ssh-key", call["name"].(string), call["path"].(string))
	}
	s.Fails("generate_ssh_key_resource", args{"name": "k", "path": m.State + "/key"}, "policy_denied/reserved_path")
	s.Fails("generate_ssh_key_resource", args{"name": "k", "comment": "a\nssh-rsa AAAA"}, "invalid_request/invalid_comment")
	m.Expect("private", "mine")
	m.Expect("public.pub", "mine")
	if entries, _ := os.ReadDir(m.Work); len(entries) != 3 || len(m.holders(token)) != 1 {
		t.Error(entries)
	}
	m.resource("resource_not_found", "", "check", "k")
}
