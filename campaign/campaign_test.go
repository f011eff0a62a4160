//go:build hosts && linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3/driver"

	"gangway/e2e/harness"
)

func short(t *testing.T, profile string, kills int) *campaign {
	t.Parallel()
	harness.Need(t, "setsid")
	c, err := newCampaign(t.TempDir(), options{kills: kills, seed: 1, profile: profile, binary: harness.Binary(t)})
	harness.Check(t, err)
	t.Cleanup(c.close)
	harness.Check(t, c.run(t.Context()))
	summary, err := c.audit()
	t.Log(summary)
	harness.Check(t, err)
	return c
}

func TestShortCampaign(t *testing.T) { short(t, "agent", 30) }

func TestCampaignCanFail(t *testing.T) {
	c := short(t, "full", 15)
	expect := func(problem string) {
		t.Helper()
		if _, err := c.audit(); err == nil || !strings.Contains(err.Error(), problem) {
			t.Fatalf("%q went unnoticed: %v", problem, err)
		}
	}
	traces := c.effects()
	done := c.tasks[slices.IndexFunc(c.tasks, func(t *task) bool { return len(t.ids) > 0 && !t.hangs && traces[t.number].count("begin0") == 1 })]

	db, err := driver.Open("file:" + filepath.Join(c.state, "ledger.sqlite") + "?_pragma=busy_timeout(15000)")
	harness.Check(t, err)
	defer db.Close()
	_, err = db.Exec("DELETE FROM jobs WHERE id = ?", done.ids[0])
	harness.Check(t, err)
	expect("lost: task")

	again := exec.Command("sh", "-c", done.step(0)["command"].(string))
	again.Dir = c.work
	_ = again.Run() // The task may be one that fails.
	expect("run twice")

	stray := exec.Command("sleep", "600")
	stray.Dir = c.work
	harness.Check(t, stray.Start())
	defer func() { _, _ = stray.Process.Kill(), stray.Wait() }()
	expect("left running unseen")
}

func TestDelegationCampaignPassesAndCanFail(t *testing.T) {
	t.Parallel()
	harness.Need(t, "setsid")
	d, err := newDelegation(t.TempDir(), options{kills: 15, seed: 1, profile: "agent", binary: harness.Binary(t)})
	harness.Check(t, err)
	t.Cleanup(d.close)
	harness.Check(t, d.run(t.Context()))
	summary, err := d.audit()
	t.Log(summary)
	harness.Check(t, err)

	log, err := os.ReadFile(filepath.Join(d.work, logName))
	harness.Check(t, err)
	// Each lane's first task has the lane's number.
	forged := strings.ReplaceAll("\n"+string(log), "\n0 sound:", "\n0 unsound:") + "1 begin:run_again\n2 wrote:run_gone\n"
	harness.Check(t, os.WriteFile(filepath.Join(d.work, logName), []byte(forged), 0o644))
	harness.Check(t, d.dirty.script("git reset -q staged; : >.git/index.lock; mkdir -p .git/worktrees/x; printf '%040d\\n' 1 >.git/refs/heads/broken"))
	_, err = d.audit()
	for _, problem := range []string{"success invented: task 0", "run twice: task 1", "work lost: task 2", "uncommitted work", "stale git lock", "worktrees left", "fsck"} {
		if err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%q went unnoticed: %v", problem, err)
		}
	}
}
