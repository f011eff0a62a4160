//go:build hosts && unix

package runs

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestTaskThatLacksPackagesSaysSoAndResumesWithThem(t *testing.T) {
	const check = "[commands.test]\nargv = ['cat', 'node_modules/tape/index.js', 'work.txt']\n"
	for name, remedy := range map[string]string{
		"copy_in": "copy_in = ['node_modules']",
		"setup":   "setup = ['sh', '-c', 'mkdir -p node_modules/tape && touch node_modules/tape/index.js']",
	} {
		t.Run(name, func(t *testing.T) {
			m := harness.NewMachine(t)
			m.Write(".gitignore", "node_modules\n")
			m.Write("node_modules/tape/index.js", "")
			s := m.Delegating(check).Start()
			id := s.Begin(work, args{"checks": []string{"test"}})
			task := s.Ends(id, "blocked/test_failure/check_failed")
			for _, want := range []string{`"warnings":["Checks run without the workspace's node_modules`, "setup or copy_in"} {
				if !strings.Contains(task.JSON, want) || !strings.Contains(task.Hint, "need_from_owner") {
					t.Fatalf("no %s in %s", want, task.JSON)
				}
			}

			s = m.Delegating(check + "[agents]\n" + remedy).Start()
			// The second time, what the checks left is cleared first.
			for range 2 {
				s.OK("update_task", args{"task_id": id, "action": "resume", "start": true})
				if task = s.Ends(id, "completed"); strings.Contains(task.JSON, "node_modules") {
					t.Fatal(task.JSON)
				}
			}
		})
	}
}

func TestCreateTaskWaitsIfAsked(t *testing.T) {
	s := newMachine(t, "").Start()
	request := args{"goal": harness.Goal(work), "start": true, "idempotency_key": "once", "wait_ms": 50_000}
	created := s.Task("create_task", request)
	delete(request, "wait_ms")
	if again := s.Task("create_task", request); created.Task.Status != "completed" || again.Task.ID != created.Task.ID {
		t.Fatal(created.JSON, again.JSON)
	}
}
