//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// sourceTree has 100 files, in which line N of file F reads "fF line N".
const sourceTree = `mkdir src; for f in $(seq 100); do seq -f "f$f line %g" 500 >src/$f.txt; done
echo '*.tmp' >>.gitignore; git add .; git commit -qm Sources`

// client has a repository to itself, and so knows what each answer must be.
type client struct {
	connection
	soak                 *soak
	repo                 repository
	url, revision, token string
	random               *rand.Rand
	// deck holds the rest of a shuffled round of chores.
	deck          []chore
	begun, called int
	// problem is the first of a chore, whose other calls are then left out.
	problem error
}

type chore func(c *client, ctx context.Context, word string)

func chores() []chore {
	return slices.Concat(
		slices.Repeat([]chore{(*client).read, (*client).search, (*client).edit, (*client).command}, 4),
		[]chore{(*client).undo, (*client).commit, (*client).plan, (*client).terminal, (*client).abandon, (*client).delegate, (*client).reconnect})
}

func (c *client) work(ctx context.Context, until time.Time, gap time.Duration) {
	for next := time.Now().Add(time.Duration(c.random.Float64() * float64(gap))); ctx.Err() == nil && next.Before(until) && time.Now().Before(until); next = next.Add(gap) {
		time.Sleep(time.Until(next))
		if len(c.deck) == 0 {
			c.deck = chores()
			c.random.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
		}
		c.do(ctx, c.deck[0])
		c.deck = c.deck[1:]
	}
	time.Sleep(time.Until(until))
}

func (c *client) do(ctx context.Context, work chore) {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	c.begun, c.problem = c.begun+1, nil
	word := fmt.Sprintf("%s-%d.", c.alias(), c.begun)
	if work(c, ctx, word); c.problem != nil {
		c.soak.fail("%s %w", word, c.problem)
	}
}

func (c *client) alias() string { return filepath.Base(string(c.repo)) }

type answer struct {
	// text is the first block.
	text                    string
	Status, Stdout, Command string
	JobID                   string `json:"job_id"`
	ChangeID                string `json:"change_id"`
	Jobs                    []answer
	Task                    struct {
		ID     string `json:"task_id"`
		Status string
	}
}

// call expects each text in the answer's first block.
func (c *client) call(ctx context.Context, tool string, arguments object, expected ...string) (a answer) {
	if c.problem != nil {
		return a
	}
	if arguments["job_id"] == nil && arguments["task_id"] == nil && arguments["change_id"] == nil && tool != "list_jobs" {
		arguments["workspace"] = c.alias()
	}
	c.called++
	result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.problem = fmt.Errorf("%s: %w", tool, err)
		return a
	}
	a.text = result.Content[0].(*mcp.TextContent).Text
	_ = json.Unmarshal([]byte(a.text), &a) // A reading tool's payload has no fields.
	if result.IsError != slices.Contains(expected, `"error"`) || slices.ContainsFunc(expected, func(text string) bool { return !strings.Contains(a.text, text) }) {
		c.problem = fmt.Errorf("%s: want %q, got %.500s", tool, expected, a.text)
	}
	return a
}

func (c *client) expect(holds bool, what string) {
	if !holds && c.problem == nil {
		c.problem = errors.New("it is not so that " + what)
	}
}

func (c *client) onDisk(name string) string {
	content, _ := os.ReadFile(c.repo.path(name)) // A missing file holds nothing.
	return string(content)
}

func (c *client) read(ctx context.Context, _ string) {
	name := fmt.Sprintf("src/%d.txt", 1+c.random.IntN(100))
	c.expect(c.call(ctx, "read_file", object{"path": name}).text == c.onDisk(name), "read_file gives what is on disk")
	c.call(ctx, "list_files", object{"glob": "*.txt"}, name)
	c.call(ctx, "read_file", object{"path": "absent"}, `"error"`, "not_found")
}

func (c *client) search(ctx context.Context, _ string) {
	file, line := 1+c.random.IntN(100), 100+c.random.IntN(400)
	hit := fmt.Sprintf("src/%d.txt:%d:f%[1]d line %d", file, line)
	c.call(ctx, "search_text", object{"query": fmt.Sprintf("f%d line %d", file, line)}, hit)
	c.call(ctx, "search_text", object{"query": fmt.Sprintf(`^F%d\s+\w+ %d$`, file, line), "regex": true, "case_sensitive": false}, hit)
}

func (c *client) edit(ctx context.Context, word string) {
	c.call(ctx, "write_file", object{"path": "edited.tmp", "mode": "overwrite", "content": "old " + word})
	c.call(ctx, "edit_file", object{"path": "edited.tmp", "edits": []object{{"old_text": "old", "new_text": "new"}}})
	c.expect(c.onDisk("edited.tmp") == "new "+word, "the edit is on disk")
}

