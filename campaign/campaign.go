//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	serverCount   = 4
	blackoutEvery = 100
	// backlog is how many supervisors there may be before new work is held back.
	backlog  = 16
	patience = 90 * time.Second
)

type options struct {
	kills           int
	seed            uint64
	profile, binary string
	soak            time.Duration
	rate            float64
}

// campaign is one scratch machine, and all that was asked of it and done to it.
type campaign struct {
	options
	// work holds the log of effects.
	dir, state, work string
	workspaces       []string
	// random, tasks and the counts belong to the goroutine that calls run.
	random                                           *rand.Rand
	tasks                                            []*task
	serverKills, supervisorKills, blackouts, orphans int
	// struck counts the kills of each job's supervisors.
	struck map[string]int
	calls  sync.WaitGroup

	mu       sync.Mutex
	servers  [serverCount]*server
	problems []error
}

func newCampaign(dir string, o options) (*campaign, error) {
	dir, dirErr := filepath.EvalSymlinks(dir)
	binary, binaryErr := filepath.Abs(o.binary)
	if err := errors.Join(dirErr, binaryErr); err != nil {
		return nil, err
	}
	o.binary = binary
	c := &campaign{
		options: o, dir: dir, state: filepath.Join(dir, "state"), work: filepath.Join(dir, "work"),
		random: rand.New(rand.NewPCG(o.seed, 0)), struck: map[string]int{},
	}
	c.workspaces = []string{c.work}
	return c, errors.Join(
		os.Mkdir(c.work, 0o755), os.Mkdir(filepath.Join(dir, "home"), 0o755), os.WriteFile(filepath.Join(c.work, logName), nil, 0o644),
		// Low enough that jobs are killed in the queue too.
		os.WriteFile(filepath.Join(dir, "config.toml"), []byte("[jobs]\nmax_plans = 3\nmax_commands = 3\n"), 0o644))
}

func (c *campaign) fail(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems = append(c.problems, fmt.Errorf(format, args...))
}

// note adds a line to the evidence that a failed campaign keeps.
func (c *campaign) note(format string, args ...any) {
	if log, err := os.OpenFile(filepath.Join(c.dir, "notes.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
		defer log.Close()
		_, _ = fmt.Fprintf(log, format+"\n", args...) // No verdict rests on it.
	}
}

func (c *campaign) run(ctx context.Context) error {
	defer c.calls.Wait()
	if err := c.startServers(); err != nil {
		return err
	}
	for point := 1; point <= c.kills; point++ {
		if !await(ctx, func() bool { return len(c.supervisors()) < backlog }) {
			return errors.New("the jobs do not drain")
		}
		for range 2 + c.random.IntN(3) {
			c.send(c.newTask())
		}
		// Half the kills come within the few milliseconds that accepting a job takes.
		longest := []time.Duration{20 * time.Millisecond, 250 * time.Millisecond}[c.random.IntN(2)]
		time.Sleep(time.Duration(c.random.Int64N(int64(longest))))
		err := c.strike(c.random.IntN(10), c.random.IntN(serverCount), c.random.Uint())
		if err == nil && point%blackoutEvery == 0 && point < c.kills {
			err = c.blackout(ctx)
		}
		if err != nil {
			return err
		}
	}
	c.calls.Wait()
	if !await(ctx, func() bool { return len(c.supervisors()) == 0 }) {
		return errors.New("some jobs never end")
	}
	return c.blackout(ctx)
}

// strike kills a server, a supervisor, or a server and then a supervisor of its own, which so dies unwatched.
func (c *campaign) strike(kind, place int, pick uint) error {
	supervisors := c.supervisorsAndSpares()
	if kind < 5 && len(supervisors) > 0 && c.killSupervisor(supervisors[pick%uint(len(supervisors))]) {
		return nil
	}
	pid := c.killServer(place)
	own := slices.DeleteFunc(supervisors, func(p process) bool { return p.parent != pid })
	if kind >= 8 && len(own) > 0 {
		c.killSupervisor(own[pick%uint(len(own))])
	}
	return c.startServers()
}

// blackout kills every server and supervisor while an endless job runs. Then
// one server starts and gets no job call, and nothing may be left running.
func (c *campaign) blackout(ctx context.Context) error {
	endless := c.add(&task{steps: 1, hangs: true, timeout: 600, keyed: true, plan: true, cleans: true})
	c.send(endless)
	c.calls.Wait()
	if !await(ctx, func() bool { return slices.Contains(c.effects()[endless.number].marks, "begin0") }) {
		return errors.New("a job never began")
	}
	for place := range serverCount {
		c.killServer(place)
	}
	await(ctx, func() bool {
		supervisors := c.supervisors()
		for _, p := range supervisors {
			c.killSupervisor(p)
		}
		return len(supervisors) == 0
	})
	c.blackouts, c.orphans = c.blackouts+1, c.orphans+len(c.workers())
	if err := c.startServer(0); err != nil {
		return err
	}
	quiet := func() bool {
		return len(c.workers())+len(c.supervisorsAndSpares()) == 0 && slices.Contains(c.effects()[endless.number].marks, "cleaned")
	}
	if !await(ctx, quiet) {
		return fmt.Errorf("left running unseen, or not cleaned up, after a blackout: %v", c.workers())
	}
	return c.startServers()
}

// close ends whatever a failed campaign leaves.
func (c *campaign) close() {
	for place := range serverCount {
		c.killServer(place)
	}
	for _, p := range slices.Concat(c.supervisorsAndSpares(), c.workers()) {
		p.kill()
	}
}

func await(ctx context.Context, done func() bool) bool {
	for deadline := time.Now().Add(patience); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}
