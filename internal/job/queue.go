package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gangway/internal/ident"
	"gangway/internal/platform/proc"
)

// A queue is a folder of empty tickets, named NUMBER.JOB_ID. A job keeps its
// ticket while it runs, and may run once fewer than its limit are ahead of it.
// Plans, commands and each kind of work queue apart, so a backlog of plans delays no command.
type queue string

const (
	// queuePause is how often the next in line looks. Those behind it look less often.
	queuePause        = 20 * time.Millisecond
	longestQueuePause = 500 * time.Millisecond
)

func (m manifest) queue(jobsDir string) queue {
	if m.Work != nil && m.Work.complete() {
		return queue(filepath.Join(jobsDir, "queue", m.Work.Kind+"-work"))
	}
	if m.Plan {
		return queue(filepath.Join(jobsDir, "queue", "plans"))
	}
	return queue(filepath.Join(jobsDir, "queue", "commands"))
}

type ticket struct {
	number uint64
	job    string
}

func (q queue) path(t ticket) string {
	return filepath.Join(string(q), fmt.Sprintf("%020d.%s", t.number, t.job))
}

// tickets come in the order of their turn.
func (q queue) tickets() (tickets []ticket, err error) {
	entries, err := os.ReadDir(string(q))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		digits, id, _ := strings.Cut(entry.Name(), ".")
		if number, err := strconv.ParseUint(digits, 10, 63); err == nil && ident.Valid(idPrefix, id) {
			tickets = append(tickets, ticket{number, id})
		}
	}
	return tickets, err
}

func placeOf(id string, tickets []ticket) int {
	return slices.IndexFunc(tickets, func(t ticket) bool { return t.job == id })
}

// join puts a job at the end, and returns how many are ahead of it.
func (q queue) join(id string) (ahead int, err error) {
	if err := os.MkdirAll(string(q), 0o700); err != nil {
		return 0, err
	}
	unlock, err := lock(string(q) + ".lock")
	if err != nil {
		return 0, err
	}
	defer unlock()
	tickets, err := q.tickets()
	if err != nil {
		return 0, err
	}
	next := ticket{job: id}
	if len(tickets) > 0 {
		next.number = tickets[len(tickets)-1].number + 1
	}
	return len(tickets), createEmpty(q.path(next))
}

func (q queue) leave(id string) {
	tickets, _ := q.tickets() // A ticket that stays is taken away by whoever waits for it.
	if place := placeOf(id, tickets); place >= 0 {
		_ = os.Remove(q.path(tickets[place]))
	}
}

// Ahead counts the jobs that hold or await a slot before a queued one.
func (e *Engine) Ahead(j Job) int {
	m, _ := e.spool(j.ID).manifest() // The count only explains a wait.
	tickets, _ := m.queue(e.dir).tickets()
	return max(0, placeOf(j.ID, tickets))
}

func (s *supervisor) queue() queue { return s.manifest.queue(s.spool.jobsDir()) }

// awaitSlot returns once the job may run, or with the reason why it never will.
func (s *supervisor) awaitSlot(ctx context.Context) (failure Outcome, admitted bool) {
	for s.progress.Status != Running {
		excess, err := s.excessAhead()
		switch {
		case err != nil:
			return startFailure(fmt.Errorf("the queue cannot be used: %w", pathless(err))), false
		case excess <= 0:
			s.progress.Status, s.progress.Reason = Running, ""
			s.publish()
			continue
		case s.progress.Reason != SlotWait:
			s.progress.Status, s.progress.Reason = Queued, SlotWait
			s.publish()
		}
		select {
		case <-time.After(min(time.Duration(excess)*queuePause, longestQueuePause)):
		case <-ctx.Done():
			return stopped(ctx), false
		}
	}
	if seconds := s.manifest.SlotSeconds; seconds > 0 {
		time.AfterFunc(time.Duration(seconds)*time.Second, func() { s.queue().leave(s.manifest.ID) })
	}
	return Outcome{}, true
}

// excessAhead is how many jobs must leave the queue before this one may run.
func (s *supervisor) excessAhead() (int, error) {
	q, limit := s.queue(), s.manifest.Slots
	tickets, err := q.tickets()
	if err != nil {
		return 0, err
	}
	ahead := placeOf(s.manifest.ID, tickets)
	if ahead < 0 {
		ahead, err = q.join(s.manifest.ID)
		return ahead - limit + 1, err
	}
	if ahead < limit {
		return 0, nil
	}
	for _, holder := range tickets[:limit] {
		if other := s.spool.sibling(holder.job); other.deserted() {
			// Its processes go first, or more than the limit would run.
			proc.EndAbandoned(treeName(holder.job, 0))
			_ = os.Remove(q.path(holder)) // Another waiter may have been quicker.
		}
	}
	return ahead - limit + 1, nil
}
