//go:build linux

package compat_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"flag"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

var release = flag.String("release", "", "write the fixture of this release, with the binary under test")

type args = harness.Args

const (
	password   = "the fixture's password"
	secret     = "the-fixture's-secret-value"
	callback   = "https://app.example/callback"
	verifier   = "a-verifier-of-forty-three-characters-or-more"
	draftFile  = "first\r\nsecond é\r\n"
	roomOrigin = "http://" + roomAddress
)

// notes are what the writer of a fixture tells its reader.
type notes struct {
	Written time.Time
	// Names holds ids and tokens.
	Names map[string]string
	// Answers are what the release itself printed.
	Answers []answer
}

type answer struct {
	Command []string
	Output  string
}

func succeed(m *harness.Machine, stdin string, command ...string) string {
	m.T.Helper()
	cmd := m.Command(harness.Binary(m.T), command...)
	cmd.Stdin = strings.NewReader(stdin)
	output := m.Finish(cmd)
	if output.Exit != 0 {
		m.T.Fatalf("gangway %v: %+v", command, output)
	}
	return output.Stdout
}

// writeFixture uses the binary as a person would, and packs all that this leaves.
func writeFixture(t *testing.T, archive string) {
	if _, err := os.Stat(archive); err == nil {
		t.Fatalf("%s exists, and a fixture never changes", archive)
	}
	m := inRoom(t)
	if m == nil {
		return
	}
	n := notes{Names: map[string]string{}}
	t.Run("use", func(t *testing.T) {
		m.T = t
		m.Write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\ntemplateDir =\n")
		m.Write("notes.txt", draftFile)
		m.Write("old/kept.bin", "\x00\xff"+strings.Repeat("large enough for a backup file\n", 20_000))
		m.Delegating("[commands.sound]\nargv = ['test', '-s', 'README.md']\n[telemetry]\nretention_days = 0\n")
		s := m.Start()
		writeTasks(s, n.Names)
		writeSettings(m)
		writeChanges(s, n.Names)
		writeJobs(s, n.Names)
		writeAccounts(m, n.Names)
	})
	if m.T = t; t.Failed() {
		return
	}
	// Last, because the end of "use" cancels whatever is unfinished.
	var staged struct {
		ID string `json:"job_id"`
	}
	harness.Check(t, json.Unmarshal([]byte(succeed(m, "", "call", "start_job", `{"stage":true,"temporary_files":[{"name":"f","content":"from a file\n"}],
		"steps":[{"argv":["sh","-c","cat - \"$0\"; echo $WORD","{{temp:f}}"],"stdin":"from stdin\n","env":{"WORD":"from env"}}]}`)), &staged))
	n.Names["staged job"] = staged.ID
	for _, command := range questions(n.Names) {
		n.Answers = append(n.Answers, answer{command, succeed(m, "", command...)})
	}
	n.Names["chain"], n.Written = succeed(m, "", "events", "verify", "--json"), time.Now().UTC()
	encoded, err := json.MarshalIndent(n, "", " ")
	harness.Check(t, err)
	m.Write("../notes.json", string(encoded))
	tar(t, "--create", "--gzip", "--sort=name", "--numeric-owner", "--file", archive, "--directory", room, ".")
}

// questions list and read every record.
func questions(names map[string]string) (commands [][]string) {
	for _, line := range []string{
		"events", "job list", "task list", "undo", "account list", "account clients", "token list", "machine list", "rules list", "resource list",
	} {
		commands = append(commands, append(strings.Fields(line), "--json"))
	}
	commands = append(commands, []string{"call", "claim_paths", `{"action":"list"}`}, []string{"call", "list_jobs"}, []string{"call", "list_tasks"})
	for name, id := range names {
		switch {
		case strings.HasSuffix(name, " job"):
			commands = append(commands, []string{"job", "inspect", id, "--json"}, []string{"call", "read_job", `{"wait_ms":0,"job_id":"` + id + `"}`})
		case strings.HasSuffix(name, " task"):
			commands = append(commands, []string{"call", "get_task", `{"task_id":"` + id + `"}`})
			// A task that never ran has only a history, and one that failed has no result.
			kinds := []string{"history", "events", "diff", "result"}
			for _, kind := range kinds[:cmp.Or(map[string]int{"ready task": 1, "stopped task": 3}[name], len(kinds))] {
				commands = append(commands, []string{"call", "read_task_output", `{"kind":"` + kind + `","task_id":"` + id + `"}`})
			}
		}
	}
	return commands
}

func writeTasks(s *harness.Server, names map[string]string) {
	checked := args{"checks": []string{"sound"}}
	names["merged task"] = s.Begin("echo merged >merged.txt", checked)
	s.Ends(names["merged task"], "completed")
	s.OK("merge_task", args{"task_id": names["merged task"]})

	names["completed task"] = s.Begin("echo verified >verified.txt", checked)
	s.Ends(names["completed task"], "completed")

	// Its first run leaves work and fails. A second finds that work.
	names["stopped task"] = s.Begin("test -e half.txt || { echo half >half.txt; exit 1; }", nil)
	s.Await(names["stopped task"])
	s.OK("update_task", args{"task_id": names["stopped task"], "action": "checkpoint"})

	names["ready task"] = s.Task("create_task", args{"goal": harness.Goal("echo later >later.txt"), "idempotency_key": "task key"}).Task.ID
}

