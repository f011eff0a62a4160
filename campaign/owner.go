//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mostSetbacks is how many refusals and stops a task may still meet once the killing is over.
const mostSetbacks = 8

// errand is a delegated task. It belongs to its lane until the campaign ends.
type errand struct {
	number, lane, pause int
	repo                repository
	// A flawed one fails its check until it is told to mend that. One that contends changes a file that other lanes change too.
	inPlace, flawed, contends, reviewed, recovers bool
	dependency                                    *errand

	id string
	// starts counts the calls that may have started a run, and saved is the revision that has a checkpoint.
	starts, saved, setbacks int
	mend, done              bool
	checkpoints             []checkpoint
	lastSetback             string
}

// checkpoint must hold the work of runs.
type checkpoint struct {
	Commit, Ref, State string
	runs               []string
}

type reply struct {
	Task struct {
		ID               string `json:"task_id"`
		Status, Worktree string
		Revision         int
		MergedCommit     string `json:"merged_commit"`
		Checkpoint       checkpoint
		Blocker          struct{ Summary string }
	}
	Run struct {
		ErrorCode string `json:"error_code"`
	}
	Error struct {
		Message string
		Details struct{ Reason string }
	}
}

func (e *errand) file() string { return fmt.Sprintf("tasks/%d/runs", e.number) }

// own does what a host would: it repeats a call that got no answer, and resumes what has stopped.
func (d *delegation) own(ctx context.Context, lane int, random *rand.Rand) {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	for number := lane; !d.calm.Load(); {
		// Each of a chain depends on the one before.
		chain := make([]*errand, 1)
		if lane < laneCount-1 && oneIn(4) {
			chain = make([]*errand, 2)
		}
		for i := range chain {
			e := &errand{number: number, lane: lane, pause: random.IntN(100), repo: d.dirty, flawed: oneIn(4), reviewed: oneIn(2), recovers: oneIn(6)}
			if e.inPlace = lane == laneCount-1; e.inPlace {
				e.repo, e.reviewed = d.clean, true
			}
			if e.contends = len(chain) == 1 && oneIn(3); i > 0 {
				e.dependency = chain[i-1]
			}
			chain[i], number = e, number+laneCount
			if !d.persist(ctx, e, func() bool { return d.create(ctx, e) }) {
				return
			}
		}
		for _, e := range chain {
			if e.done = d.persist(ctx, e, func() bool { return d.advance(ctx, e) }); !e.done {
				return
			}
		}
	}
}

func (d *delegation) persist(ctx context.Context, e *errand, try func() bool) bool {
	for deadline := time.Now().Add(patience); !try(); {
		if !d.calm.Load() {
			deadline, e.setbacks = time.Now().Add(patience), 0
		}
		if e.setbacks > mostSetbacks || time.Now().After(deadline) || ctx.Err() != nil {
			d.fail("stranded: task %d (%s), last by %s", e.number, e.id, e.lastSetback)
			return false
		}
	}
	return true
}

func (d *delegation) setback(e *errand, reason, detail string) {
	e.setbacks, e.lastSetback = e.setbacks+1, reason+": "+detail
	d.count(reason)
	d.note("task %d (%s): %s", e.number, e.id, e.lastSetback)
}