func (c *client) undo(ctx context.Context, word string) {
	content := strings.Repeat(word+"\n", 20_000)
	c.call(ctx, "write_file", object{"path": "large.tmp", "mode": "overwrite", "content": content})
	deletion := c.call(ctx, "manage_files", object{"action": "delete", "path": "large.tmp"})
	c.call(ctx, "undo_change", object{"change_id": deletion.ChangeID})
	c.expect(c.onDisk("large.tmp") == content, "the deleted file is back")
}

func (c *client) commit(ctx context.Context, word string) {
	c.call(ctx, "write_file", object{"path": "shared.txt", "mode": "overwrite", "content": word + "\n"})
	c.call(ctx, "git_status", object{}, "shared.txt")
	c.call(ctx, "git_diff", object{}, "+"+word)
	c.call(ctx, "git_commit", object{"message": word, "paths": []string{"shared.txt"}})
	c.call(ctx, "git_log", object{"max_count": 1}, word)
}

func (c *client) command(ctx context.Context, word string) {
	c.call(ctx, "run_command", object{"command": "seq 3000; echo " + word + "; exit 3"}, `3000\n`+word, `"exit_code":3`)
}

func (c *client) plan(ctx context.Context, word string) {
	job := c.call(ctx, "start_job", object{
		"steps": []object{{"command": "echo first"}, {"argv": []string{"echo", word}}}, "finally_steps": []object{{"command": "echo last"}}, "idempotency_key": word,
	})
	c.call(ctx, "read_job", object{"job_id": job.JobID}, `"succeeded"`, `first\n`+word+`\nlast`)
}

func (c *client) terminal(ctx context.Context, word string) {
	job := c.call(ctx, "run_command", object{"command": `printf '> '; read -r line; echo "heard $line"`, "interactive": true})
	c.call(ctx, "write_job", object{"job_id": job.JobID, "data": word + "\n"})
	c.awaitStatus(ctx, job.JobID, "succeeded")
	c.call(ctx, "read_job", object{"job_id": job.JobID}, "heard "+word)
}

func (c *client) awaitStatus(ctx context.Context, jobID, status string) {
	c.expect(await(ctx, func() bool {
		return c.call(ctx, "read_job", object{"job_id": jobID, "wait_ms": 1000}).Status == status || c.problem != nil
	}), jobID+" becomes "+status)
}

// abandon cancels a request whose command has begun. Over HTTP that may end only the wait.
func (c *client) abandon(ctx context.Context, word string) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = c.session.CallTool(waiting, &mcp.CallToolParams{Name: "run_command", Arguments: object{ // The job's status tells.
			"command": "printf " + word + " >begun.tmp; sleep 600", "workspace": c.alias(), "wait_ms": 50_000,
		}})
	}()
	c.expect(await(ctx, func() bool { return c.onDisk("begun.tmp") == word }), "the command begins")
	active := c.call(ctx, "list_jobs", object{"active": true}, word).Jobs
	cancel()
	<-ended
	for _, job := range active {
		if strings.Contains(job.Command, word) {
			if c.url != "" {
				c.call(ctx, "cancel_job", object{"job_id": job.JobID})
			}
			c.awaitStatus(ctx, job.JobID, "cancelled")
		}
	}
}

func (c *client) delegate(ctx context.Context, word string) {
	before := c.onDisk("task.txt")
	id := c.call(ctx, "create_task", object{"goal": word, "checks": []string{"sound"}, "start": true}).Task.ID
	c.call(ctx, "get_task", object{"task_id": id, "wait_ms": 50_000}, `"status":"completed"`, `"passed"`)
	c.call(ctx, "merge_task", object{"task_id": id}, "merged_commit")
	c.expect(c.onDisk("task.txt") != before, "the worker's change is merged")
}

// reconnect has one connection begin a job, and another end it. Over HTTP the new
// connection stays. A stdio client keeps its first server, in which a leak can show.
func (c *client) reconnect(ctx context.Context, word string) {
	other, err := c.dial()
	if c.problem = err; err != nil {
		return
	}
	staying, leaving := other, c.connection
	if c.url == "" {
		staying, leaving = leaving, staying
	}
	c.connection = leaving
	job := c.call(ctx, "run_command", object{"argv": []string{"cat"}, "keep_stdin": true, "wait_ms": 0})
	c.connection, c.problem = staying, errors.Join(c.problem, leaving.hangUp())
	c.call(ctx, "write_job", object{"job_id": job.JobID, "data": word, "close_stdin": true, "wait_ms": 50_000}, `"succeeded"`, word)
}
