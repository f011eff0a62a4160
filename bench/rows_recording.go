//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// burstCalls last long enough that several batches are written among them.
	burstCalls = 1000
	// burstsPerRound are needed because bursts differ from each other by more than the limit allows.
	burstsPerRound = 4
	// lastBatch is ample for the batch that follows a burst.
	lastBatch = 150 * time.Millisecond
)

func measureRecording(l *lab) ([]row, error) {
	path, text := filepath.Join(l.files, "recorded.go"), sourceText(1<<10)
	start := func(flag string) (*server, error) {
		return l.start(l.command(l.files, filepath.Join(l.cache, "switched"), flag))
	}
	on, onErr := start("-record=true")
	off, offErr := start("-record=false")
	if err := errors.Join(onErr, offErr, os.WriteFile(path, []byte(text), 0o644)); err != nil {
		return nil, err
	}
	recorded := 0
	read := func(s *server) trial {
		return func() (sample, error) {
			if s == on {
				recorded++
			}
			return s.expect("read_file", object{"path": path}, text)
		}
	}
	burst := func(s *server) trial {
		return func() (mean sample, err error) {
			before := s.cpuTime()
			for range burstCalls {
				took, err := read(s)()
				if err != nil {
					return mean, err
				}
				mean.value += took.value / burstCalls
			}
			time.Sleep(lastBatch)
			mean.cpu = milliseconds(s.cpuTime() - before)
			return mean, nil
		}
	}
	const peer = "Gangway, not recording"
	rows := []row{
		{work: "Read 1 KiB, recorded", peer: peer, unit: ms, limit: 1.1},
		{work: fmt.Sprintf("The same, %d times back to back, per call", burstCalls), peer: peer, unit: ms, limit: 1.1},
	}
	if err := errors.Join(rows[0].compare(100*l.rounds, read(on), read(off)), rows[1].compare(burstsPerRound*l.rounds, burst(on), burst(off))); err != nil {
		return nil, err
	}
	l.stopServers()
	events, err := output(l.command(l.files, filepath.Join(l.cache, "gangway"), "events", "--json", "--type", "tool.completed", "--search", "recorded.go"))
	if found := strings.Count(events, "\n") + 1; err == nil && found != recorded {
		err = fmt.Errorf("%d of %d calls were recorded", found, recorded)
	}
	return rows, err
}