func writeSettings(m *harness.Machine) {
	succeed(m, secret, "resource", "add", "api-key", "--grant", "agent")
	succeed(m, "", "rules", "add", "old-greeting", "--mode", "preventive", "--description", "The greeting was renamed",
		"--example", "greet you", "--command-pattern", "^greet ", "--replacement", "echo hello ")
	succeed(m, "", "rules", "validate", "old-greeting", "--run")
	succeed(m, "", "rules", "promote", "old-greeting")
}

func writeChanges(s *harness.Server, names map[string]string) {
	change := func(tool string, arguments args) string { return s.OK(tool, arguments).Field("change_id") }
	names["edit"] = change("edit_file", args{"path": "notes.txt", "edits": []args{{"old_text": "second", "new_text": "last"}}})
	names["move"] = change("manage_files", args{"action": "move", "path": "notes.txt", "destination": "moved/notes.txt"})
	names["delete"] = change("manage_files", args{"action": "delete", "path": "old", "recursive": true})
	names["undo"] = change("undo_change", args{"change_id": change("write_file", args{"path": "undone.txt", "content": "again"})})
	s.OK("claim_paths", args{"action": "claim", "paths": []string{"docs"}, "holder": "writer"})
}

func keyedCommand() args {
	return args{"command": "echo once >>once.txt; echo out é; echo err >&2", "idempotency_key": "job key"}
}

func writeJobs(s *harness.Server, names map[string]string) {
	job := func(tool string, arguments args) string { return s.OK(tool, arguments).Field("job_id") }
	names["keyed job"] = job("run_command", keyedCommand())
	names["failed job"] = job("run_command", args{"command": "seq 2000; exit 3"})
	names["terminal job"] = job("run_command", args{"command": `printf 'half\rwhole\n'`, "interactive": true})
	names["planned job"] = job("start_job", args{
		"steps": []args{{"command": "echo one"}, {"command": "false"}}, "finally_steps": []args{{"command": "echo cleaned"}}, "wait_ms": 50_000,
	})
	names["cancelled job"] = job("cancel_job", args{"job_id": job("run_command", args{"command": "sleep 600", "wait_ms": 0})})
	s.OK("read_job", args{"job_id": names["terminal job"]})
}

func writeAccounts(m *harness.Machine, names map[string]string) {
	m.Serve("--listen", roomAddress)
	succeed(m, password, "account", "add", "editor", "--role", "editor", "--password-stdin")
	names["token"], names["revoked token"] = m.Token("editor", "--label", "script"), m.Token("editor")
	succeed(m, "", "token", "revoke", names["revoked token"])
	names["join token"] = strings.TrimSpace(succeed(m, "", "machine", "add", "laptop"))

	_, body := send(m.T, http.MethodPost, roomOrigin+"/oauth/register", "application/json",
		`{"client_name":"An app","redirect_uris":["`+callback+`"],"token_endpoint_auth_method":"none"}`)
	var client struct {
		ID string `json:"client_id"`
	}
	harness.Check(m.T, json.Unmarshal(body, &client))
	names["client"] = client.ID
	names["access token"], names["refresh token"] = signIn(m.T, client.ID)
}

const formType = "application/x-www-form-urlencoded"

func signIn(t testing.TB, client string) (access, refresh string) {
	challenge := sha256.Sum256([]byte(verifier))
	reply, body := send(t, http.MethodPost, roomOrigin+"/oauth/authorize?"+url.Values{
		"response_type": {"code"}, "client_id": {client}, "redirect_uri": {callback},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	}.Encode(), formType, url.Values{"account": {"editor"}, "password": {password}}.Encode())
	back, err := reply.Location()
	if err != nil {
		t.Fatalf("signing in gave %s: %s", reply.Status, body)
	}
	return askForTokens(t, url.Values{
		"grant_type": {"authorization_code"}, "code": {back.Query().Get("code")}, "client_id": {client}, "redirect_uri": {callback}, "code_verifier": {verifier},
	})
}

func askForTokens(t testing.TB, form url.Values) (access, refresh string) {
	_, body := send(t, http.MethodPost, roomOrigin+"/oauth/token", formType, form.Encode())
	var tokens struct {
		Access  string `json:"access_token"`
		Refresh string `json:"refresh_token"`
	}
	if json.Unmarshal(body, &tokens) != nil || tokens.Access == "" || tokens.Refresh == "" {
		t.Fatalf("no tokens for %s: %s", form.Get("grant_type"), body)
	}
	return tokens.Access, tokens.Refresh
}
