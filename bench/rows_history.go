//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	// listedJobs is the default page of list_jobs.
	listedJobs = 20
	// Ten times shortHistory is as many jobs and changes as retention keeps.
	shortHistory = 100
	callsPerJob  = 100
	// historyLimit leaves room for noise: none of this work depends on the history.
	historyLimit = 1.5
)

// history is a state directory with a past, and a file to edit.
type history struct {
	lab         *lab
	state, file string
	edits       int
}

func measureHistory(l *lab) ([]row, error) {
	long, longErr := l.newHistory(10 * shortHistory)
	short, shortErr := l.newHistory(shortHistory)
	if err := errors.Join(longErr, shortErr); err != nil {
		return nil, err
	}
	// A new server has none of the history in memory.
	longServer, longErr := long.start()
	shortServer, shortErr := short.start()
	if err := errors.Join(longErr, shortErr); err != nil {
		return nil, err
	}
	var rows []row
	for _, c := range []struct {
		work   string
		rounds int
		trial  func(*history, *server) trial
	}{
		{"list jobs", 10 * l.rounds, func(_ *history, s *server) trial { return s.listJobs }},
		{"edit a file", 2 * l.rounds, func(h *history, s *server) trial { return func() (sample, error) { return h.edit(s) } }},
		{"run `true`", l.rounds, func(_ *history, s *server) trial { return s.withPause(1, s.runTrue) }},
		{"start, and list jobs", l.rounds, func(h *history, _ *server) trial { return h.startAndList }},
	} {
		r := historyRow(c.work, ms)
		if err := r.compare(c.rounds, c.trial(long, longServer), c.trial(short, shortServer)); err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	peak := historyRow("peak memory", mib)
	longPeak, longErr := longServer.memory("VmHWM")
	shortPeak, shortErr := shortServer.memory("VmHWM")
	peak.ours, peak.theirs = []sample{longPeak}, []sample{shortPeak}
	return append(rows, peak), errors.Join(longErr, shortErr)
}

func historyRow(work, unit string) row {
	return row{work: "Ten times the history: " + work, peer: "Gangway, with a tenth", unit: unit, limit: historyLimit}
}

// newHistory runs real jobs and edits, after a trail of older calls that is written directly.
func (l *lab) newHistory(jobs int) (*history, error) {
	name := fmt.Sprint("history-", jobs)
	h := &history{lab: l, state: filepath.Join(l.scratch, name), file: filepath.Join(l.files, name+".go")}
	if err := errors.Join(recordCalls(h.state, l.files, jobs*callsPerJob), os.WriteFile(h.file, []byte("edit 0\n"+sourceText(6000)), 0o644)); err != nil {
		return nil, err
	}
	writer, err := h.start()
	if err != nil {
		return nil, err
	}
	defer writer.stop()
	for range jobs {
		_, jobErr := writer.runTrue()
		_, editErr := h.edit(writer)
		if err := errors.Join(jobErr, editErr); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *history) start() (*server, error) {
	l := h.lab
	return l.start(l.command(l.files, filepath.Join(l.cache, "gangway"), "stdio", "--workspace", l.files, "--state-dir", h.state))
}

// edit fails unless the edit before it reached the file.
func (h *history) edit(s *server) (sample, error) {
	h.edits++
	_, took, err := s.call("edit_file", object{"path": h.file, "edits": []object{{
		"old_text": fmt.Sprintln("edit", h.edits-1), "new_text": fmt.Sprintln("edit", h.edits),
	}}})
	return took, err
}

func (h *history) startAndList() (sample, error) {
	s, err := h.start()
	if err != nil {
		return sample{}, err
	}
	defer s.stop()
	took, err := s.listJobs()
	return sample{value: s.startUp.value + took.value, cpu: s.startUp.cpu + took.cpu}, err
}

func (s *server) listJobs() (sample, error) {
	text, took, err := s.call("list_jobs", object{})
	if listed := strings.Count(text, `"job_id"`); err == nil && listed != listedJobs {
		err = fmt.Errorf("list_jobs gave %d jobs, not %d", listed, listedJobs)
	}
	return took, err
}

func (s *server) runJobs(count int) error {
	for range count {
		if _, err := s.runTrue(); err != nil {
			return err
		}
	}
	return nil
}