// call is not ok if it was refused, or its server died.
func (d *delegation) call(ctx context.Context, e *errand, name string, arguments object) (r reply, ok bool) {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	if e.id != "" {
		arguments["task_id"] = e.id
	}
	var result *mcp.CallToolResult
	err := errors.New("no server")
	if s := d.server(rand.IntN(serverCount)); s != nil {
		result, err = s.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	}
	if err != nil {
		time.Sleep(5 * time.Millisecond)
		return r, false
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if json.Unmarshal([]byte(text), &r) != nil || result.IsError {
		d.setback(e, cmp.Or(r.Error.Details.Reason, "garbled"), text)
		time.Sleep(50 * time.Millisecond)
		return r, false
	}
	if name != "get_task" {
		d.steps.Add(1)
	}
	return r, true
}

func (d *delegation) create(ctx context.Context, e *errand) bool {
	arguments := object{
		"goal":   fmt.Sprintf("Campaign: number=%d lane=%d pause=%02d flawed=%t contends=%t;", e.number, e.lane, e.pause, e.flawed, e.contends),
		"checks": []string{"sound"}, "start": true, "idempotency_key": e.file(), "workspace": filepath.Base(string(e.repo)),
	}
	if e.inPlace {
		arguments["isolation"] = "in_place"
	}
	if e.dependency != nil {
		arguments["depends_on"] = []string{e.dependency.id}
	}
	r, ok := d.call(ctx, e, "create_task", arguments)
	if ok {
		e.id, e.starts = r.Task.ID, 1
		d.mu.Lock()
		defer d.mu.Unlock()
		d.errands = append(d.errands, e)
	}
	return ok
}

// advance takes a task's next step, and reports whether none is left.
func (d *delegation) advance(ctx context.Context, e *errand) bool {
	if e.recovers {
		e.recovers = false
		d.call(ctx, e, "update_task", object{"action": "recover"})
	}
	r, ok := d.call(ctx, e, "get_task", object{"wait_ms": 1000})
	switch task := r.Task; {
	case !ok || task.Status == "running":
	case task.Status == "ready":
		d.call(ctx, e, "delegate_task", object{})
	case task.MergedCommit != "" && task.Worktree == "":
		return true
	case task.MergedCommit != "":
		d.setback(e, "worktree_left", task.Worktree)
		d.merge(ctx, e)
	case task.Status != "completed":
		d.setback(e, cmp.Or(r.Run.ErrorCode, "recovered"), task.Blocker.Summary)
		d.auditStop(e, r)
		if e.mend = e.mend || r.Run.ErrorCode == "check_failed"; !e.reviewed || d.checkpoint(ctx, e, r) {
			d.resume(ctx, e)
		}
	case e.reviewed && !d.checkpoint(ctx, e, r):
	case e.inPlace:
		return true
	default:
		d.auditStop(e, r)
		d.merge(ctx, e)
	}
	return false
}

func (d *delegation) resume(ctx context.Context, e *errand) {
	e.starts++
	d.call(ctx, e, "update_task", object{"action": "resume", "start": true, "feedback": map[bool]string{true: "Mend it.", false: "Go on."}[e.mend]})
}

// checkpoint reports whether the task's work is saved, or there is none.
func (d *delegation) checkpoint(ctx context.Context, e *errand, stopped reply) bool {
	if e.saved == stopped.Task.Revision {
		return true
	}
	runs := d.effects()[e.number].runs("wrote")
	r, ok := d.call(ctx, e, "update_task", object{"action": "checkpoint"})
	if !ok {
		// In place, an earlier checkpoint may have committed all there is.
		return r.Error.Details.Reason == "checkpoint_nothing_to_save"
	}
	r.Task.Checkpoint.runs = runs
	e.saved, e.checkpoints = r.Task.Revision, append(e.checkpoints, r.Task.Checkpoint)
	return true
}

func (d *delegation) merge(ctx context.Context, e *errand) {
	r, ok := d.call(ctx, e, "merge_task", object{})
	reason := r.Error.Details.Reason
	if ok || reason != "merge_interrupted" && reason != "merge_conflict" {
		return
	}
	if _, err := os.Stat(e.repo.path(e.file())); err == nil || e.repo.commitsOf(e) > 0 {
		d.fail("not all or nothing: the merge of task %d is %s, and left something", e.number, reason)
	}
	if reason == "merge_conflict" {
		d.resume(ctx, e)
	}
}

// runs lists those that wrote a mark.
func (t trace) runs(mark string) (ids []string) {
	for _, written := range t.marks {
		if id, found := strings.CutPrefix(written, mark+":"); found {
			ids = append(ids, id)
		}
	}
	return ids
}
