//go:build hosts && unix

package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const askToInstall = `use Bash '{"command":"make install","dangerouslyDisableSandbox":true}'`

func TestAJobsOutputIsLiveWithNoServer(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	s := m.Start()
	id := s.OK("run_command", args{"command": `echo $((6*7))-early; until [ -e go ]; do sleep 0.02; done; echo $((6*8))-late >&2; exit $((1+2))`, "wait_ms": 0}).Field("job_id")
	harness.Check(t, s.Close())
	v, _ := watch(m)
	trace := v.await("jobs/"+id, "42-early", "gangway job cancel "+id).hides("48-late").link("/traces/")
	v.open("").link("jobs/" + id)
	v.open("jobs?status=running&q=EARLY").link(id)
	v.open("jobs?status=failed").hides(id)
	m.Write("go", "")
	v.await("jobs/"+id, "exit 3", "48-late").hides("gangway job cancel")
	v.await(trace, "run_command", "failed").link("jobs/" + id)
	v.open("").hides("jobs/" + id)
}

func TestACancelledCommandIsNotDrawnAsRunning(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	s := m.Start()
	s.OK("run_command", args{"command": "true"})
	run(m, "", "job", "cancel", s.OK("run_command", args{"command": "sleep 600", "wait_ms": 0}).Field("job_id"))
	v, _ := watch(m)
	drawn := v.await("", "1 succeeded 0 failed 1 cancelled 0 running").html
	for _, part := range []string{`class="cancelled" x="50.00%" width="50.00%"`, `class="running" x="100.00%" width="0.00%"`} {
		if !strings.Contains(drawn, part) {
			t.Errorf("the chart lacks %s", part)
		}
	}
}

func TestLongOutputIsPagedWithoutGaps(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	id := m.Start().OK("run_command", args{"command": `awk 'BEGIN { for (i = 0; i < 20000; i++) printf "n%05d.\n", i }'`}).Field("job_id")
	v, _ := watch(m)
	seen := map[string]bool{}
	p := v.open("jobs/" + id).shows("n19999.").hides("n00000.")
	for range 10 {
		for word := range strings.FieldsSeq(p.text) {
			seen[word] = true
		}
		if !seen["n00000."] {
			p = v.open(p.link("stdout="))
		}
	}
	for i := range 20000 {
		if word := fmt.Sprintf("n%05d.", i); !seen[word] {
			t.Fatalf("no page shows %s", word)
		}
	}
}

func TestATaskShowsClaimsBesideEvidence(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("[commands.unit]\nargv = [\"sh\", \"-c\", \"echo $((5*5)) tests broke; test -e fixed\"]\n")
	s := m.Start()
	v, _ := watch(m)
	id := s.Begin(`if [ -e notes.txt ]; then : >fixed; echo second-try >notes.txt; else echo first-try >notes.txt; hold; fi
		report completed '"validation":[{"command":"make boast","status":"passed"}]'`,
		args{"checks": []string{"unit"}, "forbidden_scope": []string{"vendor/**"}, "acceptance_criteria": []string{"It reads well"}})
	s.Held(id)
	v.open("").link("tasks/" + id)
	v.await("tasks/"+id, "first-try", "vendor/**", "It reads well")
	s.Release(id)
	s.Ends(id, "blocked")
	trace := v.await("tasks/"+id, "make boast", "25 tests broke", "notes.txt", "first-try").link("/traces/")
	v.open("").shows("gangway task show " + id)
	v.open("tasks?status=blocked").link(id)
	v.open("tasks?status=completed").hides(id)
	v.await(trace, "create_task").link("tasks/" + id)

	s.Task("update_task", args{"task_id": id, "action": "resume", "start": true})
	s.Ends(id, "completed")
	latest := v.await("tasks/"+id, "second-try", "gangway task merge "+id).hides("first-try", "exit 1")
	v.open(latest.link("run=")).shows("first-try", "exit 1").hides("second-try")
}

func TestFilesAreComparedOnlyWithAListOfThem(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("").Talking()
	s := m.Start()
	silent := s.Begin("echo a >made.txt", harness.Args{"worker_profile": "talker"})
	denying, listing := s.Begin("echo a >made.txt", nil), s.Begin(`echo a >made.txt
		echo '{"protocol":"engineering-worker/1","outcome":"completed","summary":"Done.","changed_files":["said.txt"],"validation":[],"known_limitations":[],"exit_code":0}'
		exit 0`, nil)
	s.Ends(silent, "completed")
	s.Ends(denying, "completed")
	s.Ends(listing, "completed")
	v, _ := watch(m)
	v.await("tasks/"+silent, "Changed file made.txt").hides("Claimed", "made.txt No")
	v.await("tasks/"+denying, "Claimed", "made.txt No Yes")
	v.await("tasks/"+listing, "Claimed", "made.txt No Yes", "said.txt Yes No")
}

