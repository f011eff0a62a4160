//go:build linux

package compat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

func TestStateOfEveryRelease(t *testing.T) {
	t.Parallel()
	if *release != "" {
		writeFixture(t, filepath.Join("testdata", "state-"+*release+".tar.gz"))
		return
	}
	archives, _ := filepath.Glob(filepath.Join("testdata", "state-*.tar.gz")) // The pattern is valid.
	if len(archives) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			if m := inRoom(t); m != nil {
				tar(t, "--extract", "--gzip", "--touch", "--preserve-permissions", "--file", archive, "--directory", room)
				openFixture(m)
			}
		})
	}
}

func openFixture(m *harness.Machine) {
	var n notes
	harness.Check(m.T, json.Unmarshal([]byte(m.Read("../notes.json")), &n))
	m.Env = append(m.Env, "GANGWAY_CONFIG="+m.Path("../config.toml"))
	since := shift(time.Since(n.Written).Truncate(time.Second))
	since.apply(m)

	for _, a := range n.Answers {
		if lost := since.missingFromOutput(a.Output, succeed(m, "", a.Command...)); lost != "" {
			m.T.Errorf("gangway %s: %s", strings.Join(a.Command, " "), lost)
		}
	}
	readPages(m, n.Names)
	s := m.Start()
	useJobs(s, n.Names)
	useChanges(s, n.Names)
	useTasks(s, n.Names)
	useAccounts(m, n.Names)

	// By now the chain has grown, and must still pass through the head that the release saw.
	var chain struct {
		Head struct {
			Sequence int
			Hash     string
		}
	}
	harness.Check(m.T, json.Unmarshal([]byte(n.Names["chain"]), &chain))
	succeed(m, "", "events", "verify", "--anchor", fmt.Sprintf("%d:%s", chain.Head.Sequence, chain.Head.Hash))
}

// missingFromOutput compares line by line, as JSON where the release printed that. More lines may follow.
func (s shift) missingFromOutput(old, now string) string {
	lines := slices.Collect(strings.Lines(now))
	for i, line := range slices.Collect(strings.Lines(old)) {
		var was, is any
		if i >= len(lines) {
			return "it ends before " + line
		}
		if json.Unmarshal([]byte(line), &was) != nil || json.Unmarshal([]byte(lines[i]), &is) != nil {
			was, is = line, lines[i]
		}
		if lost := s.missing(fmt.Sprint("line ", i+1), was, is); lost != "" {
			return lost
		}
	}
	return ""
}

// missing names something that was holds and is does not. Advice may be reworded, a draft grows older, and a list may gain entries.
func (s shift) missing(place string, was, is any) string {
	switch was := was.(type) {
	case traits:
		fields, _ := is.(traits)
		for name, value := range was {
			passing := name == "hint" || name == "note" || name == "duration_ms" && was["status"] == "staged"
			if lost := s.missing(place+"."+name, value, fields[name]); lost != "" && !passing {
				return lost
			}
		}
	case []any:
		rest, _ := is.([]any)
		for i, value := range was {
			at := slices.IndexFunc(rest, func(other any) bool { return s.missing("", value, other) == "" })
			if at < 0 {
				return fmt.Sprintf("%s[%d], %.600s, is not in %.600s", place, i, fmt.Sprint(value), fmt.Sprint(rest))
			}
			rest = rest[at+1:]
		}
	default:
		if text, isText := was.(string); was != is && (!isText || s.text(text) != is) {
			return fmt.Sprintf("%s was %v, and is %v", place, was, is)
		}
	}
	return ""
}

func TestALossFromAnAnswerIsNoticed(t *testing.T) {
	const old = `{"jobs":[{"id":"a","at":"2020-01-01T00:00:00Z"},{"id":"b"}]}` + "\ntext\n"
	for now, lost := range map[string]bool{
		old:                                     false,
		old + "more\n":                          false,
		strings.Replace(old, "{", `{"n":1,`, 2): false,
		strings.Replace(old, "T00", "T01", 1):   false,
		strings.Replace(old, "T00", "T02", 1):   true,
		strings.Replace(old, `"b"`, `"c"`, 1):   true,
		strings.Replace(old, "jobs", "j", 1):    true,
		strings.Replace(old, "text", "t", 1):    true,
		strings.TrimSuffix(old, "text\n"):       true,
	} {
		if problem := shift(time.Hour).missingFromOutput(old, now); (problem != "") != lost {
			t.Errorf("%s: %q", now, problem)
		}
	}
}

