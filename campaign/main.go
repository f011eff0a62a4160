//go:build linux

// Command campaign kills Gangway's servers, supervisors and gits at seeded random
// points, and exits with 1 if a job or a task's work was lost, run twice or left
// running unseen. docs/plans.md and docs/runs.md give the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// mostKills keeps a campaign's jobs within retention, which would look like loss.
const mostKills = 1000

func main() {
	var o options
	flag.IntVar(&o.kills, "kills", 500, fmt.Sprintf("how many random points to kill jobs at, up to %d", mostKills))
	taskKills := flag.Int("task-kills", 200, "how many to kill runs, checkpoints and merges at")
	flag.Uint64Var(&o.seed, "seed", 1, "decides the work, the victims and the pauses")
	flag.StringVar(&o.profile, "profile", "agent", "agent, or full for no sandbox")
	flag.StringVar(&o.binary, "binary", "", "the gangway `FILE` to test; default a fresh build")
	flag.Parse()
	if min(o.kills, *taskKills) < 0 || o.kills+*taskKills == 0 || o.kills > mostKills || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o, *taskKills); err != nil {
		fmt.Fprintln(os.Stderr, "campaign:", err)
		os.Exit(1)
	}
}

func run(o options, taskKills int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "gangway-campaign")
	if err != nil {
		return err
	}
	if o.binary == "" {
		o.binary = filepath.Join(dir, "gangway")
		build := exec.Command("go", "build", "-o", o.binary, "gangway/cmd/gangway")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := build.Run(); err != nil {
			return errors.Join(err, os.RemoveAll(dir))
		}
	}
	if o.kills > 0 {
		err = play(ctx, filepath.Join(dir, "jobs"), o, newCampaign)
	}
	if o.kills = taskKills; o.kills > 0 {
		err = errors.Join(err, play(ctx, filepath.Join(dir, "tasks"), o, newDelegation))
	}
	if err != nil {
		return fmt.Errorf("%w\nThe evidence is in %s", err, dir)
	}
	fmt.Println("Nothing was lost, run twice or left behind.")
	return os.RemoveAll(dir)
}

// half is the campaign against jobs, or that against tasks.
type half interface {
	run(context.Context) error
	audit() (summary string, err error)
	close()
}

func play[H half](ctx context.Context, dir string, o options, prepare func(string, options) (H, error)) error {
	began := time.Now()
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	h, err := prepare(dir, o)
	if err != nil {
		return err
	}
	defer h.close()
	err = h.run(ctx)
	summary, auditErr := h.audit()
	fmt.Printf("%s: seed %d, profile %s, %v\n%s", filepath.Base(dir), o.seed, o.profile, time.Since(began).Round(time.Second), summary)
	return errors.Join(err, auditErr)
}