func TestTasksThatWaitCanBeFilteredFor(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("").Talking()
	s := m.Start()
	held, asking := s.Begin("hold", nil), s.Begin(askToInstall, args{"worker_profile": "talker"})
	s.Held(held)
	s.Await(asking)
	v, _ := watch(m)
	v.open("tasks?status=waiting_for_approval").hides(held).link(asking)
	v.open("tasks?status=waiting_for_question").hides(held, asking)
	v.open("tasks?status=running").link(held)
}

func TestLeasesAndClaimsAreListed(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	s := m.Start()
	v, _ := watch(m)
	s.OK("claim_paths", args{"action": "claim", "paths": []string{"docs/claimed.md"}})
	id := s.Begin("hold", args{"isolation": "in_place"})
	s.Held(id)
	v.open("leases").shows("claimed.md", "held").link("tasks/" + id)
	s.Release(id)
	s.Ends(id, "completed")
	harness.Eventually(t, "the lease has gone", func() bool { return len(v.open("leases").links(id)) == 0 })
}

func TestNoPageShowsASecretOrRunsText(t *testing.T) {
	t.Parallel()
	const (
		registered, variable, flag, inFile = "registered-Zq81xw", "variable-Hk20pv", "flag-Mm73tc", "dotenv-Wd55ra"
		shaped                             = "ghp_" + "Abcdefghij0123456789Abcdefghij012345"
		keyLine                            = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
		key                                = "-----BEGIN PRIVATE " + "KEY-----\n" + keyLine + "\nshortEnd==\n-----END PRIVATE KEY-----\n"
		hostile                            = `<img src=x onerror=alert(1)>` + "\u202e"
	)
	m := harness.NewMachine(t).Delegating("")
	run(m, registered, "resource", "add", "deploy")
	s := m.Start("--profile", "full")
	m.Write("../printed", registered+"\n"+shaped+"\n"+key+hostile+"\n")
	shown := s.OK("run_command", args{
		"argv": []string{"sh", "-c", `echo "$API_TOKEN" "$2" $((7*7))-public; cat ../printed >&2`, "sh", "--password", flag}, "env": args{"API_TOKEN": variable},
	})
	if !strings.Contains(shown.Field("stdout"), variable+" "+flag) {
		t.Fatalf("the caller got %s", shown.JSON)
	}
	// The windows of this output begin and end inside secrets, and its label is cut inside one.
	s.OK("run_command", args{
		"command": `yes "$API_TOKEN" | head -c 160000 | tr -d '\n' #` + strings.Repeat(" ", 139) + registered, "env": args{"API_TOKEN": variable},
	})
	s.OK("write_file", args{"path": hostile + ".txt", "content": registered + " " + shaped + "\n" + key + "after-the-key " + hostile})
	m.Write(".env", "PLAIN="+inFile+"\n")
	s.OK("manage_files", args{"action": "delete", "path": ".env"})
	goal := strings.Repeat("x ", 43) + registered + hostile + " " + harness.Goal("cat >leak.txt <<'END'\n"+registered+"\n"+key+"after-the-key\nEND\necho PLAIN="+inFile+" >.env")
	s.Await(s.Begin("", args{"goal": goal}))
	harness.Check(t, s.Close())

	v, _ := watch(m)
	all := ""
	for _, p := range v.crawl() {
		p.hides("registered-Z", "Zq81xw", "variable-H", "Hk20pv", flag, inFile, shaped, keyLine, "\u202e")
		if strings.Contains(p.html, "<img src=x") {
			t.Errorf("%s holds markup", p.Request.URL)
		}
		if path := p.Request.URL.Path; strings.Contains(path, "/tasks/") || strings.Contains(path, "/changes/") && strings.Contains(p.text, "onerror") {
			p.shows("after-the-key").hides("shortEnd")
		}
		all += p.text
	}
	for _, text := range []string{"49-public", "[resource:deploy]", `<img src=x onerror=alert(1)>\u202e`, "leak.txt", "secret or denied file"} {
		if !strings.Contains(all, text) {
			t.Errorf("no page shows %q", text)
		}
	}
	v.open("jobs?q=" + flag).hides("jobs/job_")
}