func readPages(m *harness.Machine, names map[string]string) {
	origin, query := startDashboard(m)
	for _, id := range names {
		prefix, _, _ := strings.Cut(id, "_")
		if section := map[string]string{"job": "jobs", "task": "tasks", "chg": "changes"}[prefix]; section != "" {
			if reply, page := send(m.T, http.MethodGet, origin+"/dashboard/"+section+"/"+id+query, "", ""); reply.StatusCode != http.StatusOK || !strings.Contains(string(page), id) {
				m.T.Errorf("the page of %s: %s", id, reply.Status)
			}
		}
	}
}

func useJobs(s *harness.Server, names map[string]string) {
	expect := func(reply *harness.Reply, stdout string) {
		s.Machine.T.Helper()
		if reply.Field("status") != "succeeded" || reply.Field("stdout") != stdout {
			s.Machine.T.Errorf("want %q, got %s", stdout, reply.JSON)
		}
	}
	expect(s.OK("run_command", keyedCommand()), "out é\n")
	s.Machine.Expect("once.txt", "once\n")

	succeed(s.Machine, "", "job", "start", names["staged job"])
	expect(s.OK("read_job", args{"job_id": names["staged job"]}), "from stdin\nfrom a file\nfrom env\n")

	expect(s.OK("run_command", args{"command": "greet again"}), "hello again\n")
	expect(s.OK("run_command", args{"command": "printf %s \"$KEY\" >key.txt", "env_resources": args{"KEY": "api-key"}}), "")
	s.Machine.Expect("key.txt", secret)
}

func useChanges(s *harness.Server, names map[string]string) {
	m := s.Machine
	for _, change := range []string{"undo", "delete", "move", "edit"} {
		s.OK("undo_change", args{"change_id": names[change]})
	}
	m.Expect("notes.txt", draftFile)
	m.Expect("undone.txt", "again")
	if differing := m.Git("status", "--porcelain", "--untracked-files=no"); differing != "" || m.Exists("moved") {
		m.T.Errorf("not all was undone: %s", differing)
	}
}

func useTasks(s *harness.Server, names map[string]string) {
	s.OK("update_task", args{"task_id": names["stopped task"], "action": "resume", "start": true})
	s.OK("delegate_task", args{"task_id": names["ready task"]})
	for task, word := range map[string]string{"completed task": "verified", "stopped task": "half", "ready task": "later"} {
		s.Ends(names[task], "completed")
		s.OK("merge_task", args{"task_id": names[task]})
		s.Machine.Expect(word+".txt", word+"\n")
	}
}

func useAccounts(m *harness.Machine, names map[string]string) {
	front := m.Serve("--listen", roomAddress)
	refreshed, _ := askForTokens(m.T, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {names["refresh token"]}, "client_id": {names["client"]}})
	signedIn, _ := signIn(m.T, names["client"])
	for _, token := range []string{names["token"], names["access token"], refreshed, signedIn} {
		editor := m.Dial(front.URL, token)
		editor.OK("write_file", args{"path": "remote.txt", "content": "x", "mode": "append"})
		if !editor.Call("run_command", args{"command": "true"}).IsError {
			m.T.Error("an editor ran a command")
		}
	}
	revoked := &http.Client{Transport: harness.Bearer{Token: names["revoked token"], Next: &http.Transport{DisableKeepAlives: true}}}
	reply, err := revoked.Post(front.URL, "application/json", nil)
	harness.Check(m.T, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusUnauthorized {
		m.T.Errorf("a revoked token got %s", reply.Status)
	}

	laptop := harness.NewMachine(m.T)
	laptop.Write("token", names["join token"])
	m.Gateway().Connect(laptop, "--token-file", laptop.Path("token"))
}
