//go:build linux

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// laneCount owners each see one task after another through. The last works in place.
const laneCount = 4

// delegation is the half of the campaign that kills runs, checkpoints and merges.
type delegation struct {
	*campaign
	// dirty takes the merges beside the user's uncommitted work, and clean the runs in place.
	dirty, clean repository
	usersWork    string
	gitKills     int
	// steps counts what the owners have got done, and calm says that the killing is over.
	steps atomic.Int64
	calm  atomic.Bool

	// The campaign's mutex guards these.
	errands []*errand
	seen    map[string]int
}

func (d *delegation) run(ctx context.Context) error {
	defer d.calls.Wait()
	defer d.calm.Store(true)
	if err := d.startServers(); err != nil {
		return err
	}
	for lane := range laneCount {
		random := rand.New(rand.NewPCG(d.seed, uint64(lane+1)))
		d.calls.Go(func() { d.own(ctx, lane, random) })
	}
	for range d.kills {
		// Kills keep pace with the work, so that a slow machine gets through as many stages as a fast one.
		due := d.steps.Load() + 1 + d.random.Int64N(2)
		for limit := time.Now().Add(2 * time.Second); d.steps.Load() < due && time.Now().Before(limit); {
			time.Sleep(5 * time.Millisecond)
		}
		if err := errors.Join(ctx.Err(), d.strikeAnywhere()); err != nil {
			return err
		}
	}
	return nil
}

// ambushes are the git commands that are waited for. Any will do for the empty one.
var ambushes = []string{"", "", "", "update-ref", "update-ref", "worktree", "update-index", "--refresh", "read-tree", "commit-tree"}

// strikeAnywhere kills after a pause, or else while git runs: git, its parent, or both.
func (d *delegation) strikeAnywhere() error {
	kind, place, pick := d.random.IntN(10), d.random.IntN(serverCount), d.random.Uint()
	word, pause := ambushes[d.random.IntN(len(ambushes))], time.Duration(d.random.Int64N(int64(time.Millisecond)))
	if d.random.IntN(3) == 0 {
		time.Sleep(150 * pause)
		return d.strike(kind, place, pick)
	}
	for limit := time.Now().Add(time.Second); time.Now().Before(limit); time.Sleep(100 * time.Microsecond) {
		for _, git := range newest() {
			if filepath.Base(git.args[0]) != "git" || !strings.HasPrefix(git.dir, d.dir+"/") || word != "" && !slices.Contains(git.args, word) {
				continue
			}
			parent, alive := inspect(git.parent)
			if !alive || len(parent.args) < 3 || parent.args[1] != "stdio" && parent.args[1] != "supervise" {
				continue
			}
			time.Sleep(pause)
			if kind < 7 {
				if !git.kill() {
					continue
				}
				d.gitKills++
			}
			if kind >= 3 {
				d.killParent(parent)
			}
			return d.startServers()
		}
	}
	return d.strike(kind, place, pick)
}

func (d *delegation) killParent(parent process) {
	for place := range serverCount {
		if d.server(place).process.Pid == parent.pid {
			d.killServer(place)
			return
		}
	}
	if filepath.Dir(parent.args[2]) == filepath.Join(d.state, "jobs") {
		d.killSupervisor(parent)
	}
}

func (d *delegation) count(what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seen[what]++
}
