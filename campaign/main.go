//go:build linux

// Command campaign kills Gangway's servers, supervisors and gits at seeded random
// points, and exits with 1 if a job or a task's work was lost, run twice or left
// running unseen. docs/plans.md and docs/runs.md give the method. With -soak it
// kills nothing, and looks for leaks under a long mixed load: see docs/testing.md.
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
	flag.DurationVar(&o.soak, "soak", 0, "in place of killing, keep eight clients at work for this long, such as 20m")
	flag.Float64Var(&o.rate, "rate", 8, "with -soak, how many pieces of work to begin in a second")
	flag.Parse()
	if min(o.kills, *taskKills) < 0 || o.kills+*taskKills == 0 || o.kills > mostKills || o.soak < 0 || o.rate <= 0 || flag.NArg() > 0 {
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
	verdict := "Nothing was lost, run twice or left behind."
	if o.soak > 0 {
		verdict = "Every answer was right, nothing grew, and the state directory kept to its limits."
		err = play(ctx, filepath.Join(dir, "soak"), o, newSoak)
	} else {
		err = playKills(ctx, dir, o, taskKills)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe evidence is in %s", err, dir)
	}
	fmt.Println(verdict)
	return os.RemoveAll(dir)
}

func playKills(ctx context.Context, dir string, o options, taskKills int) (err error) {
	if o.kills > 0 {
		err = play(ctx, filepath.Join(dir, "jobs"), o, newCampaign)
	}
	if o.kills = taskKills; o.kills > 0 {
		err = errors.Join(err, play(ctx, filepath.Join(dir, "tasks"), o, newDelegation))
	}
	return err
}

// trial is the campaign against jobs, that against tasks, or the soak.
type trial interface {
	run(context.Context) error
	audit() (summary string, err error)
	close()
}

func play[H trial](ctx context.Context, dir string, o options, prepare func(string, options) (H, error)) error {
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
