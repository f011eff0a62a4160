//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ncruces/go-sqlite3/driver"
)

// The first two fifths of the rounds warm up. The next fifth is held against the last.
const rounds = 20

const mebibyte = 1 << 20

// sample holds gauges by name. Those that start with "kept" are up to retention, and no other may grow.
type sample map[string]float64

func (s *soak) takeSample(ctx context.Context) error {
	if !await(ctx, func() bool { return len(s.supervisors()) == 0 }) {
		return fmt.Errorf("supervisors outlive their jobs: %v", s.supervisors())
	}
	// Spares are being started, and sockets closed.
	time.Sleep(min(time.Second, s.soak/rounds))
	now := sample{"processes": float64(s.countProcesses())}
	for name, cmd := range s.residents {
		folder := fmt.Sprint("/proc/", cmd.Process.Pid)
		status, _ := os.ReadFile(folder + "/status") // The scan fails then.
		open, err := os.ReadDir(folder + "/fd")
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		var kib float64
		if _, scanErr := fmt.Sscan(rest, &kib); err != nil || scanErr != nil {
			return fmt.Errorf("%s has died", name)
		}
		now["MiB of "+name], now["descriptors of "+name] = kib/1024, float64(len(open))
	}
	s.samples = append(s.samples, now)
	return errors.Join(s.measureFiles(now), s.checkLimits(now))
}

// countProcesses counts all that run in the scratch machine, and all children of its servers, dead ones too.
func (s *soak) countProcesses() int {
	pids := map[string]bool{}
	for _, p := range slices.Concat(s.inside(func(process) bool { return true }), s.supervisorsAndSpares()) {
		pids[fmt.Sprint(p.pid)] = true
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is valid.
	for _, name := range stats {
		stat, _ := os.ReadFile(name) // It has ended.
		var state string
		var parent int
		_, _ = fmt.Sscan(string(stat[strings.LastIndexByte(string(stat), ')')+1:]), &state, &parent) // Likewise.
		for _, cmd := range s.residents {
			if parent == cmd.Process.Pid {
				pids[filepath.Base(filepath.Dir(name))] = true
			}
		}
	}
	return len(pids)
}

// measureFiles counts the entries of the state directory, but takes a job's, task's or change's own for one.
func (s *soak) measureFiles(now sample) error {
	owners := map[string]string{"job": "kept job folders", "task": "kept task folders", "run": "kept task folders", "chg": "kept backups"}
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // Pruning goes on meanwhile.
		}
		prefix, _, _ := strings.Cut(entry.Name(), "_")
		gauge, owned := owners[prefix]
		if !owned {
			gauge = "other files"
		}
		if now[gauge]++; owned && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "ledger.sqlite") {
			now["kept MiB of "+filepath.Base(path)] = float64(info.Size()) / mebibyte
		}
		return nil
	}
	return errors.Join(filepath.WalkDir(s.state, visit), filepath.WalkDir(s.state+".work", visit))
}

// checkLimits allows for the half minute between two prunings of jobs, for a spare of each server,
// and for a task's three folders: its own, its home and its run's.
func (s *soak) checkLimits(now sample) error {
	ledger, err := driver.Open("file:" + filepath.Join(s.state, "ledger.sqlite") + "?mode=ro&_pragma=busy_timeout(15000)")
	if err != nil {
		return err
	}
	defer ledger.Close()
	for gauge, query := range map[string]string{
		"kept changes":      `SELECT count(*) FROM changes`,
		"kept MiB of undo":  `SELECT total(stored_bytes) / 1048576 FROM changes`,
		"kept events":       `SELECT count(*) FROM events`,
		"kept jobs":         `SELECT count(*) FROM jobs`,
		"kept tasks":        `SELECT count(*) FROM tasks`,
		"kept seen jobs":    `SELECT count(*) FROM jobs WHERE delivered AND key_hash = '' AND finished_at < (SELECT max(finished_at) FROM jobs) - 35000`,
		"kept task seconds": `SELECT iif(count(*), max(unixepoch(record ->> 'created_at')) - min(unixepoch(record ->> 'updated_at')), 0) FROM tasks`,
		"kept leases":       `SELECT count(*) FROM leases`,
		"kept open calls":   `SELECT count(*) FROM running_calls`,
	} {
		var value float64
		if err := ledger.QueryRow(query).Scan(&value); err != nil {
			return err
		}
		now[gauge] = value
	}
	for gauge, most := range map[string]float64{
		"kept changes": keptChanges, "kept MiB of undo": keptUndoMiB, "kept backups": now["kept changes"],
		"kept seen jobs": 1000, "kept job folders": now["kept jobs"] + float64(len(s.residents)),
		"kept task seconds": 3 * taskLifetime.Seconds(), "kept task folders": 3 * now["kept tasks"],
		"kept leases": 0, "kept open calls": 0, "kept MiB of ledger.sqlite-wal": 8,
	} {
		if now[gauge] > most {
			s.fail("past its limit after round %d: %s is %.1f, not at most %.1f", len(s.samples), gauge, now[gauge], most)
		}
	}
	return nil
}

// grew allows memory the play of a garbage collector. A count has grown if its least late value tops its greatest early one.
func grew(gauge string, early, late []float64) bool {
	switch {
	case strings.HasPrefix(gauge, "kept "):
		return false
	case strings.HasPrefix(gauge, "MiB "):
		return mean(late) > mean(early)*1.1+2
	}
	return slices.Min(late) > slices.Max(early)+2
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func (s *soak) audit() (string, error) {
	var summary strings.Builder
	begun, called := 0, 0
	for _, c := range s.clients {
		begun, called = begun+c.begun, called+c.called
	}
	fmt.Fprintf(&summary, "%d clients did %d pieces of work, in %d calls.\n", len(s.clients), begun, called)
	problems := slices.Clone(s.problems[:min(20, len(s.problems))])
	if len(s.samples) < rounds {
		return summary.String(), errors.Join(problems...)
	}
	table := tabwriter.NewWriter(&summary, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Mean of each fifth\t1\t2\t3\t4\t5")
	for _, gauge := range slices.Sorted(maps.Keys(s.samples[rounds-1])) {
		var values []float64
		for _, taken := range s.samples {
			values = append(values, taken[gauge])
		}
		fifths := slices.Collect(slices.Chunk(values, rounds/5))
		fmt.Fprint(table, gauge)
		for _, fifth := range fifths {
			fmt.Fprintf(table, "\t%.1f", mean(fifth))
		}
		fmt.Fprintln(table)
		if grew(gauge, fifths[2], fifths[4]) {
			problems = append(problems, fmt.Errorf("grew: %s, %.1f", gauge, values))
		}
	}
	err := errors.Join(append(problems, table.Flush())...)
	return summary.String(), err
}
