//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// misjudged are the findings against a worker, which no kill may bring on one that has kept the rules.
var misjudged = []string{"dependency_failed", "scope_violation", "unexpected_head_change", "unresolved_conflicts", "changed_during_checks", "processes_survived"}

// auditStop looks at a task whose run has ended.
func (d *delegation) auditStop(e *errand, r reply) {
	tree := cmp.Or(r.Task.Worktree, string(e.repo))
	if left := d.inside(func(p process) bool { return p.dir == tree && p.args[0] == "sleep" }); len(left) > 0 {
		d.fail("left running unseen: task %d is %s, but there is %v", e.number, r.Task.Status, left)
	}
	if slices.Contains(misjudged, r.Run.ErrorCode) {
		d.fail("ended wrongly: task %d, with %s", e.number, r.Run.ErrorCode)
	}
}

func (r repository) commitsOf(e *errand) int {
	commits, _ := r.git("log", "--format=%H", "--grep=Gangway-Task: "+e.id) // A repository that cannot be read fails its own audit.
	return len(strings.Fields(commits))
}

// holds reports whether a commit has the work of each run, once.
func (r repository) holds(commit string, e *errand, runs []string) bool {
	work, _ := r.git("show", commit+":"+e.file()) // Without the file it holds none.
	return !slices.ContainsFunc(runs, func(run string) bool { return strings.Count(work, run) != 1 })
}

// audit holds what the tools say against the workers' log and the repositories.
func (d *delegation) audit() (summary string, err error) {
	var problems []error
	await(context.Background(), func() bool { return len(d.supervisors()) == 0 })
	if left := d.workers(); len(left) > 0 {
		problems = append(problems, fmt.Errorf("left running unseen: %v", left))
	}
	traces, ends, checkpoints, merges := d.effects(), map[string]int{}, 0, 0
	for _, e := range d.errands {
		if problem := d.judge(e, traces[e.number], ends); problem != "" {
			problems = append(problems, fmt.Errorf("%s: task %d (%s), which wrote %v", problem, e.number, e.id, traces[e.number].marks))
		}
		if checkpoints += len(e.checkpoints); e.done && !e.inPlace {
			merges++
		}
	}
	var listed struct{ Tasks []struct{} }
	if err := d.query(&listed, "call", "list_tasks", `{"status":"running"}`); err != nil || len(listed.Tasks) > 0 {
		problems = append(problems, errors.Join(errors.New("stranded: a task is still running"), err))
	}
	var leases struct{ Leases []object }
	if err := d.query(&leases, "lease", "list", "--json"); err != nil || len(leases.Leases) > 0 {
		problems = append(problems, errors.Join(fmt.Errorf("stale leases: %v", leases.Leases), err))
	}
	if now := d.dirty.uncommitted(); now != d.usersWork {
		problems = append(problems, fmt.Errorf("the user's uncommitted work has changed, to:\n%s", now))
	}
	if status, err := d.clean.git("status", "--porcelain"); err != nil || status != "" {
		problems = append(problems, errors.Join(fmt.Errorf("a checkpoint in place left changes: %s", status), err))
	}
	if merges == 0 || checkpoints == 0 {
		problems = append(problems, errors.New("the campaign shows nothing: there was no merge, or no checkpoint"))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	summary = fmt.Sprintf("kills: %d points took %d servers, %d supervisors and %d gits\ntasks: %d, with %d merges and %d checkpoints\nruns: %v\nstops and refusals: %v\n",
		d.kills, d.serverKills, d.supervisorKills, d.gitKills, len(d.errands), merges, checkpoints, ends, d.seen)
	return strings.ReplaceAll(summary, "map[", "["), errors.Join(slices.Concat(d.problems, problems, d.dirty.audit(), d.clean.audit())...)
}

// query decodes the first JSON value that a command prints.
func (d *delegation) query(into any, args ...string) error {
	text, err := d.gangway(args...).Output()
	if err = cmp.Or(err, json.NewDecoder(strings.NewReader(string(text))).Decode(into)); err != nil {
		return fmt.Errorf("gangway %s printed %.300q: %w", args, text, err)
	}
	return nil
}

// judge says what is wrong with a task, if anything, and counts how its runs ended.
func (d *delegation) judge(e *errand, wrote trace, ends map[string]int) string {
	var history struct {
		Runs []struct {
			ID     string `json:"run_id"`
			Status string
		}
	}
	if err := d.query(&history, "call", "read_task_output", fmt.Sprintf(`{"task_id":%q,"kind":"history","max_bytes":5000000}`, e.id)); err != nil {
		return "lost: " + err.Error()
	}
	recorded := 0
	for _, run := range history.Runs {
		ends[run.Status]++
		if wrote.count("begin:"+run.ID) > 0 {
			recorded++
		}
		if run.Status == "completed" && wrote.count("sound:"+run.ID) == 0 {
			return "success invented"
		}
	}
	if len(wrote.runs("begin")) > recorded || len(history.Runs) > e.starts {
		return "run twice"
	}
	for _, c := range e.checkpoints {
		if at, _ := e.repo.git("rev-parse", c.Ref); c.State != "finalized" || at != c.Commit || !e.repo.holds(c.Commit, e, c.runs) {
			return "a checkpoint lacks its work"
		}
	}
	switch {
	case !e.done:
	case !e.repo.holds("HEAD", e, wrote.runs("wrote")):
		return "work lost"
	case !e.inPlace && e.repo.commitsOf(e) != 1:
		return "not merged once"
	case !e.inPlace && !e.repo.mergedWhole(e):
		return "not all or nothing"
	}
	return ""
}

func (r repository) mergedWhole(e *errand) bool {
	files, _ := r.git("log", "--format=", "--name-only", "--no-renames", "--grep=Gangway-Task: "+e.id) // Then none is named.
	return !slices.ContainsFunc([]string{e.file(), fmt.Sprintf("lane%d.txt", e.lane), fmt.Sprintf("last%d.%d", e.lane, e.number)},
		func(file string) bool { return !slices.Contains(strings.Fields(files), file) })
}

func (r repository) audit() (problems []error) {
	if out, err := r.git("fsck", "--strict", "--no-dangling", "--no-progress"); err != nil || out != "" {
		problems = append(problems, errors.Join(fmt.Errorf("git fsck is not clean: %s", out), err))
	}
	// Every task that had one is merged.
	if left, _ := os.ReadDir(r.path(".git/worktrees")); len(left) > 0 {
		problems = append(problems, fmt.Errorf("worktrees left: %v", left))
	}
	return append(problems, filepath.WalkDir(r.path(".git"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".lock") {
			return fmt.Errorf("stale git lock: %s", path)
		}
		return err
	}))
}
